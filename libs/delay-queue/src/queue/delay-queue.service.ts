import type { TakenMessage } from '../handlers/delayed-message.js';
import type { DelayQueueEvents } from '../reporting/events.js';
import type { CancelAllResult } from '../store/admin-store.js';
import { cancelAll } from '../store/admin-walks.js';
import type { CancelResult, RescheduleResult, ScheduleResult } from '../store/queue-store.js';
import { seriesMessage, START_GRACE_MS } from '../store/series-message.js';
import { assertProvided, readCount, readOptions, refuse } from '../values/arguments.js';
import { readDelay, readDuration } from '../values/duration.js';
import { type Id, readId } from '../values/id.js';
import { type Given, readTopic, type TopicRef } from '../values/topic.js';
import { readItems, readMessage, readWhen, withHeaders } from './new-message.js';
import { noOccurrenceLeft, readSeries } from './new-series.js';
import type { QueueContext } from './queue-context.js';
import {
  type MessageInfo,
  type RepeatOptions,
  type ScheduleItem,
  type ScheduleOptions,
  type TakeOptions,
  toInfo,
  type When,
} from './queue-types.js';
import { readSelection } from './selection.js';

/** Schedules messages for later, and cancels or moves them. Inject it: `DelayQueueModule` provides it. */
export class DelayQueueService {
  /** @internal */
  constructor(private readonly context: QueueContext) {
    assertProvided(context, 'DelayQueueService');
  }

