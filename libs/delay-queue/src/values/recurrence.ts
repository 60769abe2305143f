import { show } from './arguments.js';
import { nextCronMs } from './cron.js';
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
      /** Has no effect with `every`. For the same local time each day, use `cron`. */
      timeZone?: string;
      cron?: undefined;
    }
) & {
  /** The earliest time at which it fires, written like `at`. With `every`, it fires first then. */
  startAt?: Date | number | string;
  /** The latest time at which it fires. */
  endAt?: Date | number | string;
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
      cron?: undefined;
      timeZone?: undefined;
    }
) & {
  /** The earliest time at which it fires. */
  startAt?: Date;
  /** The latest time at which it fires. */
  endAt?: Date;
};

/** A checked rule, in the one form that is stored and compared. */
export type Rule = ({ cron: string; timeZone: string } | { everyMs: number }) & {
  startAtMs?: number;
  endAtMs?: number;
};

export const RULE_KEYS = ['cron', 'every', 'timeZone', 'startAt', 'endAt'] as const;
type GivenRule = { readonly [Key in (typeof RULE_KEYS)[number]]?: unknown };

function readPace({ cron, every, timeZone = 'UTC' }: GivenRule): Rule {
  if ((cron === undefined) === (every === undefined)) {
    throw new InvalidArgumentError(
      "Give exactly one of `cron` and `every`, as in { every: '1h' }.",
    );
  }
  // With `every` the zone has no effect, so an ambiguous one does no harm.
  const zone = every !== undefined && isZone(timeZone) ? timeZone : readZone(timeZone, 'timeZone');
  if (every !== undefined) return { everyMs: readDuration(every, 'every') };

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
      ...(rule.startAtMs !== undefined && { startAt: new Date(rule.startAtMs) }),
      ...(rule.endAtMs !== undefined && { endAt: new Date(rule.endAtMs) }),
    };
  } catch {
    return undefined;
  }
}

/** Counted from a fixed time and not from the last run, so that lateness never adds up. */
function nextIntervalMs(fromMs: number, everyMs: number, afterMs: number): number {
  const nextMs = fromMs + (Math.floor((afterMs - fromMs) / everyMs) + 1) * everyMs;
  if (!(nextMs > afterMs)) throw new Error('The rule has no interval.');
  return nextMs;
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
      : nextIntervalMs(Number(headers?.repeatFrom), rule.everyMs, sinceMs);
  return nextMs <= endAtMs ? nextMs : Infinity;
}
