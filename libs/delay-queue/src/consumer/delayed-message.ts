import type { Duration } from '../values/duration.js';

/** One attempt at one message. */
export interface DelayedMessage<Payload = unknown> {
  readonly id: string;
  readonly topic: string;
  readonly payload: Payload;
  /** Absent if the message has none. */
  readonly group?: string;
  /** Absent if the message has no group and the default priority, 3. */
  readonly priority?: number;
  /** When this attempt was due, by the store's clock. Only in a digest can that be in the future. */
  readonly dueAt: Date;
  /** For a series: the time that its rule gave this occurrence. Unlike `dueAt`, it is the same on every retry. */
  readonly occurrenceAt?: Date;
  /** What the module's `context.capture` returned when the message was scheduled, if anything. */
  readonly context?: Readonly<Record<string, string>>;
  /** Starts at 1. A snooze, a lost lease or a shutdown does not use one. */
  readonly attempt: number;
  /** Aborted, with an `AbortedError`, on cancel, timeout, a lost lease or the end of shutdown. */
  readonly signal: AbortSignal;
  /** Postpones the message once the attempt has succeeded. A failure overrides it. */
  readonly snooze: (delay: Duration) => void;
}

/** What `@OnDelayedBatch` handlers get. */
export interface BatchMessage<Payload = unknown> extends DelayedMessage<Payload> {
  /** Fails this message alone when the handler ends. */
  readonly fail: (error: unknown) => void;
}

/** What `take` resolves to. Both calls resolve to whether the message was still owned. */
export interface TakenMessage<Payload = unknown> extends DelayedMessage<Payload> {
  readonly ack: () => Promise<boolean>;
  readonly fail: (error?: unknown) => Promise<boolean>;
}

/** What `@OnDead` methods get after the payload. */
export interface DeadNotice {
  /** For a failed occurrence, the id of its series. */
  readonly id: string;
  readonly topic: string;
  /** Absent if the message had none. */
  readonly group?: string;
  /** The number of the message's last attempt. */
  readonly attempt: number;
  /** The stored text, as `lastError` shows it. */
  readonly error: string;
}
