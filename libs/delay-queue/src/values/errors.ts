/** The base of every error that this library makes. `code` is stable; messages may change. */
export class DelayQueueError extends Error {
  constructor(
    readonly code: string,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** An argument or an option is wrong. Nothing was written. */
export class InvalidArgumentError extends DelayQueueError {
  constructor(message: string, options?: { cause?: unknown }) {
    super('INVALID_ARGUMENT', message, options);
  }
}

/** Redis did not answer in time, or refused the call. */
export class StoreUnavailableError extends DelayQueueError {
  /** `'not-applied'`: the write never appears. `'unknown'`: it may have happened, but will not later. */
  readonly outcome: 'not-applied' | 'unknown';
  /** From `scheduleMany`: how many leading items are stored. `outcome` speaks of the rest. */
  readonly confirmed?: number;

  constructor(
    message: string,
    options: { outcome: 'not-applied' | 'unknown'; confirmed?: number; cause?: unknown },
  ) {
    super('STORE_UNAVAILABLE', message, options);
    this.outcome = options.outcome;
    this.confirmed = options.confirmed;
  }
}

export function mayHaveLanded(error: unknown): boolean {
  return error instanceof StoreUnavailableError && error.outcome === 'unknown';
}

/** The app is shutting down, or has. */
export class QueueClosedError extends DelayQueueError {
  constructor() {
    super('QUEUE_CLOSED', 'The delay queue has shut down. Make this call before the app closes.');
  }
}

/** `once` found the same id still running elsewhere when its `wait` ended. */
export class InFlightError extends DelayQueueError {
  constructor(waitMs: number) {
    super(
      'IN_FLIGHT',
      `The same id was still being handled after ${waitMs} ms. Try again later, or raise \`wait\`.`,
    );
  }
}

/** Throw this from a handler to make its message dead at once. */
export class NonRetryableError extends DelayQueueError {
  constructor(message = 'The message cannot succeed.', options?: { cause?: unknown }) {
    super('NON_RETRYABLE', message, options);
  }
}

/**
 * The topic's stored format rules the call out, and nothing was written. Either a newer release has
 * written to it, or the call needs the module's `upgradeFormat`.
 */
export class UnsupportedFormatError extends DelayQueueError {
  constructor(message: string) {
    super('UNSUPPORTED_FORMAT', message);
  }
}

/** Stored bytes could not be turned back into a value. They are kept. */
export class UndecodableError extends DelayQueueError {
  constructor(detail: string) {
    super(
      'UNDECODABLE',
      `The stored value cannot be decoded (${detail}). Check that every process uses the same \`serializer\`.`,
    );
  }
}

const ABORT_MESSAGES = {
  CANCELLED: 'The message was cancelled.',
  TIMED_OUT: 'The attempt outlasted its `timeout`.',
  LEASE_LOST: 'The lease was lost, so another process may take over.',
  SHUTTING_DOWN: 'The app is shutting down, and the work outlasted `shutdownTimeout`.',
};

/** The `reason` of an aborted signal. */
export class AbortedError extends DelayQueueError {
  declare readonly code: 'CANCELLED' | 'TIMED_OUT' | 'LEASE_LOST' | 'SHUTTING_DOWN';

  constructor(code: AbortedError['code']) {
    super(code, ABORT_MESSAGES[code]);
  }
}
