import type { EndingListener, Look, WaitStore } from '../endings.js';
import { isLive } from './entry.js';
import type { MemoryTopics } from './memory-topic.js';

export class MemoryWaitStore implements WaitStore {
  private readonly listeners = new Map<string, EndingListener>();

  constructor(private readonly topics: MemoryTopics) {}

  look(name: string, id: string, mark?: number): Promise<Look> {
    const topic = this.topics.get(name);
    const tracking = topic?.useTracking();
    const found = {
      keepsHistory: !!topic?.settings?.history,
      isLive: isLive(topic?.entries.get(id)),
    };
    const { order: stamp = 0, ending } = tracking?.lastOf(id) ?? {};
    if (found.isLive && mark !== undefined) {
      tracking!.waiters.set(id, (told) => this.listeners.get(name)?.ended(id, mark, told));
      return Promise.resolve({ ...found, stamp });
    }
    tracking?.waiters.delete(id);
    return Promise.resolve({
      ...found,
      stamp,
      ending: stamp > (tracking?.gap ?? 0) ? ending : undefined,
    });
  }

  listen(name: string, listener: EndingListener): () => void {
    this.listeners.set(name, listener);
    return () => this.listeners.delete(name);
  }
}
