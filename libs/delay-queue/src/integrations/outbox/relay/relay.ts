import type { Term } from '../../../store/relayed.js';
import { backoffMs } from '../../../timers/backoff.js';
import { systemClock } from '../../../timers/clock.js';
import { Condition } from '../../../timers/condition.js';
import { errorText, quote } from '../../../values/log.js';
import type { Row } from '../database/rows.js';
import { type RelayContext, TopicRelay } from './topic-relay.js';

/** After this, the other topics go on without one that is slow. */
const PATIENCE_MS = 100;
/** With this much on its way to slow topics, no more is read. */
const MAX_OPEN_BYTES = 128 * 1024 * 1024;
const FAILURE_PAUSE_MS = { first: 50, most: 1000 };
/** A refused row is tried again this often. */
const RETRY_MS = 1000;
/** Once it is told of writes that will not notify, it looks for their commits this often and this long. */
const EXPECTING = { everyMs: 40, forMs: 60_000 };
/** A read that has to pass many rows leaves the database alone for this many times as long as it took. */
const REST_FACTOR = 3;

/** A topic whose rows are left out of reads, until it `isOver` and they have been deleted. */
interface Sending {
  /** The keys of the rows to delete. */
  confirmed: string[];
  bytes: number;
  isAway: boolean;
  isOver: boolean;
  /** Set after a refusal. */
  retryAtMs?: number;
}

/**
 * Moves committed rows to the store for one term. Each turn reads the oldest rows, sends each topic's
 * to the store, and deletes what that has confirmed. It keeps no cursor, since sequence numbers commit
 * out of order.
 */
export class Relay {
  /** Why the last turn failed. */
  failure: string | undefined;
  /** Since when every try to send rows has failed. */
  failingSinceMs = Infinity;
  /** Resolves once it has stopped, and has deleted what it could. */
  readonly stopped: Promise<void>;
  private readonly topics = new Map<string, TopicRelay>();
  private readonly sendings = new Map<TopicRelay, Sending>();
  private readonly change = new Condition(systemClock);
  private expectsUntilMs = 0;
  private surveyAtMs = 0;
  private wasFull = false;
  private isWanted = true;
  private isOver = false;

  constructor(
    readonly term: Term,
    private readonly context: RelayContext,
    private readonly deposed: () => void,
  ) {
    this.stopped = this.run();
  }

  wake(): void {
    this.isWanted = true;
    this.change.check();
  }

  /** Rows may commit without a word. */
  expect(): void {
    this.expectsUntilMs = performance.now() + EXPECTING.forMs;
    this.wake();
  }

  /** Wakes it, and has it try the refused rows too. */
  hurry(): void {
    for (const sending of this.sendings.values()) sending.retryAtMs &&= performance.now();
    this.wake();
  }

  stop(): void {
    this.isOver = true;
    this.change.check();
  }

  private async run(): Promise<void> {
    const { context } = this;
    for (let failures = 0; !this.isOver;) {
      const startMs = performance.now();
      this.isWanted = false;
      try {
        const againAtMs = await this.turn();
        [this.failure, failures] = [undefined, 0];
        const gapMs = Math.min(
          context.recheckMs,
          startMs < this.expectsUntilMs ? EXPECTING.everyMs : Infinity,
        );
        let nextMs = Math.min(startMs + gapMs, againAtMs);
        for (const { retryAtMs = Infinity } of this.sendings.values())
          nextMs = Math.min(nextMs, retryAtMs);
        await this.change.until(() => this.isOver || this.isWanted, nextMs);
      } catch (error) {
        if (this.isOver) break;
        context.warn('relay', (this.failure = errorText(error)));
        await this.pause(backoffMs(++failures, FAILURE_PAUSE_MS.first, FAILURE_PAUSE_MS.most));
      }
    }
    await this.record().catch(() => {});
  }

  /** Resolves to when it needs another, even if nothing commits. */
  private async turn(): Promise<number> {
    await this.record();
    const held = [...this.sendings];
    if (held.reduce((sum, [, { bytes }]) => sum + bytes, 0) >= MAX_OPEN_BYTES) return Infinity;
    const startMs = performance.now();
    const { rows, isFull } = await this.context.table.read(
      this.term,
      held.map(([{ name }]) => name),
    );
    const restMs = (performance.now() - startMs) * REST_FACTOR;
    const surveyAtMs = await this.survey(rows, isFull);

    let isAwaited = true;
    const sendings = [...groupBy(rows)].map(([name, some]) =>
      this.send(this.topicOf(name), some, () => isAwaited),
    );
    await this.change.until(
      () => sendings.every(({ isOver }) => isOver),
      performance.now() + PATIENCE_MS,
    );
    isAwaited = false;
    await this.record();
    if (isFull) return 0;
    if (restMs >= EXPECTING.everyMs) await this.pause(Math.min(restMs, PATIENCE_MS * 2));
    return surveyAtMs;
  }

