import type {
  InjectionToken,
  ModuleMetadata,
  OptionalFactoryDependency,
  Type,
} from '@nestjs/common';
import type { Duration } from '../../values/duration.js';

export interface DelayQueueOutboxOptions {
  /**
   * A URL or the options of a `pg` client, for the relay's own connection. It must lead to the database
   * that your transactions write to. `undefined` fails the boot, so an unset variable is found at once.
   */
  postgres: string | object | undefined;
  /** `'table'` or `'schema.table'`, with its case kept. Default `'delay_queue_outbox'`. */
  table?: string;
  /** Default `true`. With `false`, put `outboxTableSql()` in a migration, or the boot fails. */
  createTable?: boolean;
  /** Whether this process may relay. Default `true`. One does at a time, and some process must. */
  relay?: boolean;
  /** Whether a commit wakes the relay. Default `true`. Turn it off behind a pooler in transaction mode. */
  notify?: boolean;
  /** The longest that the relay sleeps. Default `'5s'`. Without `notify`, a row can wait this long. */
  recheck?: Duration;
}

export interface DelayQueueOutboxOptionsFactory {
  createDelayQueueOutboxOptions(): DelayQueueOutboxOptions | Promise<DelayQueueOutboxOptions>;
}

export interface DelayQueueOutboxAsyncOptions extends Pick<ModuleMetadata, 'imports'> {
  /** Default `true`. */
  isGlobal?: boolean;
  inject?: (InjectionToken | OptionalFactoryDependency)[];
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- whatever `inject` names
  useFactory?: (...args: any[]) => DelayQueueOutboxOptions | Promise<DelayQueueOutboxOptions>;
  useClass?: Type<DelayQueueOutboxOptionsFactory>;
  useExisting?: Type<DelayQueueOutboxOptionsFactory>;
}
