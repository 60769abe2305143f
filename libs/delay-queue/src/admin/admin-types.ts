import type { GroupCounts, TopicCounts } from '../store/admin-store.js';
import type { EndingOutcome } from '../store/endings.js';
import type { MessageState } from '../store/queue-store.js';
import type { Id } from '../values/id.js';
import type { HistoryEntry } from '../queue/history-entry.js';
import type { MessageInfo } from '../queue/queue-types.js';

/** Chooses a page of `list` or `listIds`. */
export interface ListOptions {
  /** Which messages to list. */
  state: MessageState;
  /** How many to skip. Default 0. */
  offset?: number;
  /** The most to return, up to 1,000. Default 50. */
  limit?: number;
}

/** Chooses a page of `endings`. */
export interface EndingsOptions {
  /** Lists only the ids that ended in this way. */
  outcome?: EndingOutcome;
  /** Lists only this group's or, with `null`, those that had none. For all, leave the key out. */
  group?: Id | null;
  /** How many to skip. Default 0. */
  offset?: number;
  /** The most to return, up to 1,000. Default 50. */
  limit?: number;
}

/** Narrows a search for messages. With both fields, a message must fit both. */
export interface ScanOptions {
  /**
   * Finds only this group's messages or, with `null`, those that have none. For all, leave the key
   * out: `undefined` is refused.
   */
  group?: Id | null;
  /** Finds only the ids that start with this. It is plain text, not a pattern. */
  idPrefix?: string;
}

/** Chooses what `findIds` looks for, and where it goes on. */
export interface FindOptions extends ScanOptions {
  /** Finds only series. Default `false`. Those that a handler declares come in the first step. */
  onlySeries?: boolean;
  /** Goes on from the step that returned it. Keep the other options the same. */
  cursor?: string;
}

/** A stored message, as `list`, `scan` and `inspect` show it. */
export interface ListedMessage extends MessageInfo {
  /** Why the payload could not be decoded, or was left out. `payload` is then `undefined`. */
  payloadError?: string;
}

/** What `health` tells of this process. */
export interface QueueHealth {
  /** `'down'` whenever this process could not deliver a due message, or writes are not getting through. */
  status: 'up' | 'down';
  /** Why it is down; empty if it is up. They can name Redis's host, so do not publish them. */
  reasons: string[];
}

/** A group's limits as they are stored, with `per` in milliseconds. `limitGroup` takes them as they are. */
export interface StoredLimits {
  /** The most attempts that run at once. */
  concurrency?: number;
  /** At most `max` starts in any window of `per` milliseconds. */
  rateLimit?: { max: number; per: number };
}

/** What `describe` tells of a topic. */
export interface TopicDetails extends TopicCounts {
  /** When this was read, by the store's clock. */
  readAt: Date;
  /** How many connected processes run its handler or call `take`. `undefined` if Redis would not tell. */
  consumers: number | undefined;
  /** Whether it has used groups, priorities or another feature of stored format 2. */
  hasGroups: boolean;
  /** The handler's limits for each group. */
  perGroup: StoredLimits & { ordered?: boolean };
  /** Whether it records how ids end, as a handler's `history` option asks. */
  keepsHistory: boolean;
  /** Whether an attempt still counts as `running` although its process has died or frozen. */
  hasExpiredLease: boolean;
  /** Whether `removeTopic` would remove it just now. */
  canRemove: boolean;
}

/** What `inspect` tells of an id. With no `message`, `running` or `lastEnding`, nothing is known of it. */
export interface IdDetails {
  /** The name of the topic. */
  topic: string;
  /** The id, as text. */
  id: string;
  /** When this was read, by the store's clock. */
  readAt: Date;
  /**
   * The id's message, as `get` shows it. If it is pending while an attempt is `running`, it was
   * scheduled during that attempt, and waits for it to end.
   */
  message?: ListedMessage;
  /** The attempt that has started and not ended. Its payload is gone if it is cancelled or has a successor. */
  running?: { attempt: number; dueAt: Date; isCancelled: boolean; leaseEndsAt: Date };
  /** When the message died, if it is a dead letter. */
  diedAt?: Date;
  /** How the id last ended, if the topic keeps a `history`. */
  lastEnding?: HistoryEntry;
}

/** One group's counts and limits. */
export interface GroupDetails extends GroupCounts {
  /** The group's own limits, from `limitGroup`. An absent field follows the handler's `perGroup`. */
  limits: StoredLimits;
}
