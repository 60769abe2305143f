import { isPromise } from 'node:util/types';
import { backoffMs } from '../timers/backoff.js';
import { readCount, readOptions, refuse } from '../values/arguments.js';
import { type Duration, readDelay, readDuration } from '../values/duration.js';

/** Retries after pauses that double each time. Each is cut by up to a quarter, at random. */
export interface Backoff {
  /** The most attempts, counting the first. Default 20. */
  attempts?: number;
  /** The pause after the first failure. Default `'1s'`. */
  delay?: Duration;
  /** The longest pause. Default `'5m'`, or `delay` if that is longer. */
  maxDelay?: Duration;
}

/**
 * Returns the pause after a failed attempt, counted from 1, or `false` to make it the last. It
 * cannot be async.
 */
export type RetryFunction = (attempt: number, error: unknown) => Duration | false;

export type RetryPolicy =
  | { readonly attempts: number; readonly delayMs: number; readonly maxDelayMs?: number }
  | { readonly ladderMs: readonly number[] }
  | { readonly choose: RetryFunction; readonly fallback: RetryPolicy };

export const DEFAULT_BACKOFF = { attempts: 20, delayMs: 1000 };
const DEFAULT_MAX_DELAY_MS = 300_000;

export function readRetry(value: unknown, inherited: RetryPolicy): RetryPolicy {
  if (value === false) return { ladderMs: [] };
  if (typeof value === 'function') return { choose: value as RetryFunction, fallback: inherited };
  if (Array.isArray(value)) {
    return { ladderMs: Array.from(value, (step, at) => readDuration(step, `retry[${at}]`, 0)) };
  }
  if (typeof value !== 'object')
    refuse('retry', '{ attempts, delay, maxDelay }, a list of pauses, a function or false', value);
  const { attempts, delay, maxDelay } = readOptions(value, 'retry', [
    'attempts',
    'delay',
    'maxDelay',
  ]);
  return {
    ...('attempts' in inherited ? inherited : DEFAULT_BACKOFF),
    ...(attempts !== undefined && {
      attempts: attempts === Infinity ? attempts : readCount(attempts, 'retry.attempts'),
    }),
    ...(delay !== undefined && { delayMs: readDuration(delay, 'retry.delay', 0) }),
    ...(maxDelay !== undefined && { maxDelayMs: readDuration(maxDelay, 'retry.maxDelay', 0) }),
  };
}

/** The pause after a failed attempt, or `undefined` if it was the last. `misfired` hears of a function that failed. */
export function retryDelayMs(
  policy: RetryPolicy,
  attempt: number,
  error: unknown,
  misfired: (cause: unknown) => void,
): number | undefined {
  if ('choose' in policy) {
    try {
      const pause: unknown = policy.choose(attempt, error);
      // It is refused below, and its rejection must not end the process.
      if (isPromise(pause)) pause.catch(() => {});
      return pause === false ? undefined : readDelay(pause, 'retry()');
    } catch (cause) {
      misfired(cause);
      return retryDelayMs(policy.fallback, attempt, error, misfired);
    }
  }
  if ('ladderMs' in policy) return policy.ladderMs[attempt - 1];
  if (attempt >= policy.attempts) return undefined;
  const { delayMs, maxDelayMs = Math.max(delayMs, DEFAULT_MAX_DELAY_MS) } = policy;
  return backoffMs(attempt, delayMs, maxDelayMs);
}
