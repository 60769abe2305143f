import type { FoundMessage, MessageState } from '../store/queue-store.js';
import type { Duration } from '../values/duration.js';
import type { Id } from '../values/id.js';
import { showPlacement } from '../values/placement.js';
import { type RepeatRule, type SeriesRule, showRule } from '../values/recurrence.js';

/** When a message is due: exactly one of the two. */
export type When =
  | {
      /** From now, by the store's clock. A negative one is due now. */
      delay: Duration;
      at?: undefined;
    }
  | {
      /** A `Date`, epoch milliseconds, or ISO 8601 text with an offset. */
      at: Date | number | string;
      delay?: undefined;
    };

/** Both move a topic to stored format 2: see the module's `upgradeFormat`. */
export interface GroupOptions {
  /** Whom the message is for, such as a tenant. Groups take turns. Default: none, as is `null`. */
  group?: Id | null;
  /** Orders the due messages of one group: 1 goes first and 5 last. Default 3. */
  priority?: number;
}

export type ScheduleOptions = When &
  GroupOptions & {
    /** Names the message within its topic. Default: a generated one. */
    id?: Id;
    /** What to do if the id is pending or running. Default `'replace'`. */
    ifExists?: 'replace' | 'keep';
    /**
     * Debounces an `id`: each call pushes its time forward by `delay`, but never past this long after
     * the first call. A claim, a `reschedule` or a call without it clears that cap.
     */
    maxWait?: Duration;
  };

export type ScheduleItem<Payload = unknown> = ScheduleOptions & { payload: Payload };

/** With neither `delay` nor `at`, a message is due now. */
export type OptionsOrNow =
  ScheduleOptions | (Omit<ScheduleOptions, keyof When> & { delay?: never; at?: never });

export type RepeatOptions = RepeatRule &
  GroupOptions & {
    /** Names the series, so that declaring it again changes nothing. */
    id: Id;
  };

export interface TakeOptions {
  /** How long to wait for a due message. `0` looks once. Default: for ever. */
  wait?: Duration;
  /** Ends the wait, and the call rejects with its reason. */
  signal?: AbortSignal;
  /** The attempt fails if it is not settled by then. Default `handlerDefaults.timeout`, else `'5m'`. */
  timeout?: Duration;
}

/** A stored message, as `get` shows it. */
export interface MessageInfo<Payload = unknown> {
  id: string;
  topic: string;
  payload: Payload;
  dueAt: Date;
  state: MessageState;
  /** Attempts started; 0 when new. */
  attempt: number;
  lastError?: string;
  /** Absent if the message has none. */
  group?: string;
  /** Absent if the message has no group and the default priority, 3. */
  priority?: number;
  /** The rule, if the message is a series. */
  repeat?: SeriesRule;
}

/** @internal */
export function toInfo<Payload>(topic: string, found: FoundMessage, payload: Payload) {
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
  return info;
}
