import { readId } from '../values/id.js';
import type { Body } from '../values/payload.js';
import { nextOccurrenceMs, type Rule, seriesHeaders } from '../values/recurrence.js';
import { FAILED_OCCURRENCE_SUFFIX, type NewMessage } from './queue-store.js';

/** `startAt: new Date()` has passed by the time that the store sees it, and is still meant. */
const START_GRACE_MS = 1000;

/** The id of its dead letter must fit as well. */
export function readSeriesId(value: unknown): string {
  const id = readId(value);
  readId(id + FAILED_OCCURRENCE_SUFFIX, `id + '${FAILED_OCCURRENCE_SUFFIX}'`);
  return id;
}

function isStarting(rule: Rule, nowMs: number): boolean {
  const graceMs = Math.min(START_GRACE_MS, 'everyMs' in rule ? rule.everyMs : Infinity);
  return nowMs - (rule.startAtMs ?? -Infinity) < graceMs && nowMs <= (rule.endAtMs ?? Infinity);
}

/** A series as it is declared at `fromMs`, due at its first occurrence. `undefined` if none is left. */
export function seriesMessage(
  id: string,
  rule: Rule,
  body: Body,
  fromMs: number,
): NewMessage | undefined {
  const series = seriesHeaders(rule, fromMs);
  const ms = nextOccurrenceMs(series, isStarting(rule, fromMs) ? -Infinity : fromMs);
  if (ms === Infinity) return undefined;
  const headers = { ...body.headers, ...series, occurrence: String(ms) };
  return { id, body: { bytes: body.bytes, headers }, due: { kind: 'at', ms }, keep: false };
}
