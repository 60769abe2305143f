import type { TopicSettings } from '../store/declaration-store.js';
import { readBoolean, readCount, readOptions, refuse } from '../values/arguments.js';
import { type Duration, readDuration } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';
import { LIMIT_KEYS, type RateLimit, readLimits, readRateLimit } from '../values/limits.js';
import { readRule, type RepeatRule, type Rule, RULE_KEYS } from '../values/recurrence.js';
import { type History, readHistory, readKeepDead, type Retention } from '../values/retention.js';
import { readName } from '../values/topic.js';
import {
  type Backoff,
  DEFAULT_BACKOFF,
  readRetry,
  type RetryFunction,
  type RetryPolicy,
} from './retry-policy.js';

/** The handler options that the module's `handlerDefaults` can also set, for every handler. */
export interface HandlerDefaults {
  /** The most calls of the handler that run at once in each process. Default 10, or its pool's. */
  concurrency?: number;
  /**
   * Sets the pauses between attempts: a backoff, a list with one pause for each retry, a function
   * that chooses each, or `false` for a single attempt. Default: 20 attempts in about 50 minutes.
   * If the function throws, the default applies.
   */
  retry?: Backoff | readonly Duration[] | RetryFunction | false;
  /**
   * How long a dead process keeps its messages. Default `'15s'`. A process whose event loop is
   * blocked for two thirds of this can lose its messages, which then run again.
   */
  lease?: Duration;
  /**
   * How long an attempt may take before it fails and its signal is aborted. Default: no limit,
   * which `false` also means. A handler that ignores the signal keeps its slot until it ends.
   */
  timeout?: Duration | false;
  /** Runs the app's guards, interceptors and filters around the handler. Default `false`. */
  enhancers?: boolean;
  /**
   * Keeps dead letters for a time, or only the newest, or with `false` none. Default for ever, which
   * `{}` also means. It is stored with the topic, and removes the letters that are there already.
   */
  keepDead?: { for?: Duration; max?: number } | false;
  /**
   * Remembers each id's last ending, for `queue.wait` and `admin.history`. `max` is 100,000 ids by default.
   * `result` also keeps what the handler returns, and `payload` what it was given. Default `false`. Once no running process has it, recording stops, and what was recorded expires.
   *
   * @example
   * ```ts
   * history: { for: '7d', result: true }
   * ```
   */
  history?: { for: Duration; max?: number; result?: boolean; payload?: boolean } | false;
}

/** Limits on one group, across all processes and for `take` too. */
export interface GroupLimits {
  /** The most attempts that run at once. Default: no limit. */
  concurrency?: number;
  /** At most `max` starts in any window of `per`. Default: no limit. */
  rateLimit?: { max: number; per: Duration };
}

/** The limits that the topics of a pool share. Give either or both. */
export interface PoolOptions {
  /** The most handler calls that run at once in each process, over all its topics. */
  concurrency?: number;
  /** At most `max` starts in any window of `per`, over all its topics and all processes. */
  rateLimit?: { max: number; per: Duration };
}

/** The options of `@OnDelayed` and `queue.handle`. The module's `handlers` can override a decorator's. */
export interface HandlerOptions extends HandlerDefaults {
  /** Shares the limits of one of the module's `pools` with other topics. The handler's own apply as well. */
  pool?: string;
  /**
   * Limits each group of the topic. Messages with no group count as one group, so on a topic that has
   * none, these are global limits. They bind every process, while any that has them runs.
   *
   * @example
   * ```ts
   * perGroup: { concurrency: 2, rateLimit: { max: 100, per: '1m' } }
   * ```
   */
  perGroup?: GroupLimits & {
    /**
     * Runs a group's messages one at a time, and lets none pass a message that has started until that
     * has succeeded or is dead. Default `false`. A message that keeps failing holds up its group.
     */
    ordered?: boolean;
  };
  /**
   * Allows at most `max` starts in any window of `per`, across all processes. Default: no limit.
   * Retries count as starts, and `take` is not limited.
   */
  rateLimit?: { max: number; per: Duration };
  /**
   * Runs the handler on a schedule, by declaring a series at every boot. Its `id` is `'repeat'` by
   * default. The series ends within a minute once the handler runs, and no process declares it.
   */
  repeat?: RepeatRule & { id?: string; payload?: unknown };
}

/** The options of `@OnDelayedBatch`. Here `concurrency` counts calls, not messages. */
export interface BatchHandlerOptions extends Omit<HandlerOptions, 'repeat' | 'perGroup'> {
  /**
   * Limits each group, as for `@OnDelayed` but without `ordered`. Each message of a batch counts,
   * except in a digest.
   */
  perGroup?: GroupLimits;
  /**
   * Makes each call one group's messages. Once the first is due, the group's new messages come with
   * it, although they are not due yet. Default `false`. Messages with no group come singly.
   */
  digest?: boolean;
  /** The most messages in one call, up to 500. */
  maxSize: number;
}

