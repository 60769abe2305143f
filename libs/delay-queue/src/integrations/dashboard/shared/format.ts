import { inspect } from 'node:util';
import { DateTime, Duration } from 'luxon';
import type { MessageInfo, StoredLimits } from '../../../index.js';

const MAX_PAYLOAD_CHARS = 20_000;
const MAX_PREVIEW_CHARS = 120;

export const number = (value: number) => value.toLocaleString('en-US');

export const amount = (count: number, noun: string, plural = `${noun}s`) =>
  `${number(count)} ${count === 1 ? noun : plural}`;

/** Such as '3 h 5 min', in at most so many units. */
export function span(ms: number, units = 2): string {
  const { days, hours, minutes, seconds, milliseconds } = Duration.fromMillis(ms).shiftTo(
    ...(['days', 'hours', 'minutes', 'seconds', 'milliseconds'] as const),
  );
  const parts = Object.entries({ d: days, h: hours, min: minutes, s: seconds, ms: milliseconds });
  const first = parts.findIndex(([, count]) => count > 0);
  const shown = parts.slice(first, first + units).filter(([, count]) => count > 0);
  return shown.map(([unit, count]) => `${number(count)} ${unit}`).join(' ') || '0 s';
}

/** In whole seconds, for a span that changes while it is read. */
export const age = (ms: number) => (ms < 1000 ? 'under 1 s' : span(ms - (ms % 1000)));

export function fromNow(at: Date, now: Date): string {
  const ms = at.getTime() - now.getTime();
  return ms > 0 ? `in ${age(ms)}` : `${age(-ms)} ago`;
}

/** Such as '2030-01-31 09:00:00 UTC+8'. */
export function clockTime(at: Date, zone: string): string {
  const time = DateTime.fromJSDate(at, { zone }).setLocale('en-US');
  return time.toFormat(`yyyy-MM-dd HH:mm:ss 'UTC'${time.offset === 0 ? '' : 'Z'}`);
}

export function ruleText(rule: NonNullable<MessageInfo['repeat']>): string {
  const { cron, timeZone, every, skipAfter } = rule;
  const pace = every === undefined ? `cron “${cron}”` : `every ${span(every, 5)}`;
  const zoned = timeZone ? `${pace} in ${timeZone}` : pace;
  return skipAfter ? `${zoned}, skipped after ${span(skipAfter, 5)}` : zoned;
}

export const rateText = ({ max, per }: NonNullable<StoredLimits['rateLimit']>) =>
  `${number(max)} per ${span(per, 5)}`;

/** An id, a topic or a group. It is quoted if it has characters that would not be seen. */
export function visible(name: string): string {
  const unseen = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
  if (name === name.trim() && name.search(unseen) < 0) return name;
  return JSON.stringify(name).replace(
    unseen,
    (char) => `\\u{${char.codePointAt(0)!.toString(16)}}`,
  );
}

function shortened(text: string, most: number, ending: string): string {
  return text.length > most ? text.slice(0, most).toWellFormed() + ending : text;
}

/** As Node prints it, so that what JSON cannot hold is shown too. */
export function payloadText(payload: unknown): string {
  const text = inspect(payload, {
    depth: 12,
    maxArrayLength: 500,
    maxStringLength: MAX_PAYLOAD_CHARS,
  });
  return shortened(text, MAX_PAYLOAD_CHARS, '\n… The rest is not shown.');
}

export function payloadPreview(payload: unknown): string {
  const text = inspect(payload, { breakLength: Infinity, compact: true });
  return shortened(text, MAX_PREVIEW_CHARS, '…');
}
