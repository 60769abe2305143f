import { DEFAULT_SERIES_ID, type TopicSettings } from '../store/queue-store.js';
import { backoffMs } from '../timers/backoff.js';
import { readBoolean, readCount, readOptions, refuse } from '../values/arguments.js';
import { type Duration, readDuration } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';
import { LIMIT_KEYS, type RateLimit, readLimits, readRateLimit } from '../values/limits.js';
import { readRule, type RepeatRule, type Rule, RULE_KEYS } from '../values/recurrence.js';

/** Pauses that double, less up to a quarter for jitter. */
export interface Backoff {
  /** Counting the first. Default 20. */
  attempts?: number;
  /** The pause after the first failure. Default `'1s'`. */
  delay?: Duration;
  /** Default `'5m'`, or `delay` if that is longer. */
  maxDelay?: Duration;
}

export interface HandlerDefaults {
  /** Handler calls at once in this process. Default 10. */
  concurrency?: number;
  /** A backoff, a ladder with one pause for each retry, or `false` for a single attempt. */
  retry?: Backoff | readonly Duration[] | false;
  /**
   * How long a dead process keeps its messages. Default `'15s'`. A process whose event loop is
   * blocked for two thirds of this can lose its messages, which then run again.
   */
  lease?: Duration;
  /** Aborts the signal and fails the attempt. Default none, which `false` also means. */
  timeout?: Duration | false;
  /** Runs the app's guards, interceptors and filters around the handler. Default `false`. */
  enhancers?: boolean;
}

/** Limits on one group, across all processes and for `take` too. */
export interface GroupLimits {
  /** The most attempts that run at once. Default: no limit. */
  concurrency?: number;
  /** At most `max` starts in any window of `per`. Default: no limit. */
  rateLimit?: { max: number; per: Duration };
}

export interface HandlerOptions extends HandlerDefaults {
  /**
   * Limits each group of the topic. Messages with no group count as one group, so on a topic that has
   * none, these are global limits. They are stored with the topic, and leaving them out clears them.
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
  /** At most `max` starts in any window of `per`, across all processes. */
  rateLimit?: { max: number; per: Duration };
  /** Declares a series at every boot, and keeps it declared. Its id is `'repeat'` unless you give one. */
  repeat?: RepeatRule & { id?: string; payload?: unknown };
}

export interface BatchHandlerOptions extends Omit<HandlerOptions, 'repeat' | 'perGroup'> {
  /** As for a single handler, without `ordered`. Each message counts, except in a digest. */
  perGroup?: GroupLimits;
  /**
   * Makes each call one group's messages. Once the first is due, the group's new messages come with
   * it, although they are not due yet. Default `false`. Messages with no group come singly.
   */
  digest?: boolean;
  /** The most messages in one call, up to 500. */
  maxSize: number;
}

export type RetryPolicy =
  | { readonly attempts: number; readonly delayMs: number; readonly maxDelayMs?: number }
  | { readonly ladderMs: readonly number[] };

export interface HandlerSettings {
  readonly concurrency: number;
  readonly retry: RetryPolicy;
  readonly leaseMs: number;
  readonly timeoutMs?: number;
  readonly enhancers: boolean;
  readonly rateLimit?: RateLimit;
  /** What is stored with the topic, if anything is. */
  readonly shared?: TopicSettings;
  readonly repeat?: { readonly rule: Rule; readonly id: unknown; readonly payload: unknown };
  /** Set for a batch handler. */
  readonly maxSize?: number;
}

const DEFAULT_BACKOFF = { attempts: 20, delayMs: 1000 };
const DEFAULT_MAX_DELAY_MS = 300_000;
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

const DEFAULT_KEYS = ['concurrency', 'retry', 'lease', 'timeout', 'enhancers'] as const;
const KEYS = {
  defaults: DEFAULT_KEYS,
  single: [...DEFAULT_KEYS, 'rateLimit', 'perGroup', 'repeat'],
  batch: [...DEFAULT_KEYS, 'rateLimit', 'perGroup', 'maxSize', 'digest'],
} as const;

function readRetry(value: unknown, inherited: RetryPolicy): RetryPolicy {
  if (value === false) return { ladderMs: [] };
  if (Array.isArray(value)) {
    return { ladderMs: Array.from(value, (step, at) => readDuration(step, `retry[${at}]`, 0)) };
  }
  if (typeof value !== 'object')
    refuse('retry', '{ attempts, delay, maxDelay }, a list of pauses or false', value);
  const { attempts, delay, maxDelay } = readOptions(value, 'retry', [
    'attempts',
    'delay',
    'maxDelay',
  ]);
  return {
    ...('attempts' in inherited ? inherited : DEFAULT_BACKOFF),
    ...(attempts !== undefined && {
      attempts: attempts === Infinity ? attempts : readCount(attempts, 'retry.attempts'),
    }),
    ...(delay !== undefined && { delayMs: readDuration(delay, 'retry.delay', 0) }),
    ...(maxDelay !== undefined && { maxDelayMs: readDuration(maxDelay, 'retry.maxDelay', 0) }),
  };
}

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

function readShared(given: { perGroup?: unknown; digest?: unknown }, isBatch: boolean) {
  const perGroup = readPerGroup(given.perGroup, isBatch);
  const digest = given.digest !== undefined && readBoolean(given.digest, 'digest');
  return perGroup || digest
    ? { ...(perGroup && { perGroup }), ...(digest && { digest }) }
    : undefined;
}

function readRepeat(value: unknown) {
  const options = readOptions(value, 'repeat', [...RULE_KEYS, 'id', 'payload']);
  return { rule: readRule(options), id: options.id ?? DEFAULT_SERIES_ID, payload: options.payload };
}

export function readHandlerSettings(
  kind: keyof typeof KEYS,
  value: unknown,
  inherited = BUILT_IN,
): HandlerSettings {
  const given = readOptions(value, kind === 'defaults' ? 'handlerDefaults' : 'options', KEYS[kind]);
  const { concurrency, retry, lease, timeout, enhancers, rateLimit, repeat, maxSize } = given;
  return {
    ...inherited,
    ...(concurrency !== undefined && { concurrency: readCount(concurrency, 'concurrency') }),
    ...(retry !== undefined && { retry: readRetry(retry, inherited.retry) }),
    ...(lease !== undefined && { leaseMs: readDuration(lease, 'lease', MIN_LEASE_MS) }),
    ...(timeout !== undefined && {
      timeoutMs: timeout === false ? undefined : readDuration(timeout, 'timeout'),
    }),
    ...(enhancers !== undefined && { enhancers: readBoolean(enhancers, 'enhancers') }),
    ...(rateLimit !== undefined && { rateLimit: readRateLimit(rateLimit, 'rateLimit') }),
    shared: readShared(given, kind === 'batch'),
    ...(repeat !== undefined && { repeat: readRepeat(repeat) }),
    ...(kind === 'batch' && { maxSize: readCount(maxSize, 'maxSize', { max: MAX_BATCH_SIZE }) }),
  };
}

/** The pause after a failed attempt, or `undefined` if it was the last. */
export function retryDelayMs(policy: RetryPolicy, attempt: number): number | undefined {
  if ('ladderMs' in policy) return policy.ladderMs[attempt - 1];
  if (attempt >= policy.attempts) return undefined;
  const { delayMs, maxDelayMs = Math.max(delayMs, DEFAULT_MAX_DELAY_MS) } = policy;
  return backoffMs(attempt, delayMs, maxDelayMs);
}
