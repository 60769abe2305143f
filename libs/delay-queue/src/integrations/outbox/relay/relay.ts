import { backoffMs } from '../../../timers/backoff.js';
import { systemClock } from '../../../timers/clock.js';
import { Condition } from '../../../timers/condition.js';
import { errorText, quote } from '../../../values/log.js';
import type { Row } from '../postgres/rows.js';
import { type Batch, batchesIn, type Term } from '../postgres/table.js';
import { HELD_UP } from './planning.js';
import { type RelayContext, TopicRelay } from './topic-relay.js';

/** After this, the other topics go on without one that is slow. */
const PATIENCE_MS = 100;
/** With this many batches held up by slow topics, no more is read. */
const MAX_OPEN_BATCHES = 16;
const FAILURE_PAUSE_MS = { first: 50, most: 1000 };
/** Refused rows are tried again at least this often. */
const RETRY_MS = 5000;
/** A read that found little leaves the database alone for this many times as long as it took. */
const REST_FACTOR = 2;
const LEAST_REST_MS = 10;

/**
 * Moves committed rows to the store for one term. Each turn reads the oldest rows, sends each topic's
 * to the store, and deletes what that has confirmed. It keeps no cursor over fresh rows, since sequence
 * numbers commit out of order.
 */
export class Relay {
  /** Why the last turn failed. */
  failure: string | undefined;
  /** Since when every try to send rows has failed. */
  failingSinceMs = Infinity;
  /** Resolves once it has stopped, and has deleted what it could. */
  readonly stopped: Promise<void>;
  private readonly topics = new Map<string, TopicRelay>();
  /** The topics whose rows are on their way, with the turn that read them and how much they are. */
  private readonly busy = new Map<string, { turn: number; batches: number }>();
  /** Those that have sent rows since the table was last brought up to date. */
  private readonly unrecorded = new Set<TopicRelay>();
  /** For each topic whose refused rows are being tried again: how far that has got. */
  private readonly retrying = new Map<string, number>();
  private readonly change = new Condition(systemClock);
  private turns = 0;
  private retryAtMs = 0;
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

  /** Wakes it, and has it try the refused rows too. */
  hurry(): void {
    this.retryAtMs = 0;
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
        await this.turn();
        [this.failure, failures] = [undefined, 0];
        const nextMs = Math.min(startMs + context.recheckMs, this.retryAtMs);
        await this.change.until(() => this.isOver || this.isWanted, nextMs);
      } catch (error) {
        if (this.isOver) break;
        context.warn('relay', (this.failure = errorText(error)));
        await this.pause(backoffMs(++failures, FAILURE_PAUSE_MS.first, FAILURE_PAUSE_MS.most));
      }
    }
    await this.record().catch(() => {});
  }

  private async turn(): Promise<void> {
    const { busy, change } = this;
    const turn = ++this.turns;
    // A topic that comes free from here on has not been recorded, and so must not be read.
    const skipped = [...busy.keys()];
    await this.record();
    const startMs = performance.now();
    await this.beginRetries();
    if ([...busy.values()].reduce((sum, one) => sum + one.batches, 0) >= MAX_OPEN_BATCHES) return;

    const fresh = await this.context.table.readFresh(this.term, skipped);
    const retried = await this.readRetries(skipped);
    const readMs = performance.now() - startMs;
    const rows = retried.length > 0 ? [...fresh.rows, ...retried].sort(bySeq) : fresh.rows;
    for (const [name, some] of groupBy(rows, ({ topic }) => topic))
      void this.send(name, some, turn);

    const isDone = () => ![...busy.values()].some((one) => one.turn === turn);
    await change.until(isDone, performance.now() + PATIENCE_MS);
    await this.record();
    if (fresh.isFull || [...this.retrying.keys()].some((name) => !busy.has(name))) this.wake();
    // Such a read is slow if it has to pass many rows: refused ones, a slow topic's, or dead ones.
    if (!fresh.isFull && readMs * REST_FACTOR >= LEAST_REST_MS) {
      await this.pause(Math.min(readMs * REST_FACTOR, PATIENCE_MS * REST_FACTOR));
    }
  }

  private async beginRetries(): Promise<void> {
    if (performance.now() < this.retryAtMs) return;
    const { table, recheckMs } = this.context;
    const topics = await table.refusedTopics();
    for (const topic of topics) if (!this.retrying.has(topic)) this.retrying.set(topic, 0);
    this.retryAtMs = performance.now() + Math.min(recheckMs, topics[0] ? RETRY_MS : Infinity);
  }

  /** One page of one topic in each turn, so that fresh rows never wait long behind them. */
  private async readRetries(skipped: string[]): Promise<Batch['rows']> {
    const [name, afterSeq] = [...this.retrying].find(([one]) => !skipped.includes(one)) ?? [];
    if (name === undefined) return [];
    const { rows, isFull } = await this.context.table.readRefused(this.term, name, afterSeq!);
    this.retrying.delete(name);
    if (isFull) this.retrying.set(name, rows.at(-1)!.seq);
    return rows;
  }

  private async send(name: string, read: readonly Row[], turn: number): Promise<void> {
    const { context, topics, busy } = this;
    const topic = topics.get(name) ?? new TopicRelay(name, this.term, context, () => this.isOver);
    topics.set(name, topic);
    // One id finds out whether a server is back, and leaves the room to the topics that can go.
    const rows = topic.hasFailed ? read.filter(({ id }) => id === read[0]!.id) : read;
    busy.set(name, { turn, batches: batchesIn(rows) });
    const startMs = performance.now();
    try {
      if (!(await topic.send(rows))) this.deposed();
      [topic.hasFailed, this.failingSinceMs] = [false, Infinity];
    } catch (error) {
      topic.hasFailed = true;
      this.failingSinceMs = Math.min(this.failingSinceMs, performance.now());
      if (!this.isOver) context.warn('store', `The outbox's rows wait: ${errorText(error)}`);
      await this.pause(PATIENCE_MS * 2);
    }
    busy.delete(name);
    this.unrecorded.add(topic);
    const isLate = turn !== this.turns || performance.now() - startMs >= PATIENCE_MS;
    if (isLate || rows !== read || topic.refused.size > 0) this.isWanted = true;
    this.change.check();
  }

  /** Deletes the rows that the store has confirmed, and marks those that it refused. */
  private async record(): Promise<void> {
    const { table } = this.context;
    const topics = [...this.unrecorded];
    const keys = topics.flatMap(({ applied }) => [...applied]);
    if (keys.length > 0 && !(await table.remove(this.term, keys))) return this.deposed();
    for (const topic of topics) {
      topic.applied.clear();
      for (const [reason, entries] of groupBy(topic.refused, ([, reason]) => reason)) {
        const rows = entries.map(([row]) => row);
        if (!(await table.refuse(this.term, rows, reason))) return this.deposed();
        this.retryAtMs = Math.min(this.retryAtMs, performance.now() + RETRY_MS);
        if (reason !== HELD_UP)
          this.context.warn(`topic ${topic.name}`, refusalText(rows[0]!, reason));
      }
      topic.refused.clear();
      this.unrecorded.delete(topic);
    }
  }

  private pause(ms: number): Promise<unknown> {
    return this.change.until(() => this.isOver, performance.now() + ms);
  }
}

export const refusalText = ({ topic, id }: { topic: string; id: string }, reason: string) =>
  `The outbox keeps rows that were refused, such as for ${quote(id)} of topic ${quote(topic)}, and ` +
  `tries them again. ${reason}`;

const bySeq = (one: Row, other: Row) => one.seq - other.seq;

/** `Map.groupBy` needs Node 21. */
function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
