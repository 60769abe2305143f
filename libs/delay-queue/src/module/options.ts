import type {
  InjectionToken,
  ModuleMetadata,
  OptionalFactoryDependency,
  Type,
} from '@nestjs/common';
import type {
  BatchHandlerOptions,
  HandlerDefaults,
  HandlerOptions,
  PoolOptions,
} from '../handlers/handler-options.js';
import type { ContextOptions } from '../reporting/context-link.js';
import type { CredentialsProvider } from '../store/redis/connection/credentials.js';
import type { RedisSource } from '../store/redis/connection/redis-source.js';
import type { Duration } from '../values/duration.js';
import type { Serializer } from '../values/payload.js';
import type { TopicRef } from '../values/topic.js';

/** The options of `DelayQueueModule`. One that is unknown or wrong fails the boot. */
export interface DelayQueueOptions {
  /**
   * Where Redis is: a URL, ioredis options, or a `Redis` or `Cluster` client, of which only the
   * settings are used. Given but empty, with no `store`, it fails the boot, so that an unset
   * variable cannot lose messages.
   */
  redis?: RedisSource;
  /**
   * Supplies a password that rotates, such as an IAM or Entra token. Default: the one in `redis`.
   * It is called for each new connection, and again before `expiresAt`, so let it cache its token.
   *
   * @example
   * ```ts
   * credentials: async () => ({ username: 'app', password: await signer.token() })
   * ```
   */
  credentials?: CredentialsProvider;
  /**
   * Where messages are kept. Default `'redis'` if `redis` is given, else `'memory'`, which keeps
   * nothing across a restart. Under `NODE_ENV=production`, memory must be asked for.
   */
  store?: 'redis' | 'memory';
  /** Starts every key and channel. Default `'dq'`. Changing it hides what is stored. */
  prefix?: string;
  /** Which handlers this process runs: all (the default), none, or those of some topics. */
  consume?: boolean | readonly TopicRef[];
  /** Defaults for every `@OnDelayed`, `handle` and `take`. */
  handlerDefaults?: HandlerDefaults;
  /**
   * Names limits that several topics share, such as a database's connections or a vendor's rate. A handler
   * joins one with its `pool` option.
   *
   * @example
   * ```ts
   * pools: { db: { concurrency: 10 }, vendor: { rateLimit: { max: 5, per: '1s' } } }
   * ```
   */
  pools?: Readonly<Record<string, PoolOptions>>;
  /**
   * Overrides a topic's decorator, option by option, so that options can come from injected config.
   * One that is `undefined` overrides nothing. A topic that has no handler fails the boot.
   *
   * @example
   * ```ts
   * handlers: { 'mail.send': { concurrency: config.get('MAIL_CONCURRENCY') } }
   * ```
   */
  handlers?: Readonly<Record<string, HandlerOptions | Partial<BatchHandlerOptions> | undefined>>;
  /**
   * Carries text fields from the caller of `schedule` to the handler, its log lines and its events.
   *
   * @example
   * ```ts
   * context: { capture: () => storage.getStore(), run: (fields, next) => storage.run(fields, next) }
   * ```
   */
  context?: ContextOptions;
  /**
   * How long Redis may stay silent, or refuse a call, before the call rejects. Default `'5s'`. Too
   * short, and a busy Redis fails calls.
   */
  commandTimeout?: Duration;
  /**
   * How many replicas must have a queue or admin write before it resolves, so that a failover does not
   * lose it. With fewer replicas, each write lands, and rejects with `outcome: 'unknown'`. Default:
   * one if the master has any, and none once that has been silent for 2 s.
   */
  waitForReplicas?: number;
  /**
   * Boots on a Redis with `maxmemory` and an `allkeys-*` policy, which deletes messages when it is
   * full. Default `false`: the boot fails.
   */
  allowEviction?: boolean;
  /** How often idle connections are checked. Default `'30s'`. With `false`, a dead one can go unseen. */
  heartbeat?: Duration | false;
  /** The longest that a topic sleeps, in case a wake-up was lost. Default `'10m'`. */
  recheck?: Duration | false;
  /**
   * The longest that the module delays `close()`. Default `'8s'`, which fits Docker's 10 s grace.
   * `false` waits for running handlers, however long they take.
   */
  shutdownTimeout?: Duration | false;
  /** Boots without Redis, and recovers when it comes. Default `false`: the boot fails. */
  startWithoutRedis?: boolean;
  /** The most that a serialized payload may take. Default 1 MiB. Large ones hold Redis up for longer. */
  maxPayloadBytes?: number;
  /**
   * Turns payloads into bytes and back. Default: MessagePack. Every process that shares a topic
   * needs the same one.
   */
  serializer?: Serializer;
  /** Sets up the records of `DuplicateCheckerService` and `@Deduplicate`. */
  duplicates?: {
    /** How long an id is remembered. Default `'20s'`, or `'24h'` on a route with its own `key`. */
    ttl?: Duration;
    /** How often the memory store frees expired entries. Default `'5s'`. Expiry is exact anyway. */
    clearPeriod?: Duration;
    /** The most ids in the memory store. Default 1,000,000. Past it, the soonest to expire go early. */
    maxEntries?: number;
    /** Where ids are kept. Default: the module's `store`. In `'memory'`, each process has its own. */
    store?: 'redis' | 'memory';
  };
}

/** A class that supplies the module's options, for `useClass` or `useExisting`. */
export interface DelayQueueOptionsFactory {
  /** Returns the options. It is called once, at boot. */
  createDelayQueueOptions(): DelayQueueOptions | Promise<DelayQueueOptions>;
}

/** The options of `forRootAsync`. Give exactly one of `useFactory`, `useClass` and `useExisting`. */
export interface DelayQueueAsyncOptions extends Pick<ModuleMetadata, 'imports'> {
  /** Lets every module inject the services without importing this one. Default `true`. */
  isGlobal?: boolean;
  /** The providers that `useFactory` gets as its arguments. */
  inject?: (InjectionToken | OptionalFactoryDependency)[];
  /** Returns the module's options. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- whatever `inject` names
  useFactory?: (...args: any[]) => DelayQueueOptions | Promise<DelayQueueOptions>;
  /** A class to create and ask for the options. */
  useClass?: Type<DelayQueueOptionsFactory>;
  /** A provider to ask for the options, which a module in `imports` exports. */
  useExisting?: Type<DelayQueueOptionsFactory>;
}
