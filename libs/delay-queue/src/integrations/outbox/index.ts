export type { OutboxBacklog } from '../../module/outbox-link.js';
export { DelayQueueOutboxModule } from './delay-queue-outbox.module.js';
export { DelayQueueOutbox } from './delay-queue-outbox.service.js';
export type {
  DelayQueueOutboxAsyncOptions,
  DelayQueueOutboxOptions,
  DelayQueueOutboxOptionsFactory,
} from './options.js';
export { outboxTableSql } from './table-sql.js';
export {
  fromDrizzle,
  fromKnex,
  fromKysely,
  fromMikroOrm,
  fromPrisma,
  fromSequelize,
  type OutboxTransaction,
} from './writing/transactions.js';
