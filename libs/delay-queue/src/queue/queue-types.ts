import type { Backoff } from '../handlers/retry-policy.js';
import type { FoundMessage, MessageState } from '../store/queue-store.js';
import type { Duration } from '../values/duration.js';
import type { Id } from '../values/id.js';
import type { PayloadCodec } from '../values/payload.js';
import { showPlacement } from '../values/placement.js';
import { type RepeatRule, type SeriesRule, showRule } from '../values/recurrence.js';

/** When a message is due: give exactly one of `delay` and `at`. */
export type When =
  | {
      /** How long from now, by the store's clock. A number is milliseconds. A negative one is now. */
      delay: Duration;
      at?: undefined;
    }
  | {
      /** The time: a `Date`, epoch milliseconds, or ISO 8601 text with an offset. A past one is now. */
      at: Date | number | string;
      delay?: undefined;
    };

/** Gives a message a group and a priority. */
export interface GroupOptions {
  /** Whom the message is for, such as a tenant. Groups take turns. Default: none, as is `null`. */
  group?: Id | null;
  /** Orders the due messages of one group: 1 goes first and 5 last. Default 3. */
  priority?: number;
}

/** The options of `schedule`: when the message is due, by default now, and what names it. */
export type ScheduleOptions = (When | { delay?: never; at?: never }) &
  GroupOptions & {
    /** Names the message within its topic. Default: a generated one. */
    id?: Id;
    /**
     * What to do if the id is pending or running. With `'replace'`, the default, the new message
     * wins, and an attempt that is running is not retried. `'keep'` changes nothing.
     */
    ifExists?: 'replace' | 'keep';
    /**
     * Debounces an `id`: each call pushes its time forward by `delay`, but never past this long after
     * the first call. A claim, a `reschedule` or a call without it clears that cap.
     */
    maxWait?: Duration;
    /**
     * Takes the place of the handler's `retry` for this message: a backoff, a list with one pause for each
     * retry, or `false` for a single attempt. Fields that a backoff leaves out are the handler's.
     */
    retry?: Backoff | readonly Duration[] | false;
  };

/** One message for `scheduleMany`: its payload, and the options of `schedule`. */
export type ScheduleItem<Payload = unknown> = ScheduleOptions & {
  /** What the handler gets. It is copied at the call. */
  payload: Payload;
};

/** The options of `repeat`: the series' rule and its id. */
export type RepeatOptions = RepeatRule &
  GroupOptions & {
    /** Names the series within its topic, for `cancel` and for declaring it again. */
    id: Id;
  };

/** The options of `take`. */
export interface TakeOptions {
  /** How long to wait for a due message. `0` looks once. Default: for ever. */
  wait?: Duration;
  /** Ends the wait, and the call rejects with its reason. */
  signal?: AbortSignal;
  /**
   * How long you have to settle the message before its attempt fails. Default
   * `handlerDefaults.timeout`, else `'5m'`.
   */
  timeout?: Duration;
}

/** The options of `wait`. */
export interface WaitOptions {
  /** How long to wait. Default `'30s'`. The message is not cancelled when this passes. */
  timeout?: Duration;
  /** Ends the wait, and the call rejects with its reason. */
  signal?: AbortSignal;
}

/** A handler that `handle` has made. */
export interface RunningHandler {
  /**
   * Stops claiming, and resolves once the running calls have ended. The topic can then be handled anew. A
   * handler that awaits it would wait for itself.
   */
  readonly close: () => Promise<void>;
}

/** A stored message, as `get` shows it. */
export interface MessageInfo<Payload = unknown> {
  /** Names the message within its topic. It is text, even if it was given as a number. */
  id: string;
  /** The name of its topic. */
  topic: string;
  /** A copy of what was scheduled. No schema is applied. */
  payload: Payload;
  /** When its next attempt is due or, if it is running or dead, when its last one was. */
  dueAt: Date;
  /** Whether it waits, runs or has failed for good. */
  state: MessageState;
  /** How many attempts have started; 0 when new. */
  attempt: number;
  /** Why its last attempt failed: the messages of the error and its causes, cut if long. */
  lastError?: string;
  /** The group that it was scheduled in. Absent if it has none. */
  group?: string;
  /** Its rank in its group, from 1 to 5. Absent if it has no group and the default, 3. */
  priority?: number;
  /** The rule, if the message is a series. */
  repeat?: SeriesRule;
  /** What its running attempt last gave to `message.progress`. */
  progress?: unknown;
}

/** @internal */
export function toInfo<Payload>(
  topic: string,
  found: FoundMessage,
  payload: Payload,
  codec: PayloadCodec,
) {
  const { id, dueAtMs, state, attempt, lastError } = found;
  const info: MessageInfo<Payload> = {
    id,
    topic,
    payload,
    dueAt: new Date(dueAtMs),
    state,
    attempt,
  };
  if (lastError !== undefined) info.lastError = lastError;
  if (found.placement) showPlacement(info, found.placement);
  const repeat = showRule(found.body);
  if (repeat) info.repeat = repeat;
  try {
    if (found.progress?.bytes) info.progress = codec.decode(found.progress);
  } catch {
    // The message matters more than its progress.
  }
  return info;
}
