import type { GroupCounts, HistoryEntry, TopicCounts } from '../store/admin-store.js';
import type { MessageState } from '../store/queue-store.js';
import type { Id } from '../values/id.js';
import type { MessageInfo } from './queue-types.js';

export interface ListOptions {
  state: MessageState;
  /** How many to skip. Default 0. */
  offset?: number;
  /** Default 50, and at most 1000. */
  limit?: number;
}

/** With both fields, a message must fit both. */
export interface ScanOptions {
  /** `null` for the messages that have none. `undefined` is refused: leave the key out for all. */
  group?: Id | null;
  /** Plain text, not a pattern. */
  idPrefix?: string;
}

export interface FindOptions extends ScanOptions {
  /** Only series. Those that a handler declares come in the first step. Default `false`. */
  onlySeries?: boolean;
  /** From the step before, which had the same other options. */
  cursor?: string;
}

export interface ListedMessage extends MessageInfo {
  /** Why the payload could not be decoded, or was left out. `payload` is then `undefined`. */
  payloadError?: string;
}

export interface QueueHealth {
  /** `'down'` whenever this process could not deliver a due message, or writes are not getting through. */
  status: 'up' | 'down';
  reasons: string[];
}

/** A group's limits as they are stored, with `per` in milliseconds. `limitGroup` takes them as they are. */
export interface StoredLimits {
  concurrency?: number;
  rateLimit?: { max: number; per: number };
}

/** What `describe` tells of a topic. */
export interface TopicDetails extends TopicCounts {
  /** By the store's clock. */
  readAt: Date;
  /** Connected processes that run its handler or call `take`. `undefined` if Redis would not tell. */
  consumers: number | undefined;
  /** It has used groups, priorities or another feature of stored format 2. */
  hasGroups: boolean;
  /** The handler's limits for each group. */
  perGroup: StoredLimits & { ordered?: boolean };
  keepsHistory: boolean;
  /** An attempt counts as `running`, but its process has died or frozen, and no consumer has taken over. */
  hasExpiredLease: boolean;
  /** `removeTopic` would remove it just now. */
  canRemove: boolean;
}

/** What `inspect` tells of an id. With no `message`, `running` or `lastEnding`, nothing is known of it. */
export interface IdDetails {
  topic: string;
  id: string;
  /** By the store's clock. */
  readAt: Date;
  /** As `get` shows it. If it is pending while an attempt is `running`, it is that attempt's successor. */
  message?: ListedMessage;
  /** The attempt that has started and not ended. Its payload is gone if it is cancelled or has a successor. */
  running?: { attempt: number; dueAt: Date; isCancelled: boolean; leaseEndsAt: Date };
  /** For a dead letter. */
  diedAt?: Date;
  /** As `history` gives it. */
  lastEnding?: HistoryEntry;
}

export interface GroupDetails extends GroupCounts {
  /** Its own, from `limitGroup`. A field that is absent follows the handler's `perGroup`. */
  limits: StoredLimits;
}
