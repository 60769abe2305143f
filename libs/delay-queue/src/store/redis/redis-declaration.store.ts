import { type DeclarationStore, type InForce, usesGroups } from '../declaration-store.js';
import type { Gateway } from './gateway.js';
import type { Keys } from './keys.js';
import { endSeries, read, write } from './operations/declarations.js';
import type { RedisQueueStore } from './redis-queue.store.js';

export class RedisDeclarationStore implements DeclarationStore {
  constructor(
    private readonly queue: RedisQueueStore,
    private readonly gateway: Gateway,
    private readonly keys: Keys,
  ) {}

  read(topic: string) {
    return this.queue.lane(topic).call(read, { args: [] });
  }

  write(topic: string, revision: string, { declarations, settings, onDead }: InForce) {
    return this.queue.lane(topic).call(write, {
      args: [revision, declarations, JSON.stringify(settings), onDead, usesGroups(settings)],
    });
  }

  endSeries(topic: string, id: string, by: string) {
    return this.queue.lane(topic).call(endSeries, { args: [id, by] }, id);
  }

  attend(topic: string, generation: number) {
    const channel = this.keys.generationChannel(topic, generation);
    return { leave: this.gateway.listen(channel), seen: () => this.gateway.listening(channel) };
  }

  isAttended(topic: string, generation: number) {
    return this.gateway.isHeard(this.keys.generationChannel(topic, generation));
  }
}
