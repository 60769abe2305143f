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
} from '../consumer/handler-options.js';
import type { ContextOptions } from '../reporting/context-link.js';
import type { CredentialsProvider } from '../store/redis/connection/credentials.js';
import type { RedisSource } from '../store/redis/connection/redis-source.js';
import type { Duration } from '../values/duration.js';
import type { Serializer } from '../values/payload.js';
import type { TopicRef } from '../values/topic.js';

export interface DelayQueueOptions {
  /**
   * A URL, ioredis options, or a `Redis` or `Cluster` client, of which only the settings are used.
   * Given but empty, with no `store`, it fails the boot: an unset variable must not lose messages.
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
  /** Default `'redis'` if `redis` is given, else `'memory'`, which keeps nothing across a restart. */
  store?: 'redis' | 'memory';
  /** Starts every key and channel. Default `'dq'`. Changing it hides what is stored. */
  prefix?: string;
  /** Which handlers this process runs: all (the default), none, or those of some topics. */
  consume?: boolean | readonly TopicRef[];
  /** Defaults for every `@OnDelayed` and `take`. */
  handlerDefaults?: HandlerDefaults;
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
   * A queue or admin write resolves only once this many replicas have it, so that a failover does not
   * lose it. Default 0. With fewer replicas, each write lands, and rejects with `outcome: 'unknown'`.
   */
  waitForReplicas?: number;
  /** How often idle connections are checked. Default `'30s'`. With `false`, a dead one can go unseen. */
  heartbeat?: Duration | false;
  /** The longest that a topic sleeps, in case a wake-up was lost. Default `'10m'`. */
  recheck?: Duration | false;
  /** The longest that the module delays `close()`. Default `'8s'`, which fits Docker's 10 s grace. */
  shutdownTimeout?: Duration;
  /** Boots without Redis, and recovers when it comes. Default `false`: the boot fails. */
  startWithoutRedis?: boolean;
  /**
   * Lets groups, priorities, `perGroup`, `digest` and `endAt` move a topic that an earlier release
   * created to stored format 2. Default `false`: they are refused there. Set it once no process runs that release,
   * which cannot use such a topic. There is no way back.
   */
  upgradeFormat?: boolean;
  /** Serialized size. Default 1 MiB. Larger payloads hold Redis up for longer. */
  maxPayloadBytes?: number;
  /** Default MessagePack. Every process that shares a topic needs the same one. */
  serializer?: Serializer;
  duplicates?: {
    /** Default `'20s'`: WeChat's 15 s of retries, and 5 s to spare. */
    ttl?: Duration;
    /** How often the memory store frees expired entries. Default `'5s'`. Expiry is exact anyway. */
    clearPeriod?: Duration;
    /** Past this, the memory store forgets the oldest before their time. Default 1,000,000. */
    maxEntries?: number;
    /** Default: the module's. With `'memory'`, each process has its own records. */
    store?: 'redis' | 'memory';
  };
}

export interface DelayQueueOptionsFactory {
  createDelayQueueOptions(): DelayQueueOptions | Promise<DelayQueueOptions>;
}

export interface DelayQueueAsyncOptions extends Pick<ModuleMetadata, 'imports'> {
  /** Default `true`. */
  isGlobal?: boolean;
  inject?: (InjectionToken | OptionalFactoryDependency)[];
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- whatever `inject` names
  useFactory?: (...args: any[]) => DelayQueueOptions | Promise<DelayQueueOptions>;
  useClass?: Type<DelayQueueOptionsFactory>;
  useExisting?: Type<DelayQueueOptionsFactory>;
}
