import { Duration as IsoDuration } from 'luxon';
import ms from 'ms';
import { refuse } from './arguments.js';

/**
 * A length of time: milliseconds, or text such as `'30m'`, `'1h 30m'` or `'90 seconds'`. A bare
 * number is never seconds, even as text.
 */
export type Duration = number | string;

export const MAX_DURATION_MS = ms('100y');

/** ISO 8601, as in 'PT30M'. Months and years have no fixed length. */
function parseIso(text: string): number {
  const duration = IsoDuration.fromISO(text);
  return duration.months || duration.years || !/\d/.test(text) ? NaN : duration.toMillis();
}

function parseText(text: string, name: string): number {
  if (text.trim().startsWith('P')) return parseIso(text.trim());
  if (/\d\s*M(?![A-Za-z])/.test(text)) {
    refuse(name, "written with 'm' for minutes or 'd' for days ('M' could mean months)", text);
  }
  const parts = text
    .trim()
    .replace(/\s+/g, ' ')
    .split(/(?<=[a-z]) ?(?=\d)/i);
  // In '1h30' the second unit is a guess, and in '-1h30m' so is the reach of the sign.
  if (parts.length > 1 && /^-|\d$/.test(text.trim())) return NaN;
  return parts.reduce((sum, part) => sum + (part ? ms(part as ms.StringValue) : NaN), 0);
}

/** The last text that was parsed. A busy caller passes the same one again and again. */
let last = { text: '0', ms: 0 };

/** Whole milliseconds, which may be negative. */
function readSigned(value: unknown, name: string): number {
  if (value === last.text) return last.ms;
  const exact = typeof value === 'string' ? parseText(value, name) : value;
  if (typeof exact !== 'number' || Number.isNaN(exact)) {
    refuse(name, "milliseconds or text such as '30m', '1.5h' or '90 seconds'", value);
  }
  if (Math.abs(exact) > MAX_DURATION_MS) refuse(name, 'at most 100 years', value);
  // Up, so that nothing is early; but not for the float noise in 1.1 * 1000.
  const whole = Math.ceil(exact - 1e-4) || 0;
  if (typeof value === 'string') last = { text: value, ms: whole };
  return whole;
}

export function readDuration(value: unknown, name: string, minMs = 1): number {
  const durationMs = readSigned(value, name);
  if (durationMs < minMs) refuse(name, `at least ${minMs} ms`, value);
  return durationMs;
}

/** A negative delay is due now. */
export function readDelay(value: unknown, name: string): number {
  return Math.max(0, readSigned(value, name));
}
