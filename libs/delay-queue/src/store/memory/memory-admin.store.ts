/* eslint-disable @typescript-eslint/require-await -- the interface is asynchronous for Redis's sake */
import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../../timers/clock.js';
import type { Limits } from '../../values/limits.js';
import { NO_GROUP } from '../../values/placement.js';
import { type AdminStore, isSelected, type Selection, type TopicCounts } from '../admin-store.js';
import { sourceOfNotices } from '../notices.js';
import type { MessageState } from '../queue-store.js';
import { type Entry, viewOf } from './entry.js';
import type { MemoryTopic, MemoryTopics } from './memory-topic.js';
import { cancel } from './producing.js';

const MESSAGES_PER_STEP = 5000;

/** A copy, so that a walk over it ends however many messages arrive. */
function idsFor(topic: MemoryTopic | undefined, { group }: Selection): string[] {
  const isIndexed = topic?.groups && group !== undefined;
  return [...((isIndexed ? topic.groups!.byName.get(group)?.ids : topic?.entries.keys()) ?? [])];
}

function expiredIn(topic: MemoryTopic | undefined, state: MessageState): number {
  return state === 'dead' ? (topic?.tracking?.expiredLetters ?? 0) : 0;
}

export class MemoryAdminStore implements AdminStore {
  constructor(
    private readonly all: MemoryTopics,
    private readonly clock: Clock,
  ) {}

  async topics() {
    return [...this.all.keys()].filter((name) => !sourceOfNotices(name));
  }

  async counts(name: string): Promise<TopicCounts> {
    const topic = this.all.get(name);
    const nowMs = this.clock.epochMs();
    return {
      pending: topic?.pending.size ?? 0,
      due: topic?.pending.countUpTo(nowMs) ?? 0,
      running: topic?.running.size ?? 0,
      dead: (topic?.dead.size ?? 0) - expiredIn(topic, 'dead'),
      oldestDueAgeMs: Math.max(0, nowMs - (topic?.pending.firstMs ?? Infinity)),
      paused: topic?.paused ?? false,
    };
  }

  async list(name: string, state: MessageState, offset: number, limit: number) {
    const topic = this.all.get(name);
    const entries = topic?.[state].slice(offset + expiredIn(topic, state), limit) ?? [];
    return entries.flatMap((entry) => viewOf(entry) ?? []);
  }

  async history(name: string, id: string) {
    return this.all.get(name)?.tracking?.lastEnding(id);
  }

  async replay(name: string, id: string) {
    const topic = this.all.get(name);
    const entry = topic?.find(id);
    if (!topic || entry?.phase !== 'dead') return 'missing';
    topic.lift(entry);
    this.revive(topic, entry);
    return topic.saving('replayed' as const);
  }

  replayAll(name: string) {
    return this.takeAll(name, 'dead', (topic, entry) => this.revive(topic, entry));
  }

  purge(name: string, state: 'pending' | 'dead') {
    return this.takeAll(name, state, (topic, entry) => topic.forget(entry));
  }

  async setPaused(name: string, paused: boolean) {
    const topic = this.all.open(name);
    const resumes = topic.paused && !paused;
    topic.paused = paused;
    if (resumes) topic.wake(this.clock.epochMs());
  }

  async *scan(name: string, selection: Selection) {
    const topic = this.all.get(name);
    let seen = 0;
    for (const id of idsFor(topic, selection)) {
      const found = viewOf(topic!.find(id));
      if (found && isSelected(selection, found)) yield found;
      if (++seen % MESSAGES_PER_STEP === 0) await setImmediate();
    }
  }

  async cancelAll(name: string, selection: Selection) {
    const topic = this.all.get(name);
    const counts = { cancelled: 0, running: 0, missing: 0 };
    let seen = 0;
    for (const id of idsFor(topic, selection)) {
      const found = viewOf(topic!.find(id));
      if (found && isSelected(selection, found)) counts[topic!.sweeping(cancel(topic!, id))]++;
      if (++seen % MESSAGES_PER_STEP === 0) await setImmediate();
    }
    return { cancelled: counts.cancelled, running: counts.running };
  }

  async *groups(name: string) {
    const topic = this.all.get(name);
    for (const group of topic?.groups ? [...topic.groups.byName.keys()] : [NO_GROUP]) {
      const { pendingCount: pending = 0, running = 0 } = topic?.groups
        ? (topic.groups.byName.get(group) ?? {})
        : { pendingCount: topic?.pending.size, running: topic?.running.size };
      if (pending + running > 0) yield { group: group || null, pending, running };
    }
  }

  async limitGroup(name: string, group: string, limits: Limits) {
    if (Object.keys(limits).length > 0) this.all.open(name).useGroups();
    const topic = this.all.get(name);
    topic?.saving(topic.groups?.limit(group, limits));
  }

  private revive(topic: MemoryTopic, { id, body, placement }: Entry): void {
    topic.addPending(topic.create(id, body, placement), topic.timeOf({ kind: 'delay', ms: 0 }));
  }

  private async takeAll(
    name: string,
    state: 'pending' | 'dead',
    use: (topic: MemoryTopic, entry: Entry) => void,
  ): Promise<number> {
    const topic = this.all.get(name);
    if (!topic) return 0;
    while (expiredIn(topic, state) > 0) topic.tracking?.sweep();
    const total = topic[state].size;
    let taken = 0;
    for (let entry; taken < total && (entry = topic[state].first);) {
      topic.lift(entry);
      topic.saving(use(topic, entry));
      if (++taken % MESSAGES_PER_STEP === 0) await setImmediate();
    }
    return taken;
  }
}
