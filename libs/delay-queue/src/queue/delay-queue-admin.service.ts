import type { GroupLimits } from '../consumer/handler-options.js';
import type { GroupCounts, HistoryEntry, ReplayResult, TopicCounts } from '../store/admin-store.js';
import type { FoundMessage, MessageState } from '../store/queue-store.js';
import { assertProvided, readChoice, readCount, readOptions, refuse } from '../values/arguments.js';
import { type Id, readId } from '../values/id.js';
import { LIMIT_KEYS, readLimits } from '../values/limits.js';
import { errorText } from '../values/log.js';
import { readGroup } from '../values/placement.js';
import { readTopic, type TopicRef } from '../values/topic.js';
import type { QueueContext } from './queue-context.js';
import { type MessageInfo, toInfo } from './queue-types.js';
import { readSelection } from './selection.js';

export interface ListOptions {
  state: MessageState;
  /** How many to skip. Default 0. */
  offset?: number;
  /** Default 50, and at most 1000. */
  limit?: number;
}

/** With both fields, a message must fit both. */
export interface ScanOptions {
  /** `null` for the messages that have none. `undefined` is refused: leave the key out for all. */
  group?: Id | null;
  /** Plain text, not a pattern. */
  idPrefix?: string;
}

export interface ListedMessage extends MessageInfo {
  /** Why the payload could not be decoded. `payload` is then `undefined`. */
  payloadError?: string;
}

export interface QueueHealth {
  /** `'down'` whenever this process could not deliver a due message, or writes are not getting through. */
  status: 'up' | 'down';
  reasons: string[];
}

const DEFAULT_PAGE = 50;
const MAX_PAGE = 1000;

/** Lets an operator look at topics and act on them. It works in steps that never block Redis. */
export class DelayQueueAdmin {
  /** @internal */
  constructor(private readonly context: QueueContext) {
    assertProvided(context, 'DelayQueueAdmin');
  }

  /** Every topic that any process has scheduled to or consumed, sorted. */
  async topics(): Promise<string[]> {
    return (await this.store.topics()).sort();
  }

  async counts(topic: TopicRef): Promise<TopicCounts> {
    return this.store.counts(readTopic(topic).name);
  }

  /** Pending messages by due time, running ones by lease end, dead ones oldest first. */
  async list(topic: TopicRef, options: ListOptions): Promise<ListedMessage[]> {
    const { name } = readTopic(topic);
    const given = readOptions(options, 'options', ['state', 'offset', 'limit']);
    const found = await this.store.list(
      name,
      readChoice(given.state, 'state', ['pending', 'running', 'dead']),
      readCount(given.offset ?? 0, 'offset', { min: 0 }),
      readCount(given.limit ?? DEFAULT_PAGE, 'limit', { max: MAX_PAGE }),
    );
    return found.map((message) => this.show(name, message));
  }

  /**
   * Yields a topic's messages in any state, in no set order. Unlike pages of `list`, it misses none
   * that exists throughout, however busy the topic is. It may yield one twice.
   *
   * @example
   * ```ts
   * for await (const { id, dueAt } of admin.scan('reminder', { group: userId })) console.log(id, dueAt);
   * ```
   */
  async *scan(topic: TopicRef, filter?: ScanOptions): AsyncIterable<ListedMessage> {
    const { name } = readTopic(topic);
    for await (const message of this.store.scan(name, readSelection(filter))) {
      yield this.show(name, message);
    }
  }

  /** Yields each group that has a pending message or a running attempt, in no set order. */
  async *groups(topic: TopicRef): AsyncIterable<GroupCounts> {
    yield* this.store.groups(readTopic(topic).name);
  }

  /**
   * Gives one group its own limits, in place of any that it had. A field that is left out follows the
   * handler's `perGroup`, and `null` removes them all. `concurrency: 0` holds the group.
   *
   * @example
   * ```ts
   * await admin.limitGroup('crm.sync', tenantId, { rateLimit: { max: 1000, per: '1m' } });
   * ```
   */
  async limitGroup(topic: TopicRef, group: Id | null, limits: GroupLimits | null): Promise<void> {
    const { name } = readTopic(topic);
    if (limits === undefined) refuse('limits', '{ concurrency, rateLimit } or null', limits);
    const given = readOptions(limits ?? undefined, 'limits', LIMIT_KEYS);
    return this.store.limitGroup(name, readGroup(group), readLimits(given, '', 0));
  }

  /**
   * Tells how an id last ended, on a topic whose handler has `history`. `undefined` means that nothing
   * is known: it has not ended yet, or the entry has expired.
   *
   * @example
   * ```ts
   * const hasFired = (await admin.history('reminder', orderId))?.outcome === 'completed';
   * ```
   */
  async history(topic: TopicRef, id: Id): Promise<HistoryEntry | undefined> {
    return this.store.history(readTopic(topic).name, readId(id));
  }

  /** Makes a dead letter due now, with its attempts reset. Any other id is `'missing'`. */
  async replay(topic: TopicRef, id: Id): Promise<ReplayResult> {
    return this.store.replay(readTopic(topic).name, readId(id));
  }

  /** Replays the letters that are dead now, and resolves to their number. */
  async replayAll(topic: TopicRef): Promise<number> {
    return this.store.replayAll(readTopic(topic).name);
  }

  /** Removes the messages in a state for good, and resolves to their number. */
  async purge(topic: TopicRef, options: { state: 'pending' | 'dead' }): Promise<number> {
    const { state } = readOptions(options, 'options', ['state']);
    return this.store.purge(readTopic(topic).name, readChoice(state, 'state', ['pending', 'dead']));
  }

  /** No process starts a message of the topic until `resume`. Running ones finish. */
  async pause(topic: TopicRef): Promise<void> {
    return this.store.setPaused(readTopic(topic).name, true);
  }

  async resume(topic: TopicRef): Promise<void> {
    return this.store.setPaused(readTopic(topic).name, false);
  }

  /** Never rejects, and waits for a server no longer than `commandTimeout`. */
  async health(): Promise<QueueHealth> {
    const { backend, consumers, outbox } = this.context;
    const found = await Promise.all([backend.problems(), outbox?.problems() ?? []]);
    const reasons = [...found.flat(), ...consumers.problems()];
    return { status: reasons.length === 0 ? 'up' : 'down', reasons };
  }

  private show(topic: string, message: FoundMessage): ListedMessage {
    try {
      return toInfo(topic, message, this.context.codec.decode(message.body));
    } catch (error) {
      return { ...toInfo(topic, message, undefined), payloadError: errorText(error) };
    }
  }

  private get store() {
    this.context.assertOpen();
    return this.context.backend.admin;
  }
}
