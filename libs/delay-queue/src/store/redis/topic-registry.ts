import { sourceOfNotices } from '../notices.js';
import type { Gateway } from './connection/gateway.js';
import type { Keys } from './keys.js';
import { register, scanRegistry } from './scripts/registry.js';

/** The list of topics. It has a Cluster slot of its own, so no topic's script can write to it. */
export class TopicRegistry {
  private readonly known = new Set<string>();

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
  ) {}

  /** Lists a topic, unless this process has already. No message waits for this. */
  note(topic: string): void {
    if (!this.known.has(topic) && !sourceOfNotices(topic)) this.add(topic);
  }

  add(topic: string): void {
    this.known.add(topic);
    // After a failure, the topic's next use tries again.
    this.send(topic).catch(() => this.known.delete(topic));
  }

  async list(): Promise<string[]> {
    const names = new Set(this.known);
    let cursor = '0';
    do {
      const [next, some] = await this.lane().call(scanRegistry, cursor);
      for (const name of some) names.add(name);
      cursor = next;
    } while (cursor !== '0');
    return [...names];
  }

  /** One short script, however many topics there are. */
  async probe(): Promise<void> {
    await this.lane().call(scanRegistry, '0');
  }

  private async send(topic: string): Promise<void> {
    await this.lane().call(register, topic);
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
