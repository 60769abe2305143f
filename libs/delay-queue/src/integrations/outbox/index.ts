export type { OutboxBacklog } from '../../module/outbox-link.js';
export { DelayQueueOutboxModule } from './delay-queue-outbox.module.js';
export { DelayQueueOutbox } from './delay-queue-outbox.service.js';
export type {
  DelayQueueOutboxAsyncOptions,
  DelayQueueOutboxOptions,
  DelayQueueOutboxOptionsFactory,
} from './options.js';
export { outboxTableSql } from './postgres/sql.js';
export {
  fromDrizzle,
  fromKnex,
  fromKysely,
  fromPrisma,
  type OutboxTransaction,
} from './transactions.js';
