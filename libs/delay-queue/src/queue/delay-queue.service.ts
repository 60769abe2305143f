import type { TakenMessage } from '../consumer/delayed-message.js';
import type { DelayQueueEvents } from '../reporting/events.js';
import type { CancelAllResult } from '../store/admin-store.js';
import type { CancelResult, RescheduleResult, ScheduleResult } from '../store/queue-store.js';
import { readSeriesId, seriesMessage, START_GRACE_MS } from '../store/series-message.js';
import { assertProvided, readCount, readOptions, refuse } from '../values/arguments.js';
import { stepWarning } from '../values/cron-text.js';
import { readDelay, readDuration } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';
import { type Id, readId } from '../values/id.js';
import { quote } from '../values/log.js';
import { PLACEMENT_KEYS, readPlacement } from '../values/placement.js';
import { readRule, RULE_KEYS } from '../values/recurrence.js';
import { type Given, readTopic, type TopicRef } from '../values/topic.js';
import { encodePayload, readItems, readMessage, readWhen, withHeaders } from './new-message.js';
import type { QueueContext } from './queue-context.js';
import {
  type MessageInfo,
  type OptionsOrNow,
  type RepeatOptions,
  type ScheduleItem,
  type ScheduleOptions,
  type TakeOptions,
  toInfo,
  type When,
} from './queue-types.js';
import { readSelection } from './selection.js';

/** Do this later, unless I cancel it. */
export class DelayQueueService {
  private readonly warnings = new Set<string>();

  /** @internal */
  constructor(private readonly context: QueueContext) {
    assertProvided(context, 'DelayQueueService');
  }

  /**
   * Stores a message for its handler, and resolves once the store has it. With neither `delay` nor `at`
   * it is due now. An id names one message, and the newest wins.
   *
   * @example
   * ```ts
   * await queue.schedule('order.expire', { id }, { id, delay: '30m' });
   * ```
   */
  schedule<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    payload: Given<Payload>,
    options?: OptionsOrNow,
  ): Promise<ScheduleResult>;
  /** The same with a time. It is last, so that `Parameters` and typed mocks see it. */
  schedule<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    payload: Given<Payload>,
    options: ScheduleOptions,
  ): Promise<ScheduleResult>;
  async schedule(topic: TopicRef, payload: unknown, options?: unknown): Promise<ScheduleResult> {
    const { store, context } = this;
    const checked = readTopic(topic);
    const message = readMessage(checked, payload, options, context);
    if (context.chain.isEmpty) return await store.schedule(checked.name, message);
    return context.chain.scheduling({ topic: checked.name, count: 1 }, (headers) =>
      store.schedule(checked.name, withHeaders(message, headers)),
    );
  }

  /** One invalid item refuses them all. A store error's `confirmed` counts the leading ones stored. */
  scheduleMany<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    items: readonly (OptionsOrNow & { payload: Given<Payload> })[],
  ): Promise<ScheduleResult[]>;
  /** The same with a time in each item. */
  scheduleMany<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    items: readonly ScheduleItem<Given<Payload>>[],
  ): Promise<ScheduleResult[]>;
  async scheduleMany(topic: TopicRef, items: unknown): Promise<ScheduleResult[]> {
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

  /** Declares a series. The same rule again keeps its time (`'kept'`); `cancel` ends it. */
  async repeat<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    payload: Given<Payload>,
    options: RepeatOptions,
  ): Promise<ScheduleResult> {
    const { store } = this;
    const checked = readTopic(topic);
    const given = readOptions(options, 'options', ['id', ...RULE_KEYS, ...PLACEMENT_KEYS]);
    const id = readSeriesId(given.id);
    const rule = readRule(given);
    const placement = readPlacement(given);
    const bytes = encodePayload(checked, payload, this.context);
    // Once, since an app may declare one rule for each of its customers.
    const warning = 'cron' in rule && stepWarning(rule.cron);
    if (warning && !this.warnings.has(warning)) {
      this.warnings.add(warning);
      this.context.log.warn(`Series ${quote(id)} of topic ${quote(checked.name)}: ${warning}`);
    }
    const call = { topic: checked.name, count: 1, isSeries: true };
    const result = await this.context.chain.scheduling(call, (headers) =>
      store.repeat(checked.name, {
        id,
        placement,
        hasEnd: rule.endAtMs !== undefined,
        build: (nowMs) => seriesMessage(id, rule, { bytes, headers }, nowMs, START_GRACE_MS),
      }),
    );
    if (result) return result;
    throw new InvalidArgumentError(
      'The rule has no occurrence left by its `endAt`. To end a series now, use `cancel`.',
    );
  }

  /**
   * Removes a message, so that it does not run. Only `'cancelled'` means that it will not start;
   * every result is truthy, so compare it.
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
   * It works in short steps, so a message that is scheduled meanwhile may go or stay.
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
    return context.backend.admin.cancelAll(name, selection);
  }

  /** Moves a pending message, keeping its payload and its attempts. */
  async reschedule(topic: TopicRef, id: Id, when: When): Promise<RescheduleResult> {
    const { store, context } = this;
    const { name } = readTopic(topic);
    const due = readWhen(when, context);
    return await store.reschedule(name, readId(id), due);
  }

  /** The payload is as it was scheduled: no schema is applied. */
  async get<Payload = unknown>(
    topic: TopicRef<Payload, unknown>,
    id: Id,
  ): Promise<MessageInfo<Payload> | undefined> {
    const { store, context } = this;
    const { name } = readTopic(topic);
    const found = await store.get(name, readId(id));
    return found && toInfo(name, found, context.codec.decode(found.body) as Payload);
  }

  /** Waits for a due message. Settle it with `ack()` or `fail(error)`. */
  take<Payload = unknown>(
    topic: TopicRef<unknown, Payload>,
    options?: TakeOptions & { wait?: undefined },
  ): Promise<TakenMessage<Payload>>;
  /** Resolves to `undefined` once `wait` has passed. */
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

  /** Stops claiming for good and waits for running handlers, as shutdown does. `schedule` still works. */
  drain(): Promise<void> {
    return this.context.consumers.drain();
  }

  /** Listens to what happens in this process. Returns a function that stops listening. */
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
