import type { Outcome, Pause } from '../../store/queue-store.js';
import type { Clock } from '../../timers/clock.js';
import type { Due } from '../../values/due.js';
import { isOurError } from '../../values/errors.js';
import { failureText } from '../../values/failure-text.js';
import type { RetryAfterError } from '../../values/retry-after.js';
import type { Attempt, Failure, SharedPause } from './attempt.js';

const DONE: Outcome = { kind: 'done' };

/** The policy's pause after a failure, or `undefined` if no attempt is left. */
type ChoosePause = (attempt: Attempt, error: unknown) => number | undefined;

/** Makes those of these attempts that fail come back as one batch. */
export function sharePause(attempts: readonly Attempt[]): void {
  const pause: SharedPause = { retriesMs: new Map() };
  for (const attempt of attempts) attempt.pause = pause;
}

/** The outcomes may reach the store in several scripts, so their pause counts from a fixed time. */
function withSharedPause(outcome: Outcome, pause: SharedPause, storeNowMs: number): Outcome {
  if (!('delayMs' in outcome) || outcome.fromUs !== undefined) return outcome;
  pause.fromUs = pause.fromUs === undefined ? Math.ceil(storeNowMs) * 1000 : pause.fromUs + 1;
  return { ...outcome, fromUs: pause.fromUs };
}

function pauseUntil(due: Due, storeNowMs: number): Pause {
  if (due.kind === 'delay') return { delayMs: due.ms };
  const fromMs = Math.ceil(storeNowMs);
  return { delayMs: Math.max(0, due.ms - fromMs), fromUs: fromMs * 1000 };
}

function afterFailure(
  attempt: Attempt,
  thrown: unknown,
  choosePause: ChoosePause,
  clock: Clock,
): Outcome {
  const error = failureText(thrown);
  const delayMs = isOurError(thrown, 'NON_RETRYABLE') ? undefined : choosePause(attempt, thrown);
  if (delayMs === undefined) return { kind: 'dead', error };
  const asked = isOurError<RetryAfterError>(thrown, 'RETRY_AFTER') && thrown.due;
  const pause = asked ? pauseUntil(asked, attempt.storeNowMs(clock)) : { delayMs };
  return { kind: 'retry', error, ...pause };
}

/** What becomes of a message whose attempt has ended. */
export function outcomeOf(
  attempt: Attempt,
  failure: Failure | undefined,
  choosePause: ChoosePause,
  clock: Clock,
): Outcome {
  const { nextAtMs, occurrenceMs, snoozeMs, pause, result } = attempt;
  let outcome: Outcome = result ? { kind: 'done', result } : DONE;
  if (failure) outcome = afterFailure(attempt, failure.error, choosePause, clock);
  else if (snoozeMs !== undefined) outcome = { kind: 'snooze', delayMs: snoozeMs };
  if (pause) outcome = withSharedPause(outcome, pause, attempt.storeNowMs(clock));
  if (nextAtMs === undefined) return outcome;

  // A series goes on whatever happens, and an occurrence ends where the next begins.
  if ('delayMs' in outcome && attempt.storeNowMs(clock) + outcome.delayMs < nextAtMs)
    return { ...outcome, occurrenceMs };
  const error = 'error' in outcome ? outcome.error : undefined;
  const next = { kind: 'next', atMs: nextAtMs, error, occurrenceMs } as const;
  return outcome.kind === 'done' ? { ...next, result } : next;
}
