import { LOST_LEASES_ERROR, MAX_LOST_LEASES, type StoredMessage } from '../../store/queue-store.js';
import { NonRetryableError } from '../../values/errors.js';
import { isSeries, nextOccurrenceMs } from '../../values/recurrence.js';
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

/** Finds when a series goes on, and throws if this occurrence should not run. */
export function planOccurrence(attempt: Attempt): void {
  const { body, dueAtMs, lostLeases, lastError } = attempt.stored;
  const { storeNowMs } = attempt.claim;
  // From now and not from the due time, so that the occurrences missed in an outage become one.
  attempt.nextAtMs = nextOccurrenceMs(body.headers, storeNowMs);
  if (lostLeases >= MAX_LOST_LEASES) throw new NonRetryableError(LOST_LEASES_ERROR);
  if (lastError === undefined) return;

  const overtakenAtMs = nextOccurrenceMs(body.headers, dueAtMs);
  if (overtakenAtMs > storeNowMs) return;
  attempt.nextAtMs = overtakenAtMs;
  throw new NonRetryableError(lastError);
}
