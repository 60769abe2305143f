import { Script } from '../connection/script.js';
import type { Operation, Reply } from '../lanes/operation.js';

/** An operation that takes one call at a time. Its input is the script's `args`, and perhaps its blob. */
export function single<Args extends unknown[], Result, Values = Result>(
  source: string,
  effect: Operation<never, never>['effect'],
  decode = (reply: Reply<Values>) => reply.values as unknown as Result,
): Operation<{ args: Args; blob?: Buffer }, Result, Values> {
  return {
    script: new Script(source),
    effect,
    encode: ([request]) => request,
    decode: (reply) => [decode(reply)],
  };
}
