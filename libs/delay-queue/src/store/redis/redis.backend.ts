import { StoreUnavailableError } from '../../values/errors.js';
import { errorText } from '../../values/log.js';
import type { Backend } from '../backend.js';
import { Audiences } from './audience.js';
import { Gateway, type GatewayOptions } from './gateway.js';
import { dbOf, isCluster, keyPrefixOf } from './connection/redis-source.js';
import { evictionOn, fragilityOf } from './durability.js';
import { Keys } from './keys.js';
import { RedisAdminStore } from './redis-admin.store.js';
import { RedisDeclarationStore } from './redis-declaration.store.js';
import { RedisDuplicateStore } from './redis-duplicate.store.js';
import { RedisOutboxStore } from './redis-outbox.store.js';
import { RedisPermitStore } from './redis-permit.store.js';
import { RedisQueueStore } from './redis-queue.store.js';
import { RedisWaitStore } from './redis-wait.store.js';
import { checkServer, type Findings, type Usage } from './server-check.js';
import { TopicRegistry } from './topic-registry.js';

interface RedisBackendOptions extends GatewayOptions {
  readonly prefix: string;
  /** Asked once the handlers are known. Without it, the server is not checked. */
  readonly usage?: () => Usage;
  /** What the server refuses is then logged, and does not fail `open`. */
  readonly startWithoutRedis?: boolean;
  readonly allowEviction?: boolean;
}

export class RedisBackend implements Backend {
  readonly queue: RedisQueueStore;
  readonly admin: RedisAdminStore;
  readonly declarations: RedisDeclarationStore;
  readonly waits: RedisWaitStore;
  readonly permits: RedisPermitStore;
  readonly duplicates: RedisDuplicateStore;
  readonly outbox: RedisOutboxStore;
  private readonly gateway: Gateway;
  private readonly registry: TopicRegistry;
  private findings?: Findings;

  constructor(private readonly options: RedisBackendOptions) {
    const { template, prefix } = options;
    const keys = new Keys(keyPrefixOf(template) + prefix, dbOf(template));
    this.gateway = new Gateway(options, keys.registry);
    const registry = (this.registry = new TopicRegistry(this.gateway, keys));
    const audiences = new Audiences(this.gateway, keys);
    this.queue = new RedisQueueStore(this.gateway, keys, registry, audiences);
    this.admin = new RedisAdminStore(this.queue, registry, audiences);
    this.declarations = new RedisDeclarationStore(this.queue, registry, this.gateway, keys);
    this.waits = new RedisWaitStore(this.queue, this.gateway, keys);
    this.permits = new RedisPermitStore(this.gateway, keys);
    this.duplicates = new RedisDuplicateStore(this.gateway, keys, isCluster(template));
    this.outbox = new RedisOutboxStore(this.gateway, keys);
  }

  async open(): Promise<void> {
    await this.gateway.connected();
    if (this.findings) return;
    await this.checkAtBoot();
    this.gateway.witness.isOn = true;
    // Without findings the server is busy, and would hold the boot up.
    if (this.findings) await this.gateway.witness.check(1);
  }

  /** Makes a real call, which also finds a Redis that is connected but stalled or busy. */
  async problems(): Promise<string[]> {
    const { address, error } = this.gateway;
    if (error) return [`Redis at ${address} is unavailable (${error.message}).`];
    try {
      // Only a refusal is looked into again, since it may have been lifted.
      const [doubt, eviction] = await Promise.all([
        this.gateway.replicaDoubt(),
        this.eviction(),
        this.registry.probe(),
        this.refusal && this.check(),
      ]);
      if (this.refusal) return [this.refusal];
      if (eviction) return [eviction];
      return doubt ? [`Redis at ${address} cannot confirm writes (${doubt.message}).`] : [];
    } catch (failure) {
      return [this.refusal ?? errorText(failure)];
    }
  }

  close(graceMs: number): Promise<void> {
    return this.gateway.close(graceMs);
  }

  private get refusal(): string | undefined {
    const reason = this.findings?.refusal;
    return reason && `Cannot use Redis at ${this.gateway.address}: ${reason}`;
  }

  private async check(): Promise<void> {
    const usage = this.options.usage?.();
    const ground = usage && (await this.gateway.trialGround());
    if (!ground) return;
    this.findings = (await checkServer(ground.send, ground.key, usage)) ?? this.findings;
  }

  private async checkAtBoot(): Promise<void> {
    const [eviction] = await Promise.all([this.eviction(), this.check(), this.warnOfFragility()]);
    const { log, startWithoutRedis } = this.options;
    const { refusal = eviction, findings } = this;
    if (refusal && !startWithoutRedis) {
      throw new StoreUnavailableError(refusal, { outcome: 'not-applied' });
    }
    if (refusal) log.error(refusal);
    if (findings?.denied.length) {
      log.warn(
        `The Redis user may not run ${findings.denied.join(', ')}, so a call that needs one of ` +
          "them will reject. Unless that is meant, allow them in the user's ACL.",
      );
    }
  }

  private async eviction(): Promise<string | undefined> {
    if (this.options.allowEviction) return undefined;
    return (await Promise.all((await this.gateway.triedMasters()).map(evictionOn))).find(Boolean);
  }

  private async warnOfFragility(): Promise<void> {
    if (!this.options.usage?.().queue) return;
    const warnings = await Promise.all((await this.gateway.triedMasters()).map(fragilityOf));
    const first = warnings.find(Boolean);
    if (first) this.options.log.warn(first);
  }
}
