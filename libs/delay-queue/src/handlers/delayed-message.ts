import type { Duration } from '../values/duration.js';

/** One attempt at one message, as a handler gets it after the payload. */
export interface DelayedMessage<Payload = unknown> {
  /** Names the message within its topic. It is text, even if it was given as a number. */
  readonly id: string;
  /** The name of its topic. */
  readonly topic: string;
  /** A copy of what was scheduled or, if the topic has a schema, the schema's output. */
  readonly payload: Payload;
  /** The group that it was scheduled in. Absent if it has none. */
  readonly group?: string;
  /** Its rank in its group, from 1 to 5. Absent if it has no group and the default, 3. */
  readonly priority?: number;
  /** When this attempt was due, by the store's clock. Only in a digest can that be in the future. */
  readonly dueAt: Date;
  /** For a series: the time that its rule gave this occurrence. Unlike `dueAt`, it is the same on every retry. */
  readonly occurrenceAt?: Date;
  /** What the module's `context.capture` returned when the message was scheduled, if anything. */
  readonly context?: Readonly<Record<string, string>>;
  /** The number of this attempt, from 1. A snooze, a lost lease or a shutdown does not use one. */
  readonly attempt: number;
  /** Whether an ordinary failure now would make it dead. Always `false` under a `retry` function. */
  readonly isLastAttempt: boolean;
  /**
   * Tells the work to stop, with an `AbortedError`: on cancel, timeout, a lost lease or the end of
   * shutdown. Nothing else stops a handler, so pass it to whatever you await.
   */
  readonly signal: AbortSignal;
  /** Postpones the message once the attempt has succeeded. A failure overrides it. */
  readonly snooze: (delay: Duration) => void;
  /**
   * Stores how far this attempt has got, up to 4 KiB, for `queue.get` in any process. The last value
   * wins. The promise never rejects, and need not be awaited.
   */
  readonly progress: (value: unknown) => Promise<void>;
}

/** One of the messages that an `@OnDelayedBatch` handler gets. */
export interface BatchMessage<Payload = unknown> extends DelayedMessage<Payload> {
  /** Fails this message alone when the handler ends. */
  readonly fail: (error: unknown) => void;
}

/** A message from `take`. It is yours until you call `ack` or `fail`, or its `timeout` passes. */
export interface TakenMessage<Payload = unknown> extends DelayedMessage<Payload> {
  /** Ends the attempt as a success, and resolves to whether the message was still yours. */
  readonly ack: () => Promise<boolean>;
  /**
   * Ends the attempt as a failure, to be retried by its own `retry` or `handlerDefaults.retry`, and resolves to
   * whether the message was still yours.
   */
  readonly fail: (error?: unknown) => Promise<boolean>;
}

/** Tells an `@OnDead` method which message died, and why. */
export interface DeadNotice {
  /** The id of the message or, for a failed occurrence, of its series. */
  readonly id: string;
  /** The name of its topic. */
  readonly topic: string;
  /** The group that it was in. Absent if it had none. */
  readonly group?: string;
  /** The number of the message's last attempt. */
  readonly attempt: number;
  /** Why its last attempt failed: the stored text, as `lastError` shows it. */
  readonly error: string;
  /** What the module's `context.capture` returned when the message was scheduled, if anything. */
  readonly context?: Readonly<Record<string, string>>;
}
