// The admin's work on many messages, made of a store's short steps.
import { setImmediate } from 'node:timers/promises';
import { StoreUnavailableError } from '../values/errors.js';
import {
  type AdminStore,
  type CancelAllResult,
  type GroupCounts,
  isSelected,
  type Selection,
  type Step,
  type Taking,
} from './admin-store.js';
import type { FoundMessage, MessageState } from './queue-store.js';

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

/** Yields, at least once, each chosen message that exists from its start to its end. */
export async function* scan(store: AdminStore, topic: string, selection: Selection) {
  for await (const ids of walk((cursor) => store.findIds(topic, selection, cursor, true))) {
    for (let at = 0; at < ids.length; at += READ_AT_ONCE) {
      if (at > 0) await setImmediate();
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

/** Cancels each chosen message that exists from its start to its end, and perhaps newer ones. */
export async function cancelAll(store: AdminStore, topic: string, selection: Selection) {
  const total: CancelAllResult = { cancelled: 0, running: 0 };
  try {
    for await (const step of walk((cursor) => store.cancelSome(topic, selection, cursor))) {
      total.cancelled += step.cancelled;
      total.running += step.running;
    }
    return total;
  } catch (error) {
    const done = total.cancelled + total.running;
    if (done === 0 || !(error instanceof StoreUnavailableError)) throw error;
    throw new StoreUnavailableError(
      `Redis failed after ${done} messages had been cancelled. Repeat the call for the rest.`,
      { outcome: 'unknown', cause: error },
    );
  }
}

/**
 * Replays or purges, and counts. It stops at the count that it started with, so that it ends while
 * messages keep arriving. Even with nothing to take it makes one write, for the sake of replicas: an
 * earlier try may have done the work on the master alone.
 */
export async function takeAll(store: AdminStore, topic: string, taking: Taking): Promise<number> {
  const total = (await store.describe(topic)).counts[taking.state];
  let done = 0;
  for (;;) {
    const taken = await store.takeSome(topic, taking, total - done);
    done += taken;
    if (taken === 0 || done >= total) return done;
  }
}
