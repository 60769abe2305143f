import { sourceOfNotices } from '../notices.js';
import type { Gateway } from './gateway.js';
import type { Keys } from './keys.js';
import { register, scanRegistry, unregister } from './operations/registry.js';

/** The list of topics. It has a Cluster slot of its own, so no topic's script can write to it. */
export class TopicRegistry {
  /** What this process has listed, and whether Redis has confirmed that. */
  private readonly known = new Map<string, { isConfirmed: boolean }>();

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
  ) {}

  /** Lists a topic, unless this process has already. No message waits for this. */
  note(topic: string): void {
    if (!this.known.has(topic) && !sourceOfNotices(topic)) this.add(topic);
  }

  /** Makes the next `note` list it again, since another process may have removed it. */
  doubt(topic: string): void {
    this.known.delete(topic);
  }

  add(topic: string): void {
    const entry = { isConfirmed: false };
    this.known.set(topic, entry);
    this.send(topic).then(
      () => (entry.isConfirmed = true),
      // The topic's next use tries again.
      () => this.known.delete(topic),
    );
  }

  /** One that this process had listed, and Redis no longer does, stays only if it `isInUse`. */
  async list(isInUse: (topic: string) => Promise<boolean>): Promise<string[]> {
    const known = [...this.known];
    const names = new Set(known.filter(([, one]) => !one.isConfirmed).map(([name]) => name));
    let cursor = '0';
    do {
      const [next, some] = await this.lane().call(scanRegistry, { args: [cursor] });
      for (const name of some) names.add(name);
      cursor = next;
    } while (cursor !== '0');

    const missing = known.filter(([name]) => !names.has(name));
    const checks = missing.map(async ([name, entry]) => {
      if (await isInUse(name)) names.add(name);
      else if (this.known.get(name) === entry) this.known.delete(name);
    });
    await Promise.all(checks);
    return [...names];
  }

  /**
   * For a topic whose keys have just been removed. A producer may have made it anew and listed it
   * in between, so it is looked at once more.
   */
  async remove(topic: string, isInUse: (topic: string) => Promise<boolean>): Promise<void> {
    this.known.delete(topic);
    try {
      await this.lane().call(unregister, { args: [topic] }, topic);
      if (await isInUse(topic)) await this.send(topic);
    } catch (error) {
      this.add(topic);
      throw error;
    }
  }

  /** One short script, however many topics there are. */
  async probe(): Promise<void> {
    await this.lane().call(scanRegistry, { args: ['0'] });
  }

  private async send(topic: string): Promise<void> {
    await this.lane().call(register, topic, topic);
  }

  private lane() {
    // Braces keep the name apart from every topic's.
    return this.gateway.lane('{topics}', (name) => ({
      name,
      keys: [this.keys.registry],
      channel: '',
    }));
  }
}
