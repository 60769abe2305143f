// The Lua in store/redis/lua/lib/tracking.lua does the same.
import { withoutSeries } from '../../values/recurrence.js';
import type { Retention } from '../../values/retention.js';
import type { HistoryEntry } from '../admin-store.js';
import { toNotice } from '../notices.js';
import type { Entry } from './entry.js';
import type { MemoryTopic } from './memory-topic.js';
import { type Placed, Timeline } from './timeline.js';

const MAX_SWEPT = 5000;

interface Ending extends Placed {
  readonly id: string;
  readonly outcome: HistoryEntry['outcome'];
  readonly dueAtMs: number;
  readonly attempt: number;
}

/** What a topic's endings leave behind under `history`, `keepDead` and `@OnDead`, and for how long. */
export class Tracking {
  /** The queue that gets a notice of each death, if one is wanted. */
  notices: MemoryTopic | undefined;
  /** What was recorded keeps these limits once `history` is no longer declared. */
  lastHistory: Retention | undefined;
  private readonly byId = new Map<string, Ending>();
  private readonly ended = new Timeline<Ending>({ counted: true });

  constructor(private readonly topic: MemoryTopic) {}

  get expiredLetters(): number {
    return this.countExpired(this.topic.dead, this.topic.settings?.keepDead);
  }

  isExpired(entry: Entry): boolean {
    return entry.phase === 'dead' && this.topic.dead.rankOf(entry) < this.expiredLetters;
  }

  lastEnding(id: string): HistoryEntry | undefined {
    const ending = this.byId.get(id);
    if (!ending || this.ended.rankOf(ending) < this.expiredEndings) return undefined;
    const { outcome, dueAtMs, placeMs, attempt } = ending;
    return { outcome, dueAt: new Date(dueAtMs), endedAt: new Date(placeMs), attempt };
  }

  noteEnding(
    outcome: Ending['outcome'],
    { id, dueAtMs, attempts }: Pick<Entry, 'id' | 'dueAtMs' | 'attempts'>,
  ): void {
    if (!this.topic.settings?.history) return;
    const earlier = this.byId.get(id);
    if (earlier) this.ended.remove(earlier);
    const ending = {
      id,
      outcome,
      dueAtMs,
      attempt: attempts,
      placeMs: 0,
      order: this.topic.nextOrder(),
    };
    this.byId.set(id, ending);
    this.ended.add(ending, this.topic.clock.epochMs());
  }

  noteDeath(entry: Entry, error: string): void {
    this.noteEnding('dead', entry);
    const { notices } = this;
    if (!notices) return;
    const { id, body, placement, attempts: attempt, token } = entry;
    const notice = toNotice({ id, group: placement?.group, attempt, error }, token!);
    const headers: Record<string, string> = { ...withoutSeries(body.headers), ...notice.headers };
    delete headers.occurrence;
    const time = notices.timeOf({ kind: 'delay', ms: 0 });
    notices.addPending(notices.create(notice.id, { bytes: body.bytes, headers }, undefined), time);
  }

  /** Removes some of what has expired. A consumer's claim takes the next step. */
  sweep(): void {
    const { topic, expiredEndings, expiredLetters } = this;
    for (let left = Math.min(expiredEndings, MAX_SWEPT); left > 0; left--) {
      this.byId.delete(this.ended.shift()!.id);
    }
    for (let left = Math.min(expiredLetters, MAX_SWEPT); left > 0; left--) {
      topic.forget(topic.dead.shift()!);
    }
    if (Math.max(expiredEndings, expiredLetters) > MAX_SWEPT) topic.wake(topic.clock.epochMs());
  }

  private get expiredEndings(): number {
    return this.countExpired(this.ended, this.lastHistory);
  }

  /** Those that have expired are the first on their timeline. */
  private countExpired<Item extends Placed>(
    items: Timeline<Item>,
    retention: Retention = {},
  ): number {
    const { forMs = Infinity, max = Infinity } = retention;
    return Math.max(items.countUpTo(this.topic.clock.epochMs() - forMs), items.size - max);
  }
}
