/* eslint-disable @typescript-eslint/require-await -- the interface is asynchronous for Redis's sake */
import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../../timers/clock.js';
import type { AdminStore, TopicCounts } from '../admin-store.js';
import type { MessageState } from '../queue-store.js';
import { type Entry, type MemoryTopic, type MemoryTopics, viewOf } from './memory-topic.js';

const MESSAGES_PER_STEP = 5000;

export class MemoryAdminStore implements AdminStore {
  constructor(
    private readonly all: MemoryTopics,
    private readonly clock: Clock,
  ) {}

  async topics() {
    return [...this.all.keys()];
  }

  async counts(name: string): Promise<TopicCounts> {
    const topic = this.all.get(name);
    const nowMs = this.clock.epochMs();
    return {
      pending: topic?.pending.size ?? 0,
      due: topic?.pending.countUpTo(nowMs) ?? 0,
      running: topic?.running.size ?? 0,
      dead: topic?.dead.size ?? 0,
      oldestDueAgeMs: Math.max(0, nowMs - (topic?.pending.firstMs ?? Infinity)),
      paused: topic?.paused ?? false,
    };
  }

  async list(name: string, state: MessageState, offset: number, limit: number) {
    const entries = this.all.get(name)?.[state].slice(offset, limit) ?? [];
    return entries.flatMap((entry) => viewOf(entry) ?? []);
  }

  async replay(name: string, id: string) {
    const topic = this.all.get(name);
    const entry = topic?.entries.get(id);
    if (!topic || entry?.phase !== 'dead') return 'missing';
    topic.lift(entry);
    this.revive(topic, entry);
    return 'replayed';
  }

  replayAll(name: string) {
    return this.takeAll(name, 'dead', (topic, entry) => this.revive(topic, entry));
  }

  purge(name: string, state: 'pending' | 'dead') {
    return this.takeAll(name, state, (topic, entry) => topic.entries.delete(entry.id));
  }

  async setPaused(name: string, paused: boolean) {
    const topic = this.all.open(name);
    const resumes = topic.paused && !paused;
    topic.paused = paused;
    if (resumes) topic.wake(this.clock.epochMs());
  }

  private revive(topic: MemoryTopic, { id, body }: Entry): void {
    topic.addPending(topic.create(id, body), topic.timeOf({ kind: 'delay', ms: 0 }));
  }

  private async takeAll(
    name: string,
    state: 'pending' | 'dead',
    use: (topic: MemoryTopic, entry: Entry) => void,
  ): Promise<number> {
    const topic = this.all.get(name);
    if (!topic) return 0;
    const total = topic[state].size;
    let taken = 0;
    for (let entry; taken < total && (entry = topic[state].shift());) {
      use(topic, entry);
      if (++taken % MESSAGES_PER_STEP === 0) await setImmediate();
    }
    return taken;
  }
}
