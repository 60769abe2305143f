import { Logger } from '@nestjs/common';
import type { SchedulerRegistry } from '@nestjs/schedule';
import { ConsumerRegistry } from '../consumer/consumer-registry.js';
import type { DuplicatesContext } from '../duplicates/duplicate-checker.service.js';
import { OnceRunner } from '../duplicates/once-runner.js';
import type { QueueContext } from '../queue/queue-context.js';
import { Waiters } from '../queue/waiting/waiters.js';
import { Chain } from '../reporting/chain.js';
import { ContextLink } from '../reporting/context-link.js';
import { Events } from '../reporting/events.js';
import { Telemetry } from '../reporting/telemetry.js';
import type { Backend } from '../store/backend.js';
import { createMemoryBackend } from '../store/memory/memory.backend.js';
import { RedisBackend } from '../store/redis/redis.backend.js';
import type { Usage } from '../store/redis/server-check.js';
import { type Clock, systemClock } from '../timers/clock.js';
import { QueueClosedError } from '../values/errors.js';
import type { Log } from '../values/log.js';
import { PayloadCodec } from '../values/payload.js';
import type { OutboxLink } from './outbox-link.js';
import { readSettings, type Settings } from './settings.js';

const DEFAULT_TAKE_TIMEOUT_MS = 300_000;
const SWEEPER = 'duplicate-sweeper';

/** The parts of one app's queue, wired together. Making them opens no socket and sets no timer. */
export class Runtime implements QueueContext {
  readonly log: Log = new Logger('DelayQueue');
  readonly warnings = new Set<string>();
  readonly events = new Events(this.log);
  readonly telemetry = new Telemetry();
  readonly chain = new Chain();
  readonly settings: Settings;
  readonly clock: Clock;
  readonly codec: PayloadCodec;
  readonly backend: Backend;
  readonly consumers: ConsumerRegistry;
  readonly waiters: Waiters;
  readonly duplicates: DuplicatesContext;
  readonly takeTimeoutMs: number;
  readonly isUnderTest: boolean;
  /** Set at boot, if the app has one. */
  outbox: OutboxLink | undefined;
  isClosed = false;

  constructor(
    options: unknown,
    testClock: Clock | null,
    private readonly scheduler: SchedulerRegistry,
  ) {
    const { log, events, telemetry, chain } = this;
    this.isUnderTest = !!testClock;
    const settings = (this.settings = readSettings(options, this.isUnderTest));
    const clock = (this.clock = testClock ?? systemClock);
    const codec = (this.codec = new PayloadCodec(settings.maxPayloadBytes, settings.serializer));
    this.backend = this.createBackend();
    this.takeTimeoutMs = settings.handlerDefaults.timeoutMs ?? DEFAULT_TAKE_TIMEOUT_MS;

    const contextLink = settings.context && new ContextLink(settings.context);
    if (contextLink) chain.wrapIn(contextLink);

    // A virtual clock loses no wake-ups, and would stop at every recheck on its way.
    const recheckMs = testClock ? Infinity : settings.recheckMs;
    const { queue: store, admin, declarations, permits, waits } = this.backend;
    const stores = { store, admin, declarations, permits };
    this.consumers = new ConsumerRegistry(
      { ...stores, clock, codec, log, events, telemetry, chain, contextLink, recheckMs },
      settings.handlerDefaults,
      settings.shutdownTimeoutMs,
      settings.pools,
    );
    const hasDeclared = (topic: string) => this.consumers.hasDeclared(topic);
    this.waiters = new Waiters({ store: waits, clock, hasDeclared });
    this.duplicates = {
      store: this.backend.duplicates,
      runner: new OnceRunner(this.backend.duplicates, codec, clock, log),
      ttlMs: settings.duplicates.ttlMs,
      givenTtlMs: settings.duplicates.givenTtlMs,
      telemetry,
      assertOpen: () => this.assertOpen(),
    };
  }

  assertOpen(): void {
    if (this.isClosed) throw new QueueClosedError();
  }

  async close(graceMs: number): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.waiters.close();
    this.consumers.close();
    this.duplicates.runner.close();
    // Side by side: the relay starts no further step, and the store answers those that it has.
    await Promise.all([this.outbox?.close(graceMs), this.backend.close(graceMs)]);
  }

  /** The queue and the duplicate checker may each be in memory or on Redis. */
  private createBackend(): Backend {
    const { settings, clock, log, events } = this;
    const { template, prefix, commandTimeoutMs: timeoutMs, heartbeatMs, duplicates } = settings;
    const { credentials, startWithoutRedis, allowEviction } = settings;
    const { maxEntries } = duplicates;
    const memory = createMemoryBackend({ clock, log, maxEntries, startSweeper: this.startSweeper });
    if (!template) return memory;

    const redis = new RedisBackend({
      template,
      credentials,
      prefix,
      timeoutMs,
      waitForReplicas: settings.store === 'redis' ? settings.waitForReplicas : 0,
      heartbeatMs,
      log,
      events,
      startWithoutRedis,
      allowEviction,
      usage: () => this.redisUsage(),
    });
    const { queue, admin, declarations, waits, permits, outbox } = { memory, redis }[
      settings.store
    ];
    return {
      queue,
      admin,
      declarations,
      waits,
      permits,
      outbox,
      duplicates: { memory, redis }[duplicates.store].duplicates,
      open: () => redis.open(),
      problems: () => redis.problems(),
      close: async (graceMs) =>
        void (await Promise.all([memory.close(graceMs), redis.close(graceMs)])),
    };
  }

  private redisUsage(): Usage {
    const queue = this.settings.store === 'redis';
    const consumers = queue ? this.consumers.all : [];
    const { pools } = this.settings;
    return {
      queue,
      duplicates: this.settings.duplicates.store === 'redis',
      handlers: consumers.length > 0,
      rateLimit: consumers.some(
        ({ settings }) => settings.rateLimit ?? pools.get(settings.pool ?? '')?.rateLimit,
      ),
    };
  }

  private readonly startSweeper = (sweep: () => void) => {
    this.scheduler.addInterval(
      SWEEPER,
      setInterval(sweep, this.settings.duplicates.clearPeriodMs).unref(),
    );
    return () => this.scheduler.deleteInterval(SWEEPER);
  };
}
