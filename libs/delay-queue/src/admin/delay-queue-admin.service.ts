import type { GroupLimits } from '../handlers/handler-options.js';
import {
  type GroupCounts,
  isWorthListing,
  type RemoveTopicResult,
  type ReplayResult,
  type TopicCounts,
} from '../store/admin-store.js';
import { groups, list, scan, takeAll } from '../store/admin-walks.js';
import { assertProvided, readChoice, readCount, readOptions, refuse } from '../values/arguments.js';
import { type Id, readId } from '../values/id.js';
import { LIMIT_KEYS, readLimits } from '../values/limits.js';
import { readGroup } from '../values/placement.js';
import { readTopic, type TopicRef } from '../values/topic.js';
import {
  readCursor,
  readDiedBy,
  readEndingQuery,
  readOffsets,
  readPage,
  readReplayOptions,
  readSearch,
} from './admin-arguments.js';
import type {
  EndingsOptions,
  FindOptions,
  GroupDetails,
  IdDetails,
  ListedMessage,
  ListOptions,
  QueueHealth,
  ScanOptions,
  TopicDetails,
} from './admin-types.js';
import { toGroupDetails, toIdDetails, toListed, toTopicDetails } from './details.js';
import { type HistoryEntry, toEntry } from '../queue/history-entry.js';
import type { QueueContext } from '../queue/queue-context.js';
import { readSelection } from '../queue/selection.js';

const ANY_SIZE = 2 ** 30;

/**
 * Lets an operator look at topics and act on them, in short steps that never block Redis. Inject
 * it: `DelayQueueModule` provides it. It checks no permissions.
 */
export class DelayQueueAdmin {
  /** @internal */
  constructor(private readonly context: QueueContext) {
    assertProvided(context, 'DelayQueueAdmin');
  }

  /** Lists, sorted, every topic that any process has used and none has removed. */
  async topics(): Promise<string[]> {
    return (await this.store.topics()).sort();
  }

  /**
   * Counts a topic's messages by state, and tells how late it is and whether it is paused.
   *
   * @example
   * ```ts
   * const isLate = (await admin.counts('order.expire')).oldestDueAgeMs > 60_000;
   * ```
   */
  async counts(topic: TopicRef): Promise<TopicCounts> {
    return (await this.store.describe(readTopic(topic).name)).counts;
  }

  /**
   * Gives a topic's counts, and with them how many processes consume it and its handler's settings.
   *
   * @example
   * ```ts
   * const { due, consumers } = await admin.describe('order.expire');
   * const isAbandoned = due > 0 && consumers === 0;
   * ```
   */
  async describe(topic: TopicRef): Promise<TopicDetails> {
    const { name } = readTopic(topic);
    return toTopicDetails(await this.store.describe(name), await this.store.audience(name));
  }

  /**
   * Counts pending messages by due time. `boundsMs` are up to 100 rising offsets from now, and the
   * result has one count more: up to the first bound, from there up to the next, and after the last.
   *
   * @example
   * ```ts
   * const [due, withinAnHour, later] = await admin.timeline('order.expire', [0, 3_600_000]);
   * ```
   */
  async timeline(topic: TopicRef, boundsMs: readonly number[]): Promise<number[]> {
    const facts = await this.store.describe(readTopic(topic).name, readOffsets(boundsMs));
    const sums = [...facts.dueBy, facts.counts.pending];
    return sums.map((sum, at) => sum - (sums[at - 1] ?? 0));
  }

  /**
   * Gives a page of messages: pending ones by due time, running ones by lease end, dead ones oldest
   * first. On a busy topic, pages can skip or repeat a message; `scan` skips none.
   *
   * @example
   * ```ts
   * const letters = await admin.list('order.expire', { state: 'dead', limit: 20 });
   * ```
   */
  async list(topic: TopicRef, options: ListOptions): Promise<ListedMessage[]> {
    const { name } = readTopic(topic);
    const found = await list(this.store, name, ...readPage(options));
    return found.map((message) => toListed(name, message, this.context.codec));
  }

  /** Gives the ids of a page of `list`, and reads no payload. Cancelled attempts count as running. */
  async listIds(topic: TopicRef, options: ListOptions): Promise<string[]> {
    return this.store.listIds(readTopic(topic).name, ...readPage(options));
  }

  /**
   * Tells all that is known of an id at one moment: its message, its running attempt and how it last
   * ended. A payload that cannot be decoded, or is over `maxPayloadBytes`, gives a `payloadError`.
   * The ending's result and payload are left out if they are over it together.
   *
   * @example
   * ```ts
   * const { message, running, lastEnding } = await admin.inspect('order.expire', orderId);
   * ```
   */
  async inspect(
    topic: TopicRef,
    id: Id,
    options?: { maxPayloadBytes?: number },
  ): Promise<IdDetails> {
    const [{ name }, text] = [readTopic(topic), readId(id)];
    const { maxPayloadBytes = ANY_SIZE } = readOptions(options, 'options', ['maxPayloadBytes']);
    const maxBytes = readCount(maxPayloadBytes, 'maxPayloadBytes', { min: 0 });
    const facts = await this.store.inspect(name, text, maxBytes, maxBytes);
    return toIdDetails(name, text, facts, this.context.codec);
  }

