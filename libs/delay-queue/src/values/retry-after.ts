import { isDate } from 'node:util/types';
import { DateTime } from 'luxon';
import { systemClock } from '../timers/clock.js';
import { refuse } from './arguments.js';
import { type Due, isTimestamp } from './due.js';
import { type Duration, MAX_DURATION_MS, readDelay } from './duration.js';
import { DelayQueueError, InvalidArgumentError } from './errors.js';

const NAME = 'RetryAfterError(after)';

function readAfter(after: unknown): Due {
  if (isDate(after)) {
    const ms = after.getTime();
    if (ms <= Date.now() + MAX_DURATION_MS) return { kind: 'at', ms };
    throw new InvalidArgumentError(`\`${NAME}\` must be a valid Date, at most 100 years from now.`);
  }
  // Most likely a Retry-After header, which would be taken for a thousandth of what it means.
  if (typeof after === 'string' && /^\s*\d+\s*$/.test(after)) {
    refuse(
      NAME,
      "written with its unit if it is text, as in '120s' for a Retry-After header",
      after,
    );
  }
  if (isTimestamp(after, systemClock)) refuse(NAME, 'a Date if it is a point in time', after);
  return { kind: 'delay', ms: readDelay(after, NAME) };
}

/** More seconds than this, over 31 years, are a point in time that was sent by mistake. */
const MAX_HEADER_SECONDS = 1e9;

function readHeader(header: unknown): Duration | Date | undefined {
  const text = String(header).trim();
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) < MAX_HEADER_SECONDS) return Number(text) * 1000;
  const date = DateTime.fromHTTP(text).toJSDate();
  return date.getTime() <= Date.now() + MAX_DURATION_MS ? date : undefined;
}

/** Stands for a header that names no pause. */
const UNSAID = new Date(NaN);

/**
 * Sets the pause before the next attempt, when a handler throws it. Unlike `snooze` it uses an
 * attempt, so the message is dead after its last.
 *
 * @example
 * ```ts
 * throw new RetryAfterError('1m', { cause: error });
 * ```
 */
export class RetryAfterError extends DelayQueueError {
  /** @internal */
  readonly due: Due | undefined;

  /** Makes the error, with the code `RETRY_AFTER`. A number is milliseconds, and text needs a unit. */
  constructor(after: Duration | Date, options?: { cause?: unknown }) {
    const due = after === UNSAID ? undefined : readAfter(after);
    const when = due?.kind === 'at' ? new Date(due.ms).toISOString() : `${due?.ms} ms`;
    super('RETRY_AFTER', `The handler asked for a retry${due ? ` after ${when}` : ''}.`, options);
    this.due = due;
  }

  /**
   * Makes the error from a `Retry-After` header: seconds, or an HTTP date. If that is missing or
   * malformed, the pause is the one that `retry` gives.
   *
   * @example
   * ```ts
   * const response = await fetch('https://api.example.com/send', { method: 'POST' });
   * if (response.status === 429) throw RetryAfterError.fromHeader(response.headers.get('retry-after'));
   * ```
   */
  static fromHeader(
    header: string | string[] | number | null | undefined,
    options?: { cause?: unknown },
  ): RetryAfterError {
    return new RetryAfterError(readHeader(header) ?? UNSAID, options);
  }
}
