import type { Outcome } from '../store/queue-store.js';
import type { Clock } from '../timers/clock.js';
import { NonRetryableError } from '../values/errors.js';
import { failureText } from '../values/failure-text.js';
import type { Attempt, Failure, SharedPause } from './attempt.js';
import { retryDelayMs, type RetryPolicy } from './handler-options.js';

const DONE: Outcome = { kind: 'done' };

function isFinal(error: unknown): boolean {
  try {
    return error instanceof NonRetryableError;
  } catch {
    // Even `instanceof` throws on a revoked Proxy.
    return false;
  }
}

/** Makes those of these attempts that fail come back as one batch. */
export function sharePause(attempts: readonly Attempt[]): void {
  const pause: SharedPause = {};
  for (const attempt of attempts) attempt.pause = pause;
}

function storeNowOf({ claim }: Attempt, clock: Clock): number {
  return claim.storeNowMs + (clock.monotonicMs() - claim.leasedAtMs);
}

/** The outcomes may reach the store in several scripts, so their pause counts from a fixed time. */
function withSharedPause(outcome: Outcome, pause: SharedPause, storeNowMs: number): Outcome {
  if (!('delayMs' in outcome)) return outcome;
  pause.fromUs = pause.fromUs === undefined ? Math.ceil(storeNowMs) * 1000 : pause.fromUs + 1;
  const delayMs = outcome.kind === 'retry' ? (pause.retryMs ??= outcome.delayMs) : outcome.delayMs;
  return { ...outcome, delayMs, fromUs: pause.fromUs };
}

/** What becomes of a message whose attempt has ended. */
export function outcomeOf(
  attempt: Attempt,
  failure: Failure | undefined,
  policy: RetryPolicy,
  clock: Clock,
): Outcome {
  const { nextAtMs, snoozeMs, pause } = attempt;
  let outcome = DONE;
  if (failure) {
    const error = failureText(failure.error);
    const delayMs = isFinal(failure.error)
      ? undefined
      : retryDelayMs(policy, attempt.stored.attempt);
    outcome = delayMs === undefined ? { kind: 'dead', error } : { kind: 'retry', delayMs, error };
  } else if (snoozeMs !== undefined) {
    outcome = { kind: 'snooze', delayMs: snoozeMs };
  }
  if (pause) outcome = withSharedPause(outcome, pause, storeNowOf(attempt, clock));
  if (nextAtMs === undefined) return outcome;

  // A series goes on whatever happens, and an occurrence ends where the next begins.
  if ('delayMs' in outcome && storeNowOf(attempt, clock) + outcome.delayMs < nextAtMs)
    return outcome;
  return { kind: 'next', atMs: nextAtMs, error: 'error' in outcome ? outcome.error : undefined };
}
