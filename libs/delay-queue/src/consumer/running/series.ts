import {
  type Claim,
  LOST_LEASES_ERROR,
  MAX_LOST_LEASES,
  type StoredMessage,
} from '../../store/queue-store.js';
import { NonRetryableError } from '../../values/errors.js';
import { errorText, quote } from '../../values/log.js';
import { isSeries, nextOccurrenceMs } from '../../values/recurrence.js';
import type { Attempt } from './attempt.js';
import type { ConsumerContext } from '../shared/consumer-context.js';

/** The time of the occurrence that a series, or its dead letter, has in hand. */
export function occurrenceMsOf({ body, dueAtMs, lastError }: StoredMessage): number | undefined {
  const { headers } = body;
  const notedMs = Number(headers?.occurrence);
  if (!isSeries(body)) return Number.isNaN(notedMs) ? undefined : notedMs;
  // One that was moved to run early is an extra, and must not pass for the occurrence that follows.
  if (!(notedMs < dueAtMs)) return dueAtMs;
  // Version 0.1 moves a series on without noting it.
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

/** A smaller step of the store's clock is left to pass. */
const MIN_STEP_MS = 1000;
const PAGE_SIZE = 200;
/** Pages overlap, since messages that start meanwhile move the rest forward. */
const PAGE_STRIDE = 150;

/**
 * A series waits for a time on the store's clock, so it would fall silent for as long as that clock
 * has stepped back. This sees such a step in a topic's claims, and moves its series to the new time.
 */
export class SeriesRealigner {
  /** The store's clock less the monotonic one, at the last claim. It errs on the low side. */
  private offsetMs = -Infinity;

  constructor(
    private readonly context: ConsumerContext,
    private readonly topic: string,
    private readonly openAttempts: () => Attempt[],
  ) {}

  observe({ storeNowMs, leasedAtMs }: Claim): void {
    const stepMs = this.offsetMs - (storeNowMs - leasedAtMs);
    this.offsetMs = storeNowMs - this.context.clock.monotonicMs();
    if (stepMs < MIN_STEP_MS) return;
    this.realign(stepMs + MIN_STEP_MS).catch((error: unknown) =>
      this.context.log.warn(
        `The store's clock stepped back, and series of topic ${quote(this.topic)} may wait for it: ${errorText(error)}`,
      ),
    );
  }

  private async realign(stepMs: number): Promise<void> {
    const { admin, store, clock } = this.context;
    let nowMs = clock.monotonicMs() + this.offsetMs;
    for (const attempt of this.openAttempts()) {
      const { stored, nextAtMs: dueAtMs } = attempt;
      if (dueAtMs) attempt.nextAtMs = realignedMs({ ...stored, dueAtMs }, nowMs, stepMs) ?? dueAtMs;
    }
    for (let offset = 0; ; offset += PAGE_STRIDE) {
      const page = await admin.list(this.topic, 'pending', offset, PAGE_SIZE);
      nowMs = clock.monotonicMs() + this.offsetMs;
      await Promise.all(
        page.flatMap((message) => {
          const ms = realignedMs(message, nowMs, stepMs);
          return ms === undefined
            ? []
            : store.reschedule(this.topic, message.id, { kind: 'at', ms });
        }),
      );
      // A series that comes round within the step is due within two.
      if ((page.at(-1)?.dueAtMs ?? Infinity) > nowMs + 2 * stepMs) return;
    }
  }
}

/** The time that a message should move to, if it is a series that the step has stalled. */
function realignedMs({ body, dueAtMs }: StoredMessage, nowMs: number, stepMs: number) {
  if (!isSeries(body)) return undefined;
  const after = (ms: number) => nextOccurrenceMs(body.headers, ms);
  const nextMs = after(nowMs);
  // A rare series stays, or its last occurrence would run twice. So does one that a user postponed.
  return after(nextMs) < dueAtMs && dueAtMs <= after(nowMs + stepMs) ? nextMs : undefined;
}
