import { show } from './arguments.js';
import { addLocalDays, DAY_MS, nextCronMs } from './cron.js';
import { normalizeCron, readCronText } from './cron-text.js';
import { readTimeMs } from './due.js';
import { type Duration, readDuration } from './duration.js';
import { InvalidArgumentError } from './errors.js';
import { errorText } from './log.js';
import type { Body } from './payload.js';
import { isZone, readZone } from './time-zone.js';

/** When a series fires: give exactly one of `cron` and `every`. */
export type RepeatRule = (
  | {
      /** Fires by a cron expression of five fields, or six with seconds first. */
      cron: string;
      /** The zone of `cron`, such as `'Asia/Shanghai'`. Default `'UTC'`, not the machine's. */
      timeZone?: string;
      every?: undefined;
    }
  | {
      /** Fires at this interval, counted from `startAt`, or else from when the series was created. */
      every: Duration;
      /** Keeps whole days, such as `'2w'`, at one local time across summer time. Other intervals ignore it. */
      timeZone?: string;
      cron?: undefined;
    }
) & {
  /** The earliest time at which it fires, written like `at`. With `every`, it fires first then. */
  startAt?: Date | number | string;
  /** The latest time at which it fires. */
  endAt?: Date | number | string;
  /** Skips an occurrence that cannot start within this long of its time. Default: none is too late. */
  skipAfter?: Duration;
};

/** A stored series' rule. Passed to `repeat`, it is the same rule. */
export type SeriesRule = (
  | {
      /** The cron expression, which may be spelt another way than you wrote it. */
      cron: string;
      /** The zone that `cron` is read in. */
      timeZone: string;
      every?: undefined;
    }
  | {
      /** The interval, in milliseconds. */
      every: number;
      /** The zone whose local time it keeps. */
      timeZone?: string;
      cron?: undefined;
    }
) & {
  /** The earliest time at which it fires. */
  startAt?: Date;
  /** The latest time at which it fires. */
  endAt?: Date;
  /** How late an occurrence may start, in milliseconds. */
  skipAfter?: number;
};

interface Interval {
  everyMs: number;
  timeZone?: string;
}

/** A checked rule, in the one form that is stored and compared. */
export type Rule = ({ cron: string; timeZone: string } | Interval) & {
  startAtMs?: number;
  endAtMs?: number;
  skipAfterMs?: number;
};

export const RULE_KEYS = ['cron', 'every', 'timeZone', 'startAt', 'endAt', 'skipAfter'] as const;
/** Shorter than this, it is most likely seconds written as a bare number, and would skip at random. */
const MIN_SKIP_AFTER_MS = 100;
type GivenRule = { readonly [Key in (typeof RULE_KEYS)[number]]?: unknown };

function readInterval(every: unknown, timeZone: unknown): Interval {
  const everyMs = readDuration(every, 'every');
  // Where the zone has no effect, an ambiguous one does no harm.
  if (everyMs % DAY_MS !== 0 && isZone(timeZone)) return { everyMs };
  const zone = readZone(timeZone, 'timeZone');
  return zone === 'UTC' ? { everyMs } : { everyMs, timeZone: zone };
}

function readPace({ cron, every, timeZone = 'UTC' }: GivenRule): Rule {
  if ((cron === undefined) === (every === undefined)) {
    throw new InvalidArgumentError(
      "Give exactly one of `cron` and `every`, as in { every: '1h' }.",
    );
  }
  if (every !== undefined) return readInterval(every, timeZone);

  const zone = readZone(timeZone, 'timeZone');
  const text = readCronText(cron);
  try {
    const rule = { cron: normalizeCron(text), timeZone: zone };
    nextCronMs(rule, Date.now());
    return rule;
  } catch (cause) {
    throw new InvalidArgumentError(`\`cron\` ${show(cron)} is not valid: ${errorText(cause)}`, {
      cause,
    });
  }
}

export function readRule(options: GivenRule): Rule {
  const rule = readPace(options);
  if (options.startAt !== undefined)
    rule.startAtMs = readTimeMs(options.startAt, 'startAt', Date.now());
  if (options.endAt !== undefined) rule.endAtMs = readTimeMs(options.endAt, 'endAt', Date.now());
  if (options.skipAfter !== undefined)
    rule.skipAfterMs = readDuration(options.skipAfter, 'skipAfter', MIN_SKIP_AFTER_MS);
  if ((rule.endAtMs ?? Infinity) < (rule.startAtMs ?? 0)) {
    throw new InvalidArgumentError('`endAt` is before `startAt`, so the series would never fire.');
  }
  return rule;
}

