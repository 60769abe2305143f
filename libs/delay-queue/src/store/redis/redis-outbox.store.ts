import type { OutboxStore } from '../relayed.js';
import type { Gateway } from './gateway.js';
import type { Keys } from './keys.js';
import * as lua from './lua/bundle.generated.js';
import { single } from './operations/single.js';

const marking = single<[mark: string, puts: boolean], boolean>(lua.outboxMark, 'repeatable');

export class RedisOutboxStore implements OutboxStore {
  readonly address: string;

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
  ) {
    this.address = `${gateway.address}, db ${keys.db}, keys ${keys.root}:*`;
  }

  hasMark(mark: string): Promise<boolean> {
    return this.call(mark, false);
  }

  async putMark(mark: string): Promise<void> {
    await this.call(mark, true);
  }

  async ring(news: string): Promise<void> {
    const master = this.gateway.topology.masters.find(({ isReady }) => isReady);
    if (!master) throw new Error('Redis is out of reach.');
    await master.send('publish', [this.keys.outboxChannel, news]);
  }

  listen(heard: (news?: string) => void): () => void {
    return this.gateway.listen(this.keys.outboxChannel, {
      message: (bytes) => heard(bytes.toString()),
      resync: () => heard(),
    });
  }

  private call(mark: string, puts: boolean): Promise<boolean> {
    const target = (name: string) => ({ name, keys: [this.keys.outboxMarks], channel: '' });
    return this.gateway.lane('{outboxes}', target).call(marking, { args: [mark, puts] });
  }
}
