// The admin's work on many messages, made of a store's short steps.
import { nextTurn } from '../timers/real.js';
import { StoreUnavailableError } from '../values/errors.js';
import { uniqueId } from '../values/id.js';
import {
  type AdminStore,
  type CancelAllResult,
  type GroupCounts,
  isSelected,
  type Selection,
  type Step,
  type Taking,
  type Walk,
} from './admin-store.js';
import type { FoundMessage, MessageState } from './queue-store.js';
import type { Term } from './relayed.js';

const READ_AT_ONCE = 1000;

async function* walk<Page>(takeStep: (cursor?: string) => Promise<Step<Page>>) {
  for (let last: Step<Page> | undefined; !last || last.cursor;) {
    const step = await takeStep(last?.cursor);
    yield step.page;
    last = last?.needsSameServer && last.server !== step.server ? undefined : step;
  }
}

async function readAll(store: AdminStore, topic: string, ids: string[]) {
  const facts = await Promise.all(ids.map((id) => store.inspect(topic, id)));
  return facts.flatMap(({ message }) => message ?? []);
}

/** A page of messages, in the order of `listIds`. */
export async function list(
  store: AdminStore,
  topic: string,
  state: MessageState,
  offset: number,
  limit: number,
): Promise<FoundMessage[]> {
  const found = await readAll(store, topic, await store.listIds(topic, state, offset, limit));
  // Some have moved on since their ids were read. A running id shows as its successor, as in `get`.
  const states = state === 'running' ? ['running', 'pending'] : [state];
  return found.filter((message) => states.includes(message.state));
}

/** Yields the ids that `scan` reads, in pages. */
export const idPages = (store: AdminStore, topic: string, selection: Selection) =>
  walk((cursor) => store.findIds(topic, selection, cursor, true));

/** Yields, at least once, each chosen message that exists from its start to its end. */
export async function* scan(store: AdminStore, topic: string, selection: Selection) {
  for await (const ids of idPages(store, topic, selection)) {
    for (let at = 0; at < ids.length; at += READ_AT_ONCE) {
      if (at > 0) await nextTurn();
      const found = await readAll(store, topic, ids.slice(at, at + READ_AT_ONCE));
      yield* found.filter((message) => isSelected(selection, message));
    }
  }
}

/** Yields each group that has a pending message or a running attempt, once. */
export async function* groups(store: AdminStore, topic: string): AsyncIterable<GroupCounts> {
  for await (const page of walk((cursor) => store.listGroups(topic, cursor, true))) {
    for (const { group, pending, running } of page) {
      if (pending + running > 0) yield { group, pending, running };
    }
  }
}

/**
 * Takes each step of a walk that changes messages, and resolves to the sum of `count`. The first is
 * asked for before this returns, and so ahead of any later call. Even with nothing to change it is a
 * write, for the sake of replicas: an earlier try may have done the work on the master alone.
 */
async function change<Page>(
  verb: string,
  takeStep: (walk: Walk) => Promise<Step<Page | false>>,
  count: (page: Page) => number,
): Promise<number> {
  const token = uniqueId();
  let [isFirst, done] = [true, 0];
  const cutShort = (what: string, cause?: unknown) =>
    new StoreUnavailableError(
      `${what} after ${done} messages had been ${verb}. Repeat the call for the rest.`,
      { outcome: 'unknown', cause },
    );
  const stepFrom = (cursor?: string) =>
    takeStep({ token, isFirst, cursor }).catch((error: unknown) => {
      const isPartial = done > 0 && error instanceof StoreUnavailableError;
      throw isPartial ? cutShort('Redis failed', error) : error;
    });
  for await (const page of walk(stepFrom)) {
    if (page === false) throw cutShort('The call stalled for a minute, or Redis lost data,');
    isFirst = false;
    done += count(page);
  }
  return done;
}

/** Cancels each chosen message that exists from its start to its end, and none that is scheduled meanwhile. */
export async function cancelAll(
  store: AdminStore,
  topic: string,
  selection: Selection,
  term?: Term,
) {
  const total: CancelAllResult = { cancelled: 0, running: 0 };
  const add = ({ cancelled, running }: CancelAllResult) => {
    total.cancelled += cancelled;
    total.running += running;
    return cancelled + running;
  };
  await change('cancelled', (at) => store.cancelSome(topic, selection, { ...at, term }), add);
  return total;
}

/** Replays or purges each message that is in the state from its start to its end, and none that arrives meanwhile. */
export function takeAll(store: AdminStore, topic: string, taking: Taking): Promise<number> {
  return change(
    taking.action === 'purge' ? 'purged' : 'replayed',
    (at) => store.takeSome(topic, taking, at),
    (count) => count,
  );
}
