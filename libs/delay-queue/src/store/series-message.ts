import { readId } from '../values/id.js';
import type { Body } from '../values/payload.js';
import { nextOccurrenceMs, type Rule, seriesHeaders } from '../values/recurrence.js';
import { FAILED_OCCURRENCE_SUFFIX, type NewMessage } from './queue-store.js';

/** `startAt: new Date()` has passed by the time that the store sees it, and is still meant. */
export const START_GRACE_MS = 1000;

/** The id of its dead letter must fit as well. */
export function readSeriesId(value: unknown): string {
  const id = readId(value);
  readId(id + FAILED_OCCURRENCE_SUFFIX, `id + '${FAILED_OCCURRENCE_SUFFIX}'`);
  return id;
}

function isStarting(rule: Rule, nowMs: number, graceMs: number): boolean {
  const reachMs = Math.min(graceMs, 'everyMs' in rule ? rule.everyMs : Infinity);
  return nowMs - (rule.startAtMs ?? -Infinity) < reachMs && nowMs <= (rule.endAtMs ?? Infinity);
}

/**
 * A series as it is declared at `fromMs`, due at its first occurrence. `undefined` if none is left.
 * A `startAt` counts until `graceMs` after it.
 */
export function seriesMessage(
  id: string,
  rule: Rule,
  body: Body,
  fromMs: number,
  graceMs = 1,
): NewMessage | undefined {
  const series = seriesHeaders(rule, fromMs);
  const laterMs = nextOccurrenceMs(series, fromMs);
  const ms = isStarting(rule, fromMs, graceMs) ? nextOccurrenceMs(series, -Infinity) : laterMs;
  if (ms === Infinity) return undefined;
  const headers = { ...body.headers, ...series };
  const message = { id, due: { kind: 'at', ms }, keep: false } as const;
  // The store chooses between the two times, so neither is noted as the occurrence.
  if (ms < laterMs) return { ...message, body: { bytes: body.bytes, headers }, laterMs };
  return {
    ...message,
    body: { bytes: body.bytes, headers: { ...headers, occurrence: String(ms) } },
  };
}