  /**
   * Stores a message for its handler, and resolves once the store has it. With neither `delay` nor
   * `at` it is due now. An id names one message, so scheduling it again replaces the pending one.
   *
   * @example
   * ```ts
   * await queue.schedule('order.expire', { id }, { id, delay: '30m' });
   * ```
   */
  async schedule<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    payload: Given<Payload>,
    options?: ScheduleOptions,
  ): Promise<ScheduleResult> {
    const { store, context } = this;
    const checked = readTopic(topic);
    const message = readMessage(checked, payload, options, context);
    if (context.chain.isEmpty) return await store.schedule(checked.name, message);
    return context.chain.scheduling({ topic: checked.name, count: 1 }, (headers) =>
      store.schedule(checked.name, withHeaders(message, headers)),
    );
  }

  /**
   * Stores a list of messages, and resolves to their results in order. One invalid item refuses
   * them all. It is not a transaction: a store error's `confirmed` counts the leading items stored.
   *
   * @example
   * ```ts
   * await queue.scheduleMany('order.expire', ids.map((id) => ({ payload: { id }, id, delay: '30m' })));
   * ```
   */
  async scheduleMany<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    items: readonly ScheduleItem<Given<Payload>>[],
  ): Promise<ScheduleResult[]> {
    const { store, context } = this;
    const checked = readTopic(topic);
    const messages = readItems(checked, items, context);
    if (messages.length === 0) return [];
    if (context.chain.isEmpty) return store.scheduleMany(checked.name, messages);
    return context.chain.scheduling({ topic: checked.name, count: messages.length }, (headers) =>
      store.scheduleMany(
        checked.name,
        messages.map((message) => withHeaders(message, headers)),
      ),
    );
  }

  /**
   * Declares a series: a message that comes back by `cron` or `every` until you `cancel` its id.
   * The same rule again keeps its times (`'kept'`). Occurrences that were missed run as one.
   *
   * @example
   * ```ts
   * await queue.repeat('report', { userId }, { id: userId, cron: '0 9 * * *', timeZone: 'Asia/Shanghai' });
   * ```
   */
  async repeat<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    payload: Given<Payload>,
    options: RepeatOptions,
  ): Promise<ScheduleResult> {
    const { store } = this;
    const checked = readTopic(topic);
    const { id, rule, placement, bytes } = readSeries(checked, payload, options, this.context);
    const call = { topic: checked.name, count: 1, isSeries: true };
    const result = await this.context.chain.scheduling(call, (headers) =>
      store.repeat(checked.name, {
        id,
        placement,
        bytes: (bytes?.length ?? 0) + (headers?.context?.length ?? 0),
        build: (nowMs) => seriesMessage(id, rule, { bytes, headers }, nowMs, START_GRACE_MS),
      }),
    );
    if (result) return result;
    throw noOccurrenceLeft();
  }

  /**
   * Removes a message, so that it does not run. Only `'cancelled'` means that it will not start;
   * every result is truthy, so compare it.
   *
   * @example
   * ```ts
   * const isStopped = (await queue.cancel('order.expire', orderId)) === 'cancelled';
   * ```
   */
  async cancel(topic: TopicRef, id: Id): Promise<CancelResult> {
    const { store, context } = this;
    const { name } = readTopic(topic);
    const text = readId(id);
    context.consumers.cancelling(name, text);
    return await store.cancel(name, text);
  }

  /**
   * Cancels every message of a group, or whose id has a prefix, dead letters and series included.
   * It works in short steps, and leaves what is scheduled meanwhile.
   *
   * @example
   * ```ts
   * const { cancelled, running } = await queue.cancelAll('reminder', { group: userId });
   * ```
   */
  async cancelAll(
    topic: TopicRef,
    filter: { group: Id | null; idPrefix?: string } | { idPrefix: string },
  ): Promise<CancelAllResult> {
    const { context } = this;
    context.assertOpen();
    const { name } = readTopic(topic);
    const selection = readSelection(filter, { mustNarrow: true });
    context.consumers.cancellingAll(name, selection);
    return cancelAll(context.backend.admin, name, selection);
  }

  /**
   * Moves a pending message to another time, keeping its payload and its attempts. Only
   * `'rescheduled'` means that it moved; every result is truthy, so compare it.
   *
   * @example
   * ```ts
   * await queue.reschedule('order.expire', orderId, { delay: '1h' });
   * ```
   */
  async reschedule(topic: TopicRef, id: Id, when: When): Promise<RescheduleResult> {
    const { store, context } = this;
    const { name } = readTopic(topic);
    const due = readWhen(when, context);
    return await store.reschedule(name, readId(id), due);
  }

  /**
   * Looks up a pending, running or dead message. One that has succeeded or was cancelled is
   * `undefined`. The payload is as it was scheduled: no schema is applied.
   *
   * @example
   * ```ts
   * const expiresAt = (await queue.get('order.expire', orderId))?.dueAt;
   * ```
   */
  async get<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    id: Id,
  ): Promise<MessageInfo<Payload> | undefined> {
    const { context } = this;
    context.assertOpen();
    const { name } = readTopic(topic);
    const { message: found } = await context.backend.admin.inspect(name, readId(id));
    return found && toInfo(name, found, context.codec.decode(found.body) as Payload);
  }

  /**
   * Waits for a due message, for a loop of your own in place of a handler. Settle it with `ack()`
   * or `fail(error)`. At shutdown it rejects with `QueueClosedError`.
   *
   * @example
   * ```ts
   * const message = await queue.take<Order>('order.expire');
   * await closeIfUnpaid(message.payload.id).then(message.ack, message.fail);
   * ```
   */
  take<Payload = unknown>(
    topic: TopicRef<unknown, Payload>,
    options?: TakeOptions & { wait?: undefined },
  ): Promise<TakenMessage<Payload>>;
  /** Waits for a due message, and resolves to `undefined` if none comes within `wait`. */
  take<Payload = unknown>(
    topic: TopicRef<unknown, Payload>,
    options?: TakeOptions,
  ): Promise<TakenMessage<Payload> | undefined>;
  async take(topic: TopicRef, options?: TakeOptions): Promise<TakenMessage | undefined> {
    const { consumers, takeTimeoutMs } = this.context;
    const {
      wait = Infinity,
      signal,
      timeout,
    } = readOptions(options, 'options', ['wait', 'signal', 'timeout']);
    if (signal !== undefined && typeof options?.signal?.throwIfAborted !== 'function') {
      refuse('signal', 'an AbortSignal', signal);
    }
    const request = {
      topic: readTopic(topic),
      waitMs: wait === Infinity ? wait : readDelay(wait, 'wait'),
      timeoutMs: timeout === undefined ? takeTimeoutMs : readDuration(timeout, 'timeout'),
      signal: options?.signal,
    };
    request.signal?.throwIfAborted();
    return consumers.take(request);
  }

  /**
   * Changes how many calls of a topic's handler run at once, in this process and until it ends. Calls
   * that are running go on. It throws if this process runs no handler for the topic.
   */
  setConcurrency(topic: TopicRef, concurrency: number): void {
    this.context.consumers.setConcurrency(
      readTopic(topic).name,
      readCount(concurrency, 'concurrency'),
    );
  }

  /**
   * Stops this process from starting messages, for good, and waits for its running handlers, as
   * shutdown does. `schedule` still works. A handler that awaits it would wait for itself.
   */
  drain(): Promise<void> {
    return this.context.consumers.drain();
  }

  /**
   * Listens to what happens in this process, and returns a function that stops listening. A crash
   * can lose an event, so use `@OnDead` for deaths that must not be missed.
   *
   * @example
   * ```ts
   * queue.on('dead', ({ topic, id }) => alertSupport(`Message ${id} of ${topic} is dead.`));
   * ```
   */
  on<Name extends keyof DelayQueueEvents>(
    event: Name,
    listener: (event: DelayQueueEvents[Name]) => unknown,
  ): () => void {
    return this.context.events.on(event, listener);
  }

  private get store() {
    this.context.assertOpen();
    return this.context.backend.queue;
  }
}
