import type {
  InjectionToken,
  ModuleMetadata,
  OptionalFactoryDependency,
  Type,
} from '@nestjs/common';
import type { Duration } from '../../values/duration.js';

/** The options of `DelayQueueOutboxModule`. */
export interface DelayQueueOutboxOptions {
  /**
   * Where the relay connects: a URL, or the options of a `pg` client. It must lead to the database that
   * your transactions write to. `undefined` fails the boot, so an unset variable is found at once.
   */
  postgres?: string | object | undefined;
  /** In place of `postgres`, for MySQL or MariaDB: a URL, or the options of a `mysql2` connection. */
  mysql?: string | object | undefined;
  /**
   * Names the table, as `'table'` or `'schema.table'`, with its case kept. Default
   * `'delay_queue_outbox'`, which a new PostgreSQL installation keeps in the schema `delay_queue`.
   */
  table?: string;
  /**
   * Creates the tables at boot if they are missing. Default `true`. With `false`, put
   * `outboxTableSql()` in a migration, or the boot fails.
   */
  createTable?: boolean;
  /**
   * Lets this process move committed rows to the queue. Default `true`. One process does so at a
   * time, and some process must.
   */
  relay?: boolean;
  /** Lets commits wake the relay with PostgreSQL's NOTIFY, unless a pooler is in the way. Default `true`. */
  notify?: boolean;
  /** The longest that the relay sleeps. Default `'5s'`. */
  recheck?: Duration;
}

/** A class that supplies the outbox's options, for `useClass` or `useExisting`. */
export interface DelayQueueOutboxOptionsFactory {
  /** Returns the options. It is called once, at boot. */
  createDelayQueueOutboxOptions(): DelayQueueOutboxOptions | Promise<DelayQueueOutboxOptions>;
}

/** The options of `forRootAsync`. Give exactly one of `useFactory`, `useClass` and `useExisting`. */
export interface DelayQueueOutboxAsyncOptions extends Pick<ModuleMetadata, 'imports'> {
  /** Lets every module inject `DelayQueueOutbox` without importing this one. Default `true`. */
  isGlobal?: boolean;
  /** The providers that `useFactory` gets as its arguments. */
  inject?: (InjectionToken | OptionalFactoryDependency)[];
  /** Returns the outbox's options. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- whatever `inject` names
  useFactory?: (...args: any[]) => DelayQueueOutboxOptions | Promise<DelayQueueOutboxOptions>;
  /** A class to create and ask for the options. */
  useClass?: Type<DelayQueueOutboxOptionsFactory>;
  /** A provider to ask for the options, which a module in `imports` exports. */
  useExisting?: Type<DelayQueueOutboxOptionsFactory>;
}
