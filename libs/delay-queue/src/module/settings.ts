import { readHandlerSettings } from '../handlers/handler-options.js';
import type { ContextOptions } from '../reporting/context-link.js';
import type { CredentialsProvider } from '../store/redis/connection/credentials.js';
import { readTemplate } from '../store/redis/connection/redis-source.js';
import {
  kindOf,
  locate,
  readBoolean,
  readChoice,
  readCount,
  readOptions,
  refuse,
} from '../values/arguments.js';
import { readDuration } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';
import { LIMIT_KEYS, type Limits, readLimits } from '../values/limits.js';
import type { Serializer } from '../values/payload.js';
import { readName, readTopic } from '../values/topic.js';

const KEYS = [
  'redis',
  'credentials',
  'store',
  'prefix',
  'consume',
  'handlerDefaults',
  'handlers',
  'pools',
  'context',
  'commandTimeout',
  'waitForReplicas',
  'allowEviction',
  'heartbeat',
  'recheck',
  'shutdownTimeout',
  'startWithoutRedis',
  'maxPayloadBytes',
  'serializer',
  'duplicates',
] as const;
const STORES = ['redis', 'memory'] as const;
/** Shorter than this, a period is most likely seconds written as a bare number. */
export const MIN_PERIOD_MS = 50;
/** Redis's own limit for a value is 512 MB. */
const MAX_PAYLOAD_BYTES = 500_000_000;
/** The longest that `setInterval` takes, and the most that a `Map` holds. */
const MAX_INTERVAL_MS = 2 ** 31 - 1;
const MAX_ENTRIES = 16_000_000;

type Given = { readonly [Key in (typeof KEYS)[number]]?: unknown };

const isBlank = (redis: unknown) => redis == null || (typeof redis === 'string' && !redis.trim());

function readStore(given: Given): 'redis' | 'memory' {
  if (given.store !== undefined) return readChoice(given.store, 'store', STORES);
  if (!isBlank(given.redis)) return 'redis';
  if ('redis' in given) {
    throw new InvalidArgumentError(
      "`redis` is empty. Is its environment variable set? To run without Redis, pass store: 'memory'.",
    );
  }
  if (process.env.NODE_ENV === 'production') {
    throw new InvalidArgumentError(
      "Under NODE_ENV=production, pass `redis`; or `store: 'memory'`, which loses messages at a restart.",
    );
  }
  return 'memory';
}

/** `undefined` for every topic. */
function readConsume(value: unknown): ReadonlySet<string> | undefined {
  if (typeof value === 'boolean') return value ? undefined : new Set();
  if (!Array.isArray(value)) refuse('consume', 'true, false or a list of topics', value);
  try {
    return new Set(value.map((topic) => readTopic(topic).name));
  } catch (error) {
    throw locate(error, '`consume`');
  }
}

/** Each entry is checked with the decorator that it overrides. */
function readHandlers(value: unknown = {}): ReadonlyMap<string, unknown> {
  if (kindOf(value) !== 'Object') {
    refuse('handlers', "a plain object, as in { 'order.expire': { concurrency: 20 } }", value);
  }
  const entries = Object.entries(value as object);
  return new Map(
    entries.map(([name, options]) => [readName(name, 'each key of handlers'), options]),
  );
}

function readPools(value: unknown = {}): ReadonlyMap<string, Limits> {
  if (kindOf(value) !== 'Object') {
    refuse('pools', 'a plain object, as in { db: { concurrency: 10 } }', value);
  }
  const pools = Object.entries(value as object).map(([key, options]) => {
    const path = `pools.${readName(key, 'each key of pools')}`;
    const limits = readLimits(readOptions(options, path, LIMIT_KEYS), `${path}.`, 1);
    if (Object.keys(limits).length > 0) return [key, limits] as const;
    throw new InvalidArgumentError(
      `\`${path}\` limits nothing. Give it \`concurrency\`, \`rateLimit\` or both.`,
    );
  });
  return new Map(pools);
}

function readContext(value: unknown): ContextOptions | undefined {
  if (value === undefined) return undefined;
  if (typeof value !== 'object' || value === null) refuse('context', '{ capture, run }', value);
  const given = value as Record<string, unknown>;
  for (const key of ['capture', 'run']) {
    if (typeof given[key] !== 'function') refuse(`context.${key}`, 'a function', given[key]);
  }
  return value as ContextOptions;
}

