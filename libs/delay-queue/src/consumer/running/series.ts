import { LOST_LEASES_ERROR, MAX_LOST_LEASES, type StoredMessage } from '../../store/queue-store.js';
import { NonRetryableError } from '../../values/errors.js';
import { isSeries, nextOccurrenceMs, ruleOf, zonedTimeOf } from '../../values/recurrence.js';
import type { Attempt } from './attempt.js';

/** The time of the occurrence that a series, or its dead letter, has in hand. */
export function occurrenceMsOf({ body, dueAtMs, lastError }: StoredMessage): number | undefined {
  const { headers } = body;
  const notedMs = Number(headers?.occurrence);
  if (!isSeries(body)) return Number.isNaN(notedMs) ? undefined : notedMs;
  // One that was moved to run early is an extra, and must not pass for the occurrence that follows.
  if (!(notedMs < dueAtMs)) return dueAtMs;
  // In the oldest stored series, the noted time can be that of an earlier occurrence.
  const isFresh = lastError === undefined && nextOccurrenceMs(headers, dueAtMs - 1) === dueAtMs;
  return isFresh ? dueAtMs : notedMs;
}

/** Under `skipAfter`, a late occurrence gives way to the earliest that is still in time, if one is due. */
function isInTime(attempt: Attempt, nowMs: number): boolean {
  const { body, dueAtMs, lostLeases } = attempt.stored;
  const { storeNowMs, madeAtMs } = attempt.claim;
  // Other handlers may have blocked the process since the claim.
  const startMs = storeNowMs + Math.max(0, Math.floor(nowMs - madeAtMs));
  const earliestMs = startMs - (ruleOf(body.headers).skipAfterMs ?? Infinity);
  // The due time may be one that a call has chosen, unless a lost lease has put it off.
  if ((lostLeases > 0 ? attempt.occurrenceMs! : dueAtMs) >= earliestMs) return true;
  const laterMs = nextOccurrenceMs(body.headers, earliestMs - 1);
  if (laterMs <= storeNowMs) attempt.occurrenceMs = laterMs;
  return laterMs <= storeNowMs;
}

/** Finds when a series goes on. Returns false if this occurrence is skipped, and throws if it is dead. */
export function planOccurrence(attempt: Attempt, nowMs: number): boolean {
  const { body, dueAtMs, lostLeases, lastError } = attempt.stored;
  const { storeNowMs } = attempt.claim;
  const inHandMs = zonedTimeOf(body.headers, attempt.occurrenceMs!);
  const after = (ms: number) => nextOccurrenceMs(body.headers, Math.max(ms, inHandMs));
  // From now and not from the due time, so that the occurrences missed in an outage become one.
  attempt.nextAtMs = after(storeNowMs);
  if (lostLeases >= MAX_LOST_LEASES) throw new NonRetryableError(LOST_LEASES_ERROR);
  if (lastError === undefined) return isInTime(attempt, nowMs);

  const overtakenAtMs = after(dueAtMs);
  if (overtakenAtMs > storeNowMs) return true;
  attempt.nextAtMs = overtakenAtMs;
  throw new NonRetryableError(lastError);
}