  /**
   * If more rows wait than this turn sends, looks through them all for those that cancel or postpone.
   * Resolves to when it may, if it is too soon for that.
   */
  private async survey(batch: readonly Row[], isFull: boolean): Promise<number> {
    const isNeeded = isFull || [...this.sendings.values()].some(({ isAway }) => !isAway);
    const beginsBacklog = isFull && !this.wasFull;
    const startMs = performance.now();
    if (isNeeded && !beginsBacklog && startMs < this.surveyAtMs) return this.surveyAtMs;
    const found = groupBy(isNeeded ? await this.context.table.survey(this.term) : []);
    this.surveyAtMs = performance.now() + (performance.now() - startMs) * REST_FACTOR;
    this.wasFull = isFull;
    const comingNow = new Set(found.size > 0 ? batch.map(({ key }) => key) : []);
    for (const name of found.keys()) this.topicOf(name);
    for (const [name, topic] of this.topics) topic.foresee(found.get(name) ?? [], comingNow);
    return Infinity;
  }

  private send(topic: TopicRelay, rows: readonly Row[], isAwaited: () => boolean): Sending {
    const bytes = rows.reduce((sum, row) => sum + row.bytes, 0);
    const sending: Sending = { confirmed: [], bytes, isAway: false, isOver: false };
    this.sendings.set(topic, sending);
    void this.deliver(topic, rows, sending).then((isDone) => {
      sending.isOver = true;
      this.isWanted ||= !isDone || !isAwaited();
      this.change.check();
    });
    return sending;
  }

  /** Resolves to whether all the rows can be deleted. It never rejects. */
  private async deliver(
    topic: TopicRelay,
    rows: readonly Row[],
    sending: Sending,
  ): Promise<boolean> {
    const { context } = this;
    try {
      const ending = await topic.send(rows).finally(() => (sending.bytes = 0));
      if (ending.kind === 'deposed') this.deposed();
      if (ending.kind === 'away') {
        sending.isAway = true;
        await topic.reach();
        return false;
      }
      if (ending.kind === 'refused') {
        const { row, reason } = ending;
        context.warn(`topic ${topic.name}`, refusalText(row, reason));
        if (row.refusal !== reason) await context.table.refuse(row, reason);
        sending.retryAtMs = performance.now() + RETRY_MS;
      }
      sending.confirmed = await topic.confirm();
      this.failingSinceMs = Infinity;
      return ending.kind === 'sent' && sending.confirmed.length > 0;
    } catch (error) {
      this.failingSinceMs = Math.min(this.failingSinceMs, performance.now());
      if (!this.isOver) context.warn('store', `The outbox's rows wait: ${errorText(error)}`);
      await this.pause(PATIENCE_MS);
      return false;
    }
  }

  /** Deletes the rows that the store has confirmed, and lets their topics be read again. */
  private async record(): Promise<void> {
    const ended = [...this.sendings].filter(([, { isOver }]) => isOver);
    const keys = ended.flatMap(([, { confirmed }]) => confirmed);
    if (keys.length > 0 && !(await this.context.table.remove(this.term, keys)))
      return this.deposed();
    for (const [topic, sending] of ended) {
      topic.deleted(sending.confirmed.splice(0));
      if ((sending.retryAtMs ?? 0) > performance.now()) continue;
      this.sendings.delete(topic);
      if (sending.retryAtMs) this.isWanted = true;
    }
  }

  private topicOf(name: string): TopicRelay {
    const topic =
      this.topics.get(name) ?? new TopicRelay(name, this.term, this.context, () => this.isOver);
    this.topics.set(name, topic);
    return topic;
  }

  private pause(ms: number): Promise<unknown> {
    return this.change.until(() => this.isOver, performance.now() + ms);
  }
}

export const refusalText = ({ topic, id }: { topic: string; id: string }, reason: string) =>
  `The outbox keeps rows that were refused, from that for ${quote(id)} of topic ${quote(topic)} on, and ` +
  `tries them again. ${reason}`;

/** By topic. `Map.groupBy` needs Node 21. */
function groupBy(rows: readonly Row[]): Map<string, Row[]> {
  const groups = new Map<string, Row[]>();
  for (const row of rows) if (!groups.get(row.topic)?.push(row)) groups.set(row.topic, [row]);
  return groups;
}
