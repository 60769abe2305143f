/* eslint-disable @typescript-eslint/require-await -- the interface is asynchronous for Redis's sake */
import { isSeries } from '../../values/recurrence.js';
import type { DeclarationStore, InForce } from '../declaration-store.js';
import { noticeQueueOf } from '../notices.js';
import { viewOf } from './entry.js';
import type { MemoryTopics } from './memory-topic.js';
import { cancel } from './producing.js';

/** No other process reaches this store. Its generations are handlers that have been made and closed in this one. */
export class MemoryDeclarationStore implements DeclarationStore {
  constructor(private readonly topics: MemoryTopics) {}

  async read(name: string) {
    const topic = this.topics.open(name);
    return {
      revision: topic.declarations ?? '',
      declarations: topic.declarations,
      settings: JSON.stringify(topic.settings),
      onDead: !!topic.tracking?.notices,
      series: [...topic.declared].map(([id, by]) => ({ id, by, exists: !!viewOf(topic.find(id)) })),
      nowMs: topic.clock.epochMs(),
    };
  }

  async write(name: string, revision: string, { declarations, settings, onDead }: InForce) {
    const topic = this.topics.open(name);
    if (revision !== (topic.declarations ?? '')) return false;
    topic.declarations = declarations;
    topic.configure(settings);
    if (onDead) topic.useTracking().notices = this.topics.open(noticeQueueOf(name));
    else if (topic.tracking) topic.tracking.notices = undefined;
    for (const watcher of topic.watchers) watcher.declared?.();
    return topic.sweeping(declarations);
  }

  async endSeries(name: string, id: string, by: string) {
    const topic = this.topics.open(name);
    if (topic.declared.get(id) !== by) return false;
    topic.declared.delete(id);
    const found = viewOf(topic.find(id));
    return !!found && isSeries(found.body) && topic.sweeping(cancel(topic, id)) !== 'missing';
  }

  attend(name: string, generation: number) {
    const [{ attending }, attendant] = [this.topics.open(name), { generation }];
    attending.add(attendant);
    return { async seen() {}, leave: () => void attending.delete(attendant) };
  }

  async isAttended(name: string, generation: number) {
    return [...this.topics.open(name).attending].some((one) => one.generation === generation);
  }
}
