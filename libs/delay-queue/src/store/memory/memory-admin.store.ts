/* eslint-disable @typescript-eslint/require-await -- the interface is asynchronous for Redis's sake */
import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../../timers/clock.js';
import type { Limits } from '../../values/limits.js';
import { NO_GROUP } from '../../values/placement.js';
import { type AdminStore, isSelected, type Selection } from '../admin-store.js';
import { sourceOfNotices } from '../notices.js';
import type { MessageState } from '../queue-store.js';
import { type Entry, viewOf } from './entry.js';
import { countsOf, entriesIn, expiredIn, groupFactsOf, idsFor, isEmpty } from './looking.js';
import type { MemoryTopic, MemoryTopics } from './memory-topic.js';
import { cancel } from './producing.js';

const MESSAGES_PER_STEP = 5000;

export class MemoryAdminStore implements AdminStore {
  constructor(
    private readonly all: MemoryTopics,
    private readonly clock: Clock,
  ) {}

  async topics() {
    return [...this.all.keys()].filter((name) => !sourceOfNotices(name));
  }

  async counts(name: string) {
    return countsOf(this.all.get(name), this.clock.epochMs());
  }

  async list(name: string, state: MessageState, offset: number, limit: number) {
    return entriesIn(this.all.get(name), state, offset, limit).flatMap((one) => viewOf(one) ?? []);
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

  replayAll(name: string, diedByMs?: number) {
    return this.takeAll(name, 'dead', diedByMs, (topic, entry) => this.revive(topic, entry));
  }

  purge(name: string, state: 'pending' | 'dead', diedByMs?: number) {
    return this.takeAll(name, state, diedByMs, (topic, entry) => topic.forget(entry));
  }

  async removeIfEmpty(name: string) {
    if (!isEmpty(this.all, name, this.clock.epochMs())) return false;
    this.all.remove(name);
    return true;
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
    // A copy, so that the walk ends however many messages arrive.
    for (const id of [...idsFor(topic, selection)]) {
      const found = viewOf(topic!.find(id));
      if (found && isSelected(selection, found)) yield found;
      if (++seen % MESSAGES_PER_STEP === 0) await setImmediate();
    }
  }

  async cancelAll(name: string, selection: Selection) {
    const topic = this.all.get(name);
    const counts = { cancelled: 0, running: 0, missing: 0 };
    let seen = 0;
    for (const id of [...idsFor(topic, selection)]) {
      const found = viewOf(topic!.find(id));
      if (found && isSelected(selection, found)) counts[topic!.sweeping(cancel(topic!, id))]++;
      if (++seen % MESSAGES_PER_STEP === 0) await setImmediate();
    }
    return { cancelled: counts.cancelled, running: counts.running };
  }

  async *groups(name: string) {
    const topic = this.all.get(name);
    for (const one of [...(topic?.groups?.byName.keys() ?? [NO_GROUP])]) {
      const { group, pending, running } = groupFactsOf(topic, one);
      if (pending + running > 0) yield { group, pending, running };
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
    upToMs = Infinity,
    use: (topic: MemoryTopic, entry: Entry) => void,
  ): Promise<number> {
    const topic = this.all.get(name);
    if (!topic) return 0;
    while (expiredIn(topic, state) > 0) topic.tracking?.sweep();
    const total = topic[state].size;
    let taken = 0;
    for (let entry; taken < total && (entry = topic[state].first) && entry.placeMs <= upToMs;) {
      topic.lift(entry);
      topic.saving(use(topic, entry));
      if (++taken % MESSAGES_PER_STEP === 0) await setImmediate();
    }
    return taken;
  }
}
