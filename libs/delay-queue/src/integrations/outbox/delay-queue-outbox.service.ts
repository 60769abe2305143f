import type { OutboxBacklog } from '../../module/outbox-link.js';
import { readItems, readMessage, readWhen, withHeaders } from '../../queue/new-message.js';
import type { ScheduleItem, ScheduleOptions, When } from '../../queue/queue-types.js';
import type { NewMessage } from '../../store/queue-store.js';
import { readOptions } from '../../values/arguments.js';
import { type Duration, readDuration } from '../../values/duration.js';
import { InvalidArgumentError } from '../../values/errors.js';
import { type Id, readId } from '../../values/id.js';
import { type Given, readTopic, type TopicRef } from '../../values/topic.js';
import { DEFAULT_FLUSH_MS, type Outbox } from './outbox.js';
import { type OutboxTransaction, readTransaction } from './transactions.js';

/**
 * Makes the queue's writes part of a PostgreSQL transaction: each takes effect if and only if that
 * commits, even with Redis down. Lock or update your own row first, and write an id through the
 * outbox always or never.
 */
export class DelayQueueOutbox {
  /** @internal */
  constructor(private readonly find: () => Outbox) {
    if (typeof find === 'function') return;
    throw new InvalidArgumentError(
      'Do not list DelayQueueOutbox in `providers`. DelayQueueOutboxModule.forRoot() provides it.',
    );
  }

  /**
   * Schedules a message once `tx` has committed. A `delay` counts from this call.
   *
   * @example
   * ```ts
   * await dataSource.transaction(async (tx) => {
   *   const { id } = await tx.save(Order, { status: 'unpaid' });
   *   await outbox.schedule(tx, 'order.expire', { id }, { id, delay: '30m' });
   * });
   * ```
   */
  async schedule<Payload = unknown>(
    tx: OutboxTransaction,
    topic: TopicRef<Payload, unknown>,
    payload: Given<Payload>,
    options?: ScheduleOptions,
  ): Promise<{ id: string }> {
    const { runtime } = this.outboxFor(tx);
    const checked = readTopic(topic);
    const message = readMessage(checked, payload, options, runtime);
    return this.writeMessages(tx, checked.name, [message], { id: message.id });
  }

  /** Schedules a list of messages once `tx` has committed. One invalid item refuses them all. */
  async scheduleMany<Payload = unknown>(
    tx: OutboxTransaction,
    topic: TopicRef<Payload, unknown>,
    items: readonly ScheduleItem<Given<Payload>>[],
  ): Promise<{ id: string }[]> {
    const { runtime } = this.outboxFor(tx);
    const checked = readTopic(topic);
    const messages = readItems(checked, items, runtime);
    const ids = messages.map(({ id }) => ({ id }));
    return ids.length === 0 ? ids : this.writeMessages(tx, checked.name, messages, ids);
  }

  /**
   * Cancels a message once `tx` has committed. One that falls due before the relay gets there still
   * starts, so let the handler check its row.
   *
   * @example
   * ```ts
   * await outbox.cancel(tx, 'order.expire', orderId);
   * ```
   */
  async cancel(tx: OutboxTransaction, topic: TopicRef, id: Id): Promise<void> {
    const outbox = this.outboxFor(tx);
    return outbox.write(tx, readTopic(topic).name, 'cancel', [{ id: readId(id) }]);
  }

  /** Moves a message once `tx` has committed, if it is still pending. A `delay` counts from this call. */
  async reschedule(tx: OutboxTransaction, topic: TopicRef, id: Id, when: When): Promise<void> {
    const outbox = this.outboxFor(tx);
    const { name } = readTopic(topic);
    const due = readWhen(when, outbox.runtime);
    return outbox.write(tx, name, 'reschedule', [{ id: readId(id), due }]);
  }

  /**
   * Resolves once all that was committed before this call is in the queue, whichever process relays it.
   * After `timeout` (default `'30s'`) it rejects with the code `NOT_FLUSHED`, and the rows stay.
   */
  async flush(options?: { timeout?: Duration }): Promise<void> {
    const { timeout = DEFAULT_FLUSH_MS } = readOptions(options, 'options', ['timeout']);
    return this.outbox.flush(readDuration(timeout, 'timeout'));
  }

  /** Counts the committed writes that are not in the queue yet. */
  async backlog(): Promise<OutboxBacklog> {
    return this.outbox.backlog();
  }

  private get outbox(): Outbox {
    const outbox = this.find();
    outbox.runtime.assertOpen();
    return outbox;
  }

  private outboxFor(tx: unknown): Outbox {
    readTransaction(tx);
    return this.outbox;
  }

  private writeMessages<Result>(
    tx: OutboxTransaction,
    topic: string,
    messages: NewMessage[],
    result: Result,
  ): Promise<Result> {
    const { outbox } = this;
    const { chain } = outbox.runtime;
    const write = (all: NewMessage[]) =>
      outbox.write(tx, topic, 'schedule', all).then(() => result);
    if (chain.isEmpty) return write(messages);
    return chain.scheduling({ topic, count: messages.length }, (headers) =>
      write(messages.map((message) => withHeaders(message, headers))),
    );
  }
}