function readPeriod(value: unknown, name: string, minMs = MIN_PERIOD_MS): number {
  return value === false ? Infinity : readDuration(value, name, minMs);
}

function readSerializer(value: unknown): Serializer | undefined {
  const given = value as Partial<Serializer> | null | undefined;
  if (given === undefined) return undefined;
  if (typeof given?.serialize !== 'function' || typeof given.deserialize !== 'function') {
    refuse('serializer', 'an object with the functions serialize and deserialize', value);
  }
  return given as Serializer;
}

function readCredentials(value: unknown): CredentialsProvider | undefined {
  if (value === undefined || typeof value === 'function') return value as CredentialsProvider;
  // Not `refuse`, which would quote a password.
  throw new InvalidArgumentError(
    '`credentials` must be a function that returns { username, password }. Put a fixed password in `redis`.',
  );
}

function readDuplicates(value: unknown) {
  const given = readOptions(value, 'duplicates', ['ttl', 'clearPeriod', 'maxEntries', 'store']);
  const { ttl = '20s', clearPeriod = '5s', maxEntries = 1_000_000, store } = given;
  const ttlMs = readDuration(ttl, 'duplicates.ttl');
  return {
    ttlMs,
    givenTtlMs: given.ttl === undefined ? undefined : ttlMs,
    clearPeriodMs: Math.min(readDuration(clearPeriod, 'duplicates.clearPeriod'), MAX_INTERVAL_MS),
    maxEntries: readCount(maxEntries, 'duplicates.maxEntries', { max: MAX_ENTRIES }),
    store: store === undefined ? undefined : readChoice(store, 'duplicates.store', STORES),
  };
}

/** Checks every option. Under test, both stores are memory whatever the options say. */
export function readSettings(options: unknown, isUnderTest: boolean) {
  if (options === undefined && !isUnderTest) {
    throw new InvalidArgumentError(
      'The factory given to forRootAsync returned nothing. Return the options, such as { redis }.',
    );
  }
  const given: Given = readOptions(options, 'DelayQueueModule options', KEYS);
  const { prefix = 'dq', consume = true, commandTimeout = '5s', heartbeat = '30s' } = given;
  const { recheck = '10m', startWithoutRedis = false, maxPayloadBytes = 1024 * 1024 } = given;
  // A test that leaves a handler hanging must still close within its runner's 5 s.
  const { shutdownTimeout = isUnderTest ? '2s' : '8s' } = given;
  const { waitForReplicas, allowEviction = false } = given;

  const duplicates = readDuplicates(given.duplicates);
  const store = isUnderTest ? 'memory' : readStore(given);
  const duplicateStore = isUnderTest ? 'memory' : (duplicates.store ?? store);
  const needsRedis = store === 'redis' || duplicateStore === 'redis';
  return {
    store,
    isMemoryByDefault: !isUnderTest && store === 'memory' && given.store === undefined,
    template: needsRedis ? readTemplate(given.redis) : undefined,
    credentials: readCredentials(given.credentials),
    prefix: readName(prefix, 'prefix'),
    consume: readConsume(consume),
    handlerDefaults: readHandlerSettings('defaults', given.handlerDefaults),
    handlers: readHandlers(given.handlers),
    pools: readPools(given.pools),
    context: readContext(given.context),
    commandTimeoutMs: readDuration(commandTimeout, 'commandTimeout', MIN_PERIOD_MS),
    waitForReplicas:
      waitForReplicas == null
        ? ('if-any' as const)
        : readCount(waitForReplicas, 'waitForReplicas', { min: 0 }),
    allowEviction: readBoolean(allowEviction, 'allowEviction'),
    heartbeatMs: readPeriod(heartbeat, 'heartbeat'),
    recheckMs: readPeriod(recheck, 'recheck'),
    shutdownTimeoutMs: readPeriod(shutdownTimeout, 'shutdownTimeout', 0),
    startWithoutRedis: readBoolean(startWithoutRedis, 'startWithoutRedis'),
    maxPayloadBytes: readCount(maxPayloadBytes, 'maxPayloadBytes', { max: MAX_PAYLOAD_BYTES }),
    serializer: readSerializer(given.serializer),
    duplicates: { ...duplicates, store: duplicateStore },
  };
}

export type Settings = ReturnType<typeof readSettings>;
