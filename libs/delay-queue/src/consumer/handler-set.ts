import type { Handler } from '../handlers/handler.js';
import { InvalidArgumentError } from '../values/errors.js';
import { assertPool, type Limits } from '../values/limits.js';
import { quote } from '../values/log.js';
import { HandlerConsumer } from './handler-consumer.js';
import { Pool } from './pools/pool.js';
import type { ConsumerContext } from './shared/consumer-context.js';

/** The handlers that this process runs, one for each topic, and the pools that they share. */
export class HandlerSet {
  readonly byTopic = new Map<string, HandlerConsumer>();
  private readonly pools = new Map<string, Pool>();
  /** What `setConcurrency` was given before the decorated handlers were known. */
  private early: Map<string, number> | undefined = new Map();

  constructor(
    private readonly context: ConsumerContext,
    pools: ReadonlyMap<string, Limits>,
  ) {
    for (const [name, limits] of pools) this.pools.set(name, new Pool(context, name, limits));
  }

  add(handler: Handler): HandlerConsumer {
    const { topic, settings } = handler;
    const rival = this.byTopic.get(topic.name)?.handler.label;
    if (rival) {
      throw new InvalidArgumentError(
        `Topic ${quote(topic.name)} has a handler already, ${rival}. A process has one for each topic.`,
      );
    }
    const pool = settings.pool === undefined ? undefined : this.pools.get(settings.pool);
    // It outlives the request that may be making it.
    const consumer = this.context.rootScope.runInAsyncScope(
      () => new HandlerConsumer(this.context, handler, pool),
    );
    this.byTopic.set(topic.name, consumer);
    return consumer;
  }

  /** The decorated handlers have all been added. */
  endDiscovery(): void {
    const early = this.early ?? [];
    this.early = undefined;
    for (const [topic, concurrency] of early) this.setConcurrency(topic, concurrency);
  }

  setConcurrency(topic: string, concurrency: number): void {
    const consumer = this.byTopic.get(topic);
    if (consumer) return consumer.setConcurrency(concurrency);
    if (this.early) return void this.early.set(topic, concurrency);
    throw new InvalidArgumentError(
      `\`setConcurrency\` changes this process alone, which runs no handler for the topic ${quote(topic)}. ` +
        (this.pools.has(topic)
          ? `For the pool, write { pool: ${quote(topic)} }.`
          : 'Check its spelling, and `consume`.'),
    );
  }

  setPoolConcurrency(name: string, concurrency: number): void {
    assertPool(name, this.pools);
    this.pools.get(name)!.setConcurrency(concurrency);
    for (const { settings, loop } of this.byTopic.values()) if (settings.pool === name) loop.poke();
  }

  close(): void {
    for (const { rate } of this.pools.values()) rate?.close();
  }
}
