// The parser only ever sees wall-clock times, as if they were UTC, and the zone is applied here.
// Given the zone, it fires twice or not at all when started inside a change of the clocks, and
// throws on a change of half an hour, which would end a series.
import { CronExpressionParser } from 'cron-parser';
import { IANAZone } from 'luxon';
import { withPlainDays } from './cron-text.js';

export const DAY_MS = 86_400_000;
/** Longer than any daylight-saving shift. */
const REACH_MS = 3 * 3_600_000;
const HOURS_IN_A_DAY = 24;

type OffsetAt = (epochMs: number) => number;

/** A repeated wall time means its first pass. A skipped one is as late as the clocks jumped. */
function instantOf(wallMs: number, offsetAt: OffsetAt): number {
  const unchangedMs = wallMs - offsetAt(wallMs - DAY_MS);
  const offsetMs = offsetAt(unchangedMs);
  return offsetAt(wallMs - offsetMs) === offsetMs ? wallMs - offsetMs : unchangedMs;
}

/** The first millisecond of the new offset, given times on both sides of the change. */
function findChangeMs(beforeMs: number, afterMs: number, offsetAt: OffsetAt): number {
  const oldMs = offsetAt(beforeMs);
  while (afterMs - beforeMs > 1) {
    const middleMs = Math.floor((beforeMs + afterMs) / 2);
    if (offsetAt(middleMs) === oldMs) beforeMs = middleMs;
    else afterMs = middleMs;
  }
  return afterMs;
}

function offsetsIn(timeZone: string): OffsetAt {
  const zone = IANAZone.create(timeZone);
  if (!zone.isValid) throw new Error('This process does not know the time zone of the series.');
  return (epochMs) => Math.round(zone.offset(epochMs) * 60_000);
}

/** The time that is some whole days from `fromMs` on the zone's clocks. */
export function addLocalDays(fromMs: number, daysMs: number, timeZone: string): number {
  const offsetAt = offsetsIn(timeZone);
  return daysMs === 0 ? fromMs : instantOf(fromMs + offsetAt(fromMs) + daysMs, offsetAt);
}

/** The first match after `afterMs`. Only a rule that names every hour fires in both passes of one. */
export function nextCronMs(rule: { cron: string; timeZone: string }, afterMs: number): number {
  const offsetAt = offsetsIn(rule.timeZone);
  // A stored rule may not have been rewritten.
  const cron = withPlainDays(rule.cron);
  const from = (wallMs: number) =>
    CronExpressionParser.parse(cron, { currentDate: new Date(wallMs), tz: 'UTC' });

  const oldMs = offsetAt(afterMs - REACH_MS);
  const newMs = offsetAt(afterMs + REACH_MS);
  const byOldClocks = from(afterMs + oldMs);
  const oldWallMs = byOldClocks.next().getTime();
  if (oldMs === newMs) return instantOf(oldWallMs, offsetAt);

  // The clocks change around now, so the next match is the earlier of one on each side.
  const changeMs = findChangeMs(afterMs - REACH_MS, afterMs + REACH_MS, offsetAt);
  const oldEndMs = changeMs + Math.max(0, newMs - oldMs);
  const isHourly = byOldClocks.fields.hour.values.length === HOURS_IN_A_DAY;
  const newStartMs = changeMs + (isHourly ? 0 : Math.max(0, oldMs - newMs));
  const byNewClocks = from(Math.max(afterMs, newStartMs - 1) + newMs);
  const newWallMs = byNewClocks.next().getTime();
  const isNear = newWallMs - newMs < changeMs + REACH_MS;
  return Math.min(
    oldWallMs - oldMs < oldEndMs ? oldWallMs - oldMs : Infinity,
    isNear ? newWallMs - newMs : instantOf(newWallMs, offsetAt),
  );
}
