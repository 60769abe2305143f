import { isPromise } from 'node:util/types';
import { backoffMs } from '../timers/backoff.js';
import { kindOf, readCount, readOptions, refuse } from '../values/arguments.js';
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

interface Doubling {
  readonly attempts: number;
  readonly delayMs: number;
  readonly maxDelayMs?: number;
}

export type RetryPolicy =
  | Doubling
  | { readonly ladderMs: readonly number[] }
  | { readonly choose: RetryFunction; readonly fallback: RetryPolicy };

export const DEFAULT_BACKOFF = { attempts: 20, delayMs: 1000 };
const DEFAULT_MAX_DELAY_MS = 300_000;

/** Longer than this, a message's own list would outweigh most payloads. */
const MAX_OWN_PAUSES = 1000;

const readLadder = (steps: unknown[]) =>
  Array.from(steps, (step, at) => readDuration(step, `retry[${at}]`, 0));

/** Only the fields that are given. */
function readBackoff(value: unknown) {
  const { attempts, delay, maxDelay } = readOptions(value, 'retry', [
    'attempts',
    'delay',
    'maxDelay',
  ]);
  return {
    ...(attempts !== undefined && {
      attempts: attempts === Infinity ? attempts : readCount(attempts, 'retry.attempts'),
    }),
    ...(delay !== undefined && { delayMs: readDuration(delay, 'retry.delay', 0) }),
    ...(maxDelay !== undefined && { maxDelayMs: readDuration(maxDelay, 'retry.maxDelay', 0) }),
  };
}

export function readRetry(value: unknown, inherited: RetryPolicy): RetryPolicy {
  if (value === false) return { ladderMs: [] };
  if (typeof value === 'function') return { choose: value as RetryFunction, fallback: inherited };
  if (Array.isArray(value)) return { ladderMs: readLadder(value) };
  if (typeof value !== 'object')
    refuse('retry', '{ attempts, delay, maxDelay }, a list of pauses, a function or false', value);
  return { ...('attempts' in inherited ? inherited : DEFAULT_BACKOFF), ...readBackoff(value) };
}

/** A message's own `retry`, as the JSON that `ownPolicy` takes. */
export function readOwnRetry(value: unknown): string {
  if (value === false) return 'false';
  if (Array.isArray(value)) {
    readCount(value.length, 'retry.length', { min: 0, max: MAX_OWN_PAUSES });
    return JSON.stringify(readLadder(value));
  }
  if (kindOf(value) !== 'Object')
    refuse('retry', '{ attempts, delay, maxDelay }, a list of pauses or false', value);
  const { attempts, delayMs: delay, maxDelayMs: maxDelay } = readBackoff(value);
  // JSON has no Infinity.
  const most = attempts && Math.min(attempts, Number.MAX_SAFE_INTEGER);
  return JSON.stringify({ attempts: most, delay, maxDelay });
}

/** What a handler's policy gives the fields that a message's backoff leaves out. */
function asBackoff(policy: RetryPolicy): Doubling {
  if ('choose' in policy) return asBackoff(policy.fallback);
  if (!('ladderMs' in policy)) return policy;
  const [delayMs = DEFAULT_BACKOFF.delayMs] = policy.ladderMs;
  return { attempts: policy.ladderMs.length + 1, delayMs };
}

/** Throws if the JSON is damaged. */
export function ownPolicy(json: string, handlers: RetryPolicy): RetryPolicy {
  const own = JSON.parse(json) as { delay?: number };
  const base = asBackoff(handlers);
  // The handler's longest pause must not cut short one that the message has asked for.
  const isOutgrown = (own.delay ?? 0) > (base.maxDelayMs ?? Infinity);
  return readRetry(own, isOutgrown ? { ...base, maxDelayMs: own.delay } : base);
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