export interface HandlerSettings {
  readonly concurrency: number;
  readonly retry: RetryPolicy;
  readonly leaseMs: number;
  readonly timeoutMs?: number;
  readonly enhancers: boolean;
  readonly rateLimit?: RateLimit;
  readonly pool?: string;
  /** Its `concurrency` is only a default, which gives way to its pool's. */
  readonly fillsPool?: boolean;
  readonly history?: History;
  readonly keepDead?: Retention;
  /** What is stored with the topic, if anything is. Only a handler has it. */
  readonly shared?: TopicSettings;
  /** This process has an `@OnDead` for the topic. */
  readonly onDead?: boolean;
  /** For an `@OnDead`: its app has no handler for the topic, so nothing else asks for notices. */
  readonly isApart?: boolean;
  readonly repeat?: { readonly rule: Rule; readonly id: unknown; readonly payload: unknown };
  /** Set for a batch handler. */
  readonly maxSize?: number;
}

const BUILT_IN: HandlerSettings = {
  concurrency: 10,
  retry: DEFAULT_BACKOFF,
  leaseMs: 15_000,
  enhancers: false,
};
/** Shorter than this, a lease is most likely seconds written as a bare number. */
const MIN_LEASE_MS = 100;
/** As many as one claim can take and stay short. */
const MAX_BATCH_SIZE = 500;

const DEFAULT_KEYS = [
  'concurrency',
  'retry',
  'lease',
  'timeout',
  'enhancers',
  'keepDead',
  'history',
] as const;
const KEYS = {
  defaults: DEFAULT_KEYS,
  single: [...DEFAULT_KEYS, 'pool', 'rateLimit', 'perGroup', 'repeat'],
  batch: [...DEFAULT_KEYS, 'pool', 'rateLimit', 'perGroup', 'maxSize', 'digest'],
} as const;

function readPerGroup(value: unknown, isBatch: boolean): TopicSettings['perGroup'] {
  const given = readOptions(value, 'perGroup', [...LIMIT_KEYS, 'ordered']);
  const limits = readLimits(given, 'perGroup.', 1);
  if (given.ordered === undefined || !readBoolean(given.ordered, 'perGroup.ordered')) {
    return Object.keys(limits).length > 0 ? limits : undefined;
  }
  if (isBatch) {
    throw new InvalidArgumentError(
      '`perGroup.ordered` runs one message at a time, so a batch handler cannot have it. Use @OnDelayed.',
    );
  }
  if ((limits.concurrency ?? 1) > 1) {
    refuse('perGroup.concurrency', '1 or left out, since `ordered` is set', given.concurrency);
  }
  return { ...limits, ordered: true };
}

function readShared(
  given: { perGroup?: unknown; digest?: unknown },
  { history, keepDead, maxSize }: HandlerSettings,
): TopicSettings | undefined {
  const perGroup = readPerGroup(given.perGroup, maxSize !== undefined);
  const digest = given.digest !== undefined && readBoolean(given.digest, 'digest');
  if (!(perGroup || digest || history || keepDead)) return undefined;
  return { perGroup, digest: digest || undefined, history, keepDead };
}

function readRepeat(value: unknown) {
  const options = readOptions(value, 'repeat', [...RULE_KEYS, 'id', 'payload']);
  return { rule: readRule(options), id: options.id ?? 'repeat', payload: options.payload };
}

/** `overrides` is the topic's entry in the module's `handlers`. */
export function readHandlerSettings(
  kind: keyof typeof KEYS,
  value: unknown,
  inherited = BUILT_IN,
  overrides?: unknown,
): HandlerSettings {
  const own = readOptions(value, kind === 'defaults' ? 'handlerDefaults' : 'options', KEYS[kind]);
  const above = readOptions(overrides, 'handlers', KEYS[kind]);
  // An unset environment variable leaves the decorator's option standing.
  const given: typeof own = Object.fromEntries(
    KEYS[kind].map((key) => [key, above[key] === undefined ? own[key] : above[key]]),
  );
  const { concurrency, retry, lease, timeout, enhancers, rateLimit, repeat, maxSize } = given;
  const settings = {
    ...inherited,
    ...(concurrency !== undefined && { concurrency: readCount(concurrency, 'concurrency') }),
    ...(retry !== undefined && { retry: readRetry(retry, inherited.retry) }),
    ...(lease !== undefined && { leaseMs: readDuration(lease, 'lease', MIN_LEASE_MS) }),
    ...(timeout !== undefined && {
      timeoutMs: timeout === false ? undefined : readDuration(timeout, 'timeout'),
    }),
    ...(enhancers !== undefined && { enhancers: readBoolean(enhancers, 'enhancers') }),
    ...(rateLimit !== undefined && { rateLimit: readRateLimit(rateLimit, 'rateLimit') }),
    ...(given.pool !== undefined && {
      pool: readName(given.pool, 'pool'),
      fillsPool: concurrency === undefined,
    }),
    ...(given.history !== undefined && { history: readHistory(given.history) }),
    ...(given.keepDead !== undefined && { keepDead: readKeepDead(given.keepDead) }),
    ...(repeat !== undefined && { repeat: readRepeat(repeat) }),
    ...(kind === 'batch' && { maxSize: readCount(maxSize, 'maxSize', { max: MAX_BATCH_SIZE }) }),
  };
  return kind === 'defaults' ? settings : { ...settings, shared: readShared(given, settings) };
}