  /**
   * Takes one short step of a `scan`, and gives only ids. Pass its `cursor` to take the next, from any
   * process. A step may find nothing: only the lack of a cursor means the end.
   */
  async findIds(
    topic: TopicRef,
    options?: FindOptions,
  ): Promise<{ ids: string[]; cursor?: string }> {
    const { name } = readTopic(topic);
    const { page, cursor } = await this.store.findIds(name, ...readSearch(options));
    return { ids: page, ...(cursor && { cursor }) };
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
    for await (const message of scan(this.store, name, readSelection(filter))) {
      yield toListed(name, message, this.context.codec);
    }
  }

  /** Yields each group that has a pending message or a running attempt, in no set order. */
  async *groups(topic: TopicRef): AsyncIterable<GroupCounts> {
    yield* groups(this.store, readTopic(topic).name);
  }

  /**
   * Takes one step of `groups`, with their own limits, and with the groups that have limits and nothing
   * else. Pass its `cursor` to take the next.
   */
  async listGroups(
    topic: TopicRef,
    options?: { cursor?: string },
  ): Promise<{ groups: GroupDetails[]; cursor?: string }> {
    const from = readCursor(readOptions(options, 'options', ['cursor']).cursor);
    const { page, cursor } = await this.store.listGroups(readTopic(topic).name, from);
    return { groups: page.filter(isWorthListing).map(toGroupDetails), ...(cursor && { cursor }) };
  }

  /** Gives one group's counts and its own limits. */
  async group(topic: TopicRef, group: Id | null): Promise<GroupDetails> {
    return toGroupDetails(await this.store.group(readTopic(topic).name, readGroup(group)));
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
  async history<Payload = unknown, Result = unknown>(
    topic: TopicRef<Payload, unknown, Result>,
    id: Id,
  ): Promise<HistoryEntry<Payload, Result> | undefined> {
    const { lastEnding } = await this.store.inspect(readTopic(topic).name, readId(id), 0, ANY_SIZE);
    return lastEnding && toEntry(lastEnding, this.context.codec);
  }

  /**
   * Gives a page of a topic's history, the newest first. It has each id's last ending.
   *
   * @example
   * ```ts
   * const lastDeaths = await admin.endings('reminder', { outcome: 'dead', limit: 20 });
   * ```
   */
  async endings<Payload = unknown, Result = unknown>(
    topic: TopicRef<Payload, unknown, Result>,
    options?: EndingsOptions,
  ): Promise<(HistoryEntry<Payload, Result> & { id: string })[]> {
    const found = await this.store.endings(readTopic(topic).name, readEndingQuery(options));
    return found.map((one) => ({
      id: one.id,
      ...toEntry<Payload, Result>(one, this.context.codec),
    }));
  }

  /** Makes a dead letter due now, with its attempts reset. Any other id is `'missing'`. */
  async replay(topic: TopicRef, id: Id): Promise<ReplayResult> {
    return this.store.replay(readTopic(topic).name, readId(id));
  }

  /** Replays the letters that are dead now, or had died by `diedBy`, and resolves to their number. */
  async replayAll(topic: TopicRef, options?: { diedBy?: Date }): Promise<number> {
    const diedByMs = readReplayOptions(options);
    return takeAll(this.store, readTopic(topic).name, {
      action: 'replay',
      state: 'dead',
      diedByMs,
    });
  }

  /**
   * Removes for good the messages that are in a state now, and resolves to their number. What is
   * scheduled meanwhile stays. `diedBy` spares the letters that died later. Purging `'pending'`
   * removes retries and series too.
   */
  async purge(
    topic: TopicRef,
    options: { state: 'pending' | 'dead'; diedBy?: Date },
  ): Promise<number> {
    const given = readOptions(options, 'options', ['state', 'diedBy']);
    const state = readChoice(given.state, 'state', ['pending', 'dead']);
    const diedByMs = readDiedBy(given.diedBy, state);
    return takeAll(this.store, readTopic(topic).name, { action: 'purge', state, diedByMs });
  }

  /**
   * Removes a topic from `topics`, with its history, its pause, its settings and its groups' limits.
   * It changes nothing if the topic has a message or a notice of a death (`'not-empty'`), or if a
   * process handles either (`'in-use'`). Scheduling to it makes it anew.
   */
  async removeTopic(topic: TopicRef): Promise<RemoveTopicResult> {
    const { name } = readTopic(topic);
    if (!(await this.store.describe(name)).isEmpty) return 'not-empty';
    if ((await this.store.audience(name)).isWatched) return 'in-use';
    return (await this.store.removeIfEmpty(name)) ? 'removed' : 'not-empty';
  }

  /**
   * Stops every process from starting the topic's messages until `resume`, even across restarts.
   * Running ones finish, and `schedule` still works.
   */
  async pause(topic: TopicRef): Promise<void> {
    return this.store.setPaused(readTopic(topic).name, true);
  }

  /** Ends a `pause`, so that the topic's due messages start again. */
  async resume(topic: TopicRef): Promise<void> {
    return this.store.setPaused(readTopic(topic).name, false);
  }

  /**
   * Tells whether this process can store and deliver messages, and if not, why. It never rejects,
   * and waits no longer than `commandTimeout`. A pause or a backlog does not make it `'down'`.
   */
  async health(): Promise<QueueHealth> {
    const { backend, consumers, outbox } = this.context;
    const found = await Promise.all([backend.problems(), outbox?.problems() ?? []]);
    const reasons = [...found.flat(), ...consumers.problems()];
    return { status: reasons.length === 0 ? 'up' : 'down', reasons };
  }

  private get store() {
    this.context.assertOpen();
    return this.context.backend.admin;
  }
}
