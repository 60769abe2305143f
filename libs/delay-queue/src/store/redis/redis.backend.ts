import { errorText } from '../../values/log.js';
import type { Backend } from '../backend.js';
import { Gateway, type GatewayOptions } from './connection/gateway.js';
import { dbOf, isCluster, keyPrefixOf } from './connection/redis-source.js';
import { Keys } from './keys.js';
import { RedisAdminStore } from './redis-admin.store.js';
import { RedisDuplicateStore } from './redis-duplicate.store.js';
import { RedisQueueStore } from './redis-queue.store.js';
import { TopicRegistry } from './topic-registry.js';

export class RedisBackend implements Backend {
  readonly queue: RedisQueueStore;
  readonly admin: RedisAdminStore;
  readonly duplicates: RedisDuplicateStore;
  private readonly gateway: Gateway;
  private readonly registry: TopicRegistry;

  constructor(private readonly options: GatewayOptions & { readonly prefix: string }) {
    const { template, prefix } = options;
    const keys = new Keys(keyPrefixOf(template) + prefix, dbOf(template));
    this.gateway = new Gateway(options, keys.registry);
    const registry = (this.registry = new TopicRegistry(this.gateway, keys));
    this.queue = new RedisQueueStore(this.gateway, keys, registry);
    this.admin = new RedisAdminStore(this.queue, registry);
    this.duplicates = new RedisDuplicateStore(this.gateway, keys, isCluster(template));
  }

  async open(): Promise<void> {
    await this.gateway.connected();
    await this.warnOfEviction();
  }

  /** Makes a real call, which also finds a Redis that is connected but stalled or busy. */
  async problems(): Promise<string[]> {
    const { address, error } = this.gateway;
    if (error) return [`Redis at ${address} is unavailable (${error.message}).`];
    try {
      await this.registry.probe();
      return [];
    } catch (failure) {
      return [errorText(failure)];
    }
  }

  close(graceMs: number): Promise<void> {
    return this.gateway.close(graceMs);
  }

  private async warnOfEviction(): Promise<void> {
    const master = this.gateway.topology.masters.find(({ isReady }) => isReady);
    // An ACL or a hosting service may deny INFO.
    const info = await master?.socket.send('info', ['memory']).catch(() => '');
    const policy = /^maxmemory_policy:(allkeys-\w+)/m.exec(String(info))?.[1];
    if (policy) {
      this.options.log.warn(
        `Redis's maxmemory-policy is ${policy}, so it may evict whole topics when it is full. ` +
          'Set it to noeviction.',
      );
    }
  }
}
