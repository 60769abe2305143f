import type { Lane } from './lane.js';
import type { Operation, Reply } from './operation.js';

interface Step<Page> {
  readonly page: Page;
  readonly cursor: Buffer;
  readonly connection: unknown;
}

/** One step of a walk. Its script takes a cursor as its blob, and gives the next as its first record. */
export type Paging<Input, Page> = Operation<{ input: Input; cursor: Buffer }, Step<Page>, unknown>;

/** Both the first cursor and the last. */
const NO_CURSOR = Buffer.alloc(0);
const HASH_CURSOR = 'h'.charCodeAt(0);

export function pagedOperation<Input, Page>({
  argsOf,
  pageOf,
  ...operation
}: Pick<Paging<Input, Page>, 'script' | 'format2' | 'effect'> & {
  argsOf: (input: Input) => unknown[];
  pageOf: (reply: Reply<unknown>) => Page;
}): Paging<Input, Page> {
  return {
    ...operation,
    encode: ([step]) => ({ args: argsOf(step!.input), blob: step!.cursor }),
    decode: (reply) => [
      { page: pageOf(reply), cursor: reply.records[0]!, connection: reply.connection },
    ],
  };
}

/** Yields every page. `lane` is asked at each step, since a lane retires while its caller dwells. */
export async function* walk<Input, Page>(
  lane: () => Lane,
  operation: Paging<Input, Page>,
  input: Input,
): AsyncGenerator<Page> {
  let last: Step<Page> | undefined;
  do {
    const step = await lane().call(operation, { input, cursor: last?.cursor ?? NO_CURSOR });
    yield step.page;
    // Another run of Redis orders a hash in another way, so there its cursor would skip fields.
    const mustRestart = last?.cursor[0] === HASH_CURSOR && last.connection !== step.connection;
    last = mustRestart ? undefined : step;
  } while (last?.cursor.length !== 0);
}
