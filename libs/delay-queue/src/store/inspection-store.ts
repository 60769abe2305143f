import type { Limits } from '../values/limits.js';
import type { GroupCounts, HistoryEntry, Selection, TopicCounts } from './admin-store.js';
import type { FoundMessage, MessageState, TopicSettings } from './queue-store.js';

/** The processes that watch a topic. */
export interface Audience {
  /** Absent if the store would not tell. */
  readonly consumers?: number;
  /** By one of those, or by a process that is draining or only takes its notices. */
  readonly isWatched: boolean;
}

export interface TopicFacts {
  readonly counts: TopicCounts;
  readonly nowMs: number;
  readonly settings: TopicSettings;
  readonly hasGroups: boolean;
  readonly hasExpiredLease: boolean;
  /** It has no message and no notice. An attempt that is cancelled, and whose lease has expired, is neither. */
  readonly isEmpty: boolean;
}

export interface IdFacts {
  readonly nowMs: number;
  /** As `get` finds it. */
  readonly message?: FoundMessage;
  /** Set if the message's payload was left out, to its size. */
  readonly omittedBytes?: number;
  readonly running?: { attempt: number; dueAtMs: number; isCancelled: boolean; leaseEndMs: number };
  readonly diedAtMs?: number;
  readonly lastEnding?: HistoryEntry;
}

export interface GroupFacts extends GroupCounts {
  readonly own: Limits;
}

export interface Search extends Selection {
  readonly onlySeries: boolean;
}

/** One step of a walk. The last has no cursor. */
export interface Step<Item> {
  readonly items: Item[];
  readonly cursor?: string;
}

/** The reads behind a dashboard. On Redis, each is one short step, however large the topic is. */
export interface InspectionStore {
  describe(topic: string): Promise<TopicFacts & Audience>;
  /** For each offset, how many pending messages are due by that long from now; then how many in all. */
  countDueBy(topic: string, offsetsMs: readonly number[]): Promise<number[]>;
  /** In the order of `list`, cancelled attempts included. */
  listIds(topic: string, state: MessageState, offset: number, limit: number): Promise<string[]>;
  inspect(topic: string, id: string, maxPayloadBytes: number): Promise<IdFacts>;
  findIds(topic: string, search: Search, cursor?: string): Promise<Step<string>>;
  /** Groups that have a pending message, a running attempt or limits of their own. */
  listGroups(topic: string, cursor?: string): Promise<Step<GroupFacts>>;
  group(topic: string, group: string): Promise<GroupFacts>;
}

export const isWorthListing = ({ pending, running, own }: GroupFacts) =>
  pending + running > 0 || Object.keys(own).length > 0;
