import type { Limits } from '../values/limits.js';
import { NO_GROUP } from '../values/placement.js';
import type { FoundMessage, MessageState } from './queue-store.js';

/** How many messages a topic has in each state, as `counts` tells it. */
export interface TopicCounts {
  /** Messages that wait to run, due or not. One whose id is still running counts once that ends. */
  pending: number;
  /** The part of `pending` whose time has come. */
  due: number;
  /** Attempts that have started and not ended, in all processes. */
  running: number;
  /** Messages that have failed for good, and are kept as dead letters. */
  dead: number;
  /** How long the oldest due message has waited; 0 if none is due. */
  oldestDueAgeMs: number;
  /** Whether `pause` has stopped the topic. */
  paused: boolean;
}

/** What `replay` did: `'missing'` if the id is not dead. Both are truthy, so compare it. */
export type ReplayResult = 'replayed' | 'missing';

/** What `removeTopic` did, or why it did nothing. Every result is truthy, so compare it. */
export type RemoveTopicResult = 'removed' | 'not-empty' | 'in-use';

/** What `cancelAll` did, as counts. */
export interface CancelAllResult {
  /** Pending messages, series and dead letters that were removed. None of them will start. */
  cancelled: number;
  /** Attempts that had started. Their signals are aborted, and they are not retried. */
  running: number;
}

/** One group's share of a topic. */
export interface GroupCounts {
  /** The group's name, or `null` for the messages that have no group. */
  group: string | null;
  /** Messages that wait to run, due or not. */
  pending: number;
  /** Attempts that have started in this group and not ended. */
  running: number;
}

/** How a message, or an occurrence of a series, last ended. */
export interface HistoryEntry {
  /** How it ended. If it was cancelled while it ran, its handler may still have finished. */
  outcome: 'completed' | 'cancelled' | 'dead';
  /** When its last attempt was due or, if it was cancelled while it waited, would have been. */
  dueAt: Date;
  /** When it ended, by the store's clock. */
  endedAt: Date;
  /** How many attempts had started; 0 if it was cancelled before its first. */
  attempt: number;
}

/** Chooses the messages that fit both fields. */
export interface Selection {
  readonly group?: string;
  /** Empty for every id. */
  readonly idPrefix: string;
}

export function isSelected(
  { group, idPrefix }: Selection,
  { id, placement }: Pick<FoundMessage, 'id' | 'placement'>,
): boolean {
  const isInGroup = group === undefined || group === (placement?.group ?? NO_GROUP);
  return isInGroup && id.startsWith(idPrefix);
}

/** What an operator does to a topic. Work on many messages goes in short steps. */
export interface AdminStore {
  topics(): Promise<string[]>;
  counts(topic: string): Promise<TopicCounts>;
  /** Pending messages by due time, running ones by lease end, dead ones oldest first. */
  list(topic: string, state: MessageState, offset: number, limit: number): Promise<FoundMessage[]>;
  history(topic: string, id: string): Promise<HistoryEntry | undefined>;
  /** Makes a dead letter due now, with no attempts used. */
  replay(topic: string, id: string): Promise<ReplayResult>;
  /** Replays the letters that were dead at the call and by the end of `diedByMs`, and counts them. */
  replayAll(topic: string, diedByMs?: number): Promise<number>;
  /** Removes at most as many messages as were in the state at the call, and counts them. */
  purge(topic: string, state: 'pending' | 'dead', diedByMs?: number): Promise<number>;
  /** Unlists a topic and removes all that it has stored, unless it has a message or a notice. */
  removeIfEmpty(topic: string): Promise<boolean>;
  setPaused(topic: string, paused: boolean): Promise<void>;
  /** Yields, at least once, each chosen message that exists from its start to its end. */
  scan(topic: string, selection: Selection): AsyncIterable<FoundMessage>;
  /** Cancels each chosen message that exists from its start to its end, and perhaps newer ones. */
  cancelAll(topic: string, selection: Selection): Promise<CancelAllResult>;
  /** Yields each group that has a pending message or a running attempt, once. */
  groups(topic: string): AsyncIterable<GroupCounts>;
  /** Replaces a group's own limits. With no field set, the topic's apply again. */
  limitGroup(topic: string, group: string, limits: Limits): Promise<void>;
}
