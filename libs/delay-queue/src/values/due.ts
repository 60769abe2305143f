import { isDate } from 'node:util/types';
import { DateTime } from 'luxon';
import { refuse } from './arguments.js';
import type { Clock } from '../timers/clock.js';
import { MAX_DURATION_MS, readDelay } from './duration.js';
import { InvalidArgumentError } from './errors.js';
import { readZone } from './time-zone.js';

/** When a message is due: `ms` after the store's now, or at `ms` since the epoch. */
export interface Due {
  readonly kind: 'delay' | 'at';
  readonly ms: number;
}

/** As milliseconds this is 1973; as seconds, the year 5138. */
const SMALLEST_EPOCH_MS = 1e11;

const TIMESTAMP_REACH_MS = 366 * 24 * 3_600_000;

/** A time, and perhaps a zone in brackets, as Temporal and Java write it (RFC 9557). */
function parseIso(text: string, option: string): number {
  const [, iso = text.trim(), name] = /^([^[]*)\[([^\]]*)\]$/.exec(text.trim()) ?? [];
  const zone = name === undefined ? 'system' : readZone(name, option);
  // Apart from the zone, since the library would let that overrule the offset.
  const time = DateTime.fromISO(iso.replace(/(?<=^[\d-]{10}) /, 'T'), { setZone: true, zone });
  // It also reads a time with no date, as today's.
  if (!time.isValid || !/^\d{4}-?[\dW]{2}/.test(iso)) {
    refuse(option, "ISO 8601 text such as '2030-01-31T09:00:00+08:00'", text);
  }
  if (time.zone.type === 'system') {
    refuse(option, "written with an offset, such as 'Z' or '+08:00' (it has no offset)", text);
  }
  // 'Z' and '-00:00' give an instant, and claim nothing of local time.
  if (name && !/(Z|-00:?00)$/i.test(iso) && time.setZone(zone).offset !== time.offset) {
    refuse(
      option,
      'written with the offset that its zone has at that time, or with only one',
      text,
    );
  }
  return time.toMillis();
}

function readEpochMs(value: unknown, option: string): number {
  if (isDate(value)) {
    if (Number.isNaN(value.getTime()))
      throw new InvalidArgumentError(`\`${option}\` is an invalid Date.`);
    return value.getTime();
  }
  if (typeof value === 'string' && !/^\s*\d{9,}\s*$/.test(value)) return parseIso(value, option);
  const epochMs = typeof value === 'string' ? Number(value) : value;
  if (typeof epochMs !== 'number' || !Number.isFinite(epochMs)) {
    refuse(option, 'a Date, epoch milliseconds or ISO 8601 text', value);
  }
  if (epochMs < SMALLEST_EPOCH_MS) {
    throw new InvalidArgumentError(
      `\`${option}\` is ${epochMs}, which looks like epoch seconds. Multiply it by 1000${option === 'at' ? ', or use `delay`' : ''}.`,
    );
  }
  return Math.ceil(epochMs);
}

/** A point in time, as epoch milliseconds. One before 1970 counts as its start. */
export function readTimeMs(value: unknown, option: string, nowMs: number): number {
  const ms = readEpochMs(value, option);
  if (ms > nowMs + MAX_DURATION_MS) refuse(option, 'at most 100 years from now', ms);
  return Math.max(0, ms);
}

/** Taken as a delay, `Date.now() + 1000` would hide its message for more than fifty years. */
export function isTimestamp(delay: unknown, clock: Pick<Clock, 'epochMs'>): boolean {
  if (typeof delay === 'object') return isDate(delay);
  // Of text, only the number: '57y' is as long, and is meant.
  const ms = typeof delay === 'string' && delay.length > 11 ? parseFloat(delay) : delay;
  if (typeof ms !== 'number') return false;
  return ms > SMALLEST_EPOCH_MS && Math.abs(ms - clock.epochMs()) < TIMESTAMP_REACH_MS;
}

export function readDue({ delay, at }: { delay?: unknown; at?: unknown }, clock: Clock): Due {
  if ((delay === undefined) === (at === undefined)) {
    throw new InvalidArgumentError("Give exactly one of `delay` and `at`, as in { delay: '30m' }.");
  }
  if (isTimestamp(delay, clock)) {
    throw new InvalidArgumentError(
      '`delay` looks like a point in time, not a duration. Pass it as `at`.',
    );
  }
  if (delay !== undefined) return { kind: 'delay', ms: readDelay(delay, 'delay') };
  return { kind: 'at', ms: readTimeMs(at, 'at', clock.epochMs()) };
}