/** The headers that make a message a series, declared at `nowMs`. */
export function seriesHeaders(rule: Rule, nowMs: number): Record<string, string> {
  const fromMs = ('everyMs' in rule ? rule.startAtMs : undefined) ?? Math.floor(nowMs);
  return { repeat: JSON.stringify(rule), repeatFrom: String(fromMs) };
}

export function isSeries(body: Body): boolean {
  return body.headers?.repeat !== undefined;
}

/** For a copy of one occurrence, which must not repeat. */
export function withoutSeries(headers: Body['headers']): Record<string, string> {
  const rest = { ...headers };
  delete rest.repeat;
  delete rest.repeatFrom;
  delete rest.repeatAfter;
  return rest;
}

/** Throws if the stored rule cannot be read. */
export const ruleOf = (headers: Body['headers']) => JSON.parse(headers?.repeat ?? '') as Rule;

/** `undefined` for a message that is no series, or whose rule is damaged. */
export function showRule(body: Body): SeriesRule | undefined {
  if (!isSeries(body)) return undefined;
  try {
    const rule = ruleOf(body.headers);
    return {
      ...('cron' in rule ? { cron: rule.cron, timeZone: rule.timeZone } : { every: rule.everyMs }),
      ...(rule.timeZone !== undefined && { timeZone: rule.timeZone }),
      ...(rule.startAtMs !== undefined && { startAt: new Date(rule.startAtMs) }),
      ...(rule.endAtMs !== undefined && { endAt: new Date(rule.endAtMs) }),
      ...(rule.skipAfterMs !== undefined && { skipAfter: rule.skipAfterMs }),
    };
  } catch {
    return undefined;
  }
}

/** Counted from a fixed time and not from the last run, so that lateness never adds up. */
function nextIntervalMs(fromMs: number, { everyMs, timeZone }: Interval, afterMs: number): number {
  const spanMs = (Math.floor((afterMs - fromMs) / everyMs) + 1) * everyMs;
  if (!(fromMs + spanMs > afterMs)) throw new Error('The rule has no interval.');
  if (timeZone === undefined) return fromMs + spanMs;
  // A change of the clocks can put the one before this after `afterMs`, or this one before it.
  for (let daysMs = spanMs - everyMs; ; daysMs += everyMs) {
    const nextMs = addLocalDays(fromMs, daysMs, timeZone);
    if (nextMs > afterMs) return nextMs;
  }
}

/** Whether a stored rule only gains a zone for its interval, or changes its `skipAfter`. Its series then keeps its pace. */
export function keepsPace(before: Body['headers'], after: Body['headers']): boolean {
  const [old, next] = [before, after].map((headers) =>
    headers?.repeat?.replace(/,"skipAfterMs":\d+/, ''),
  );
  return old === next || old === next?.replace(/(?<=^\{"everyMs":\d+),"timeZone":"[^"]*"/, '');
}

/** The rule's own time for an occurrence that was set before its interval had a zone. Else `-Infinity`. */
export function zonedTimeOf(headers: Body['headers'], occurrenceMs: number): number {
  const rule = ruleOf(headers);
  const fromMs = Number(headers?.repeatFrom);
  if (!('everyMs' in rule) || !rule.timeZone || (occurrenceMs - fromMs) % rule.everyMs !== 0)
    return -Infinity;
  return addLocalDays(fromMs, occurrenceMs - fromMs, rule.timeZone);
}

/** A series' first occurrence after `afterMs`, or `Infinity`. Throws if its rule cannot be read. */
export function nextOccurrenceMs(headers: Body['headers'], afterMs: number): number {
  const rule = ruleOf(headers);
  const { startAtMs = -Infinity, endAtMs = Infinity } = rule;
  if (afterMs >= endAtMs) return Infinity;
  const sinceMs = Math.max(afterMs, startAtMs - 1);
  const nextMs =
    'cron' in rule
      ? nextCronMs(rule, sinceMs)
      : nextIntervalMs(Number(headers?.repeatFrom), rule, sinceMs);
  return nextMs <= endAtMs ? nextMs : Infinity;
}
