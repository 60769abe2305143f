import {
  Inject,
  Injectable,
  type InjectionToken,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { LazyModuleLoader, ModulesContainer } from '@nestjs/core';
import type { Handler } from '../handlers/handler.js';
import { inCleanScope } from '../timers/clean-scope.js';
import { Alarm, systemClock } from '../timers/clock.js';
import { InvalidArgumentError, StoreUnavailableError } from '../values/errors.js';
import { errorText } from '../values/log.js';
import { refuseMisplacedDeduplicate } from '../webhooks/placement.js';
import { chooseHandlers } from './handler-choice.js';
import { HandlerExplorer } from './handler.explorer.js';
import { afterLazyLoads, isLazilyLoaded } from './lazy-modules.js';
import type { OutboxLink } from './outbox-link.js';
import { Runtime } from './runtime.js';
import { OUTBOX } from './tokens.js';

const RECOVERY_PAUSE_MS = 1000;
/**
 * How much of a shutdown's time a `wait` gets. A handler's must outlast the abort, or its failure would use an
 * attempt. A request's ends early, since Node then keeps its connection open for some seconds more.
 */
const WAITING_SHARE = { whileDraining: 0.9, afterwards: 1 / 3 };

/** One for each module that provides the token. */
function instancesOf<T>(modules: ModulesContainer, token: InjectionToken): T[] {
  return [...modules.values()].flatMap(
    ({ providers }) => (providers.get(token)?.instance as T | undefined) ?? [],
  );
}

export const lifecyclesOf = (modules: ModulesContainer) =>
  instancesOf<Lifecycle>(modules, Lifecycle);

/** Ties the queue to the app's boot and shutdown. */
@Injectable()
export class Lifecycle implements OnModuleInit, OnApplicationShutdown {
  private initialized?: Promise<void>;
  private drainedInMs?: Promise<number>;
  private readonly retry = new Alarm(systemClock, () => void this.recoverInBackground());

  constructor(
    @Inject(Runtime) private readonly runtime: Runtime,
    @Inject(HandlerExplorer) private readonly explorer: HandlerExplorer,
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(LazyModuleLoader) loader: LazyModuleLoader,
  ) {
    // Not in a hook: a hybrid app takes messages before its hooks run.
    refuseMisplacedDeduplicate(modules);
    afterLazyLoads(loader, () => this.warnOfLatecomers());
    if (isLazilyLoaded(modules, Lifecycle)) {
      runtime.log.warn(
        'DelayQueueModule was loaded lazily. Nest calls no boot hooks there, so no handler runs. Import it in the root module.',
      );
    }
  }

  /** Nest 10 and 11 run every hook twice in a hybrid app with `deferInitialization`. */
  onModuleInit(): Promise<void> {
    return (this.initialized ??= inCleanScope(() => this.initialize()));
  }

  private async initialize(): Promise<void> {
    const { settings, consumers, log } = this.runtime;
    if (settings.isMemoryByDefault) {
      log.warn(
        "Messages are kept in memory and lost at a restart. Pass `redis`, or store: 'memory'.",
      );
    }
    try {
      this.runtime.outbox = this.findOutbox();
      consumers.addAll(this.findHandlers());
      if (settings.startWithoutRedis) void this.recoverInBackground();
      else await this.recover();
      await this.runtime.outbox?.open();
    } catch (error) {
      // Nest does not close an app that failed to boot.
      await this.runtime.close(0);
      throw error;
    }
  }

  /** Called after the app's own bootstrap hooks: see edge-modules.ts. */
  start(): void {
    this.runtime.consumers.start();
  }

  /** Called before the app's own providers are destroyed: see edge-modules.ts. */
  drain(): Promise<number> {
    return (this.drainedInMs ??= this.finishWork());
  }

  /** After the HTTP server has closed, so its last requests could still schedule. */
  async onApplicationShutdown(): Promise<void> {
    const leftMs = this.runtime.settings.shutdownTimeoutMs - (await this.drain());
    const endMs = performance.now() + leftMs;
    this.retry.clear();
    // Those requests may have begun more runs of `once`.
    await this.runtime.duplicates.runner.finish(leftMs / 2);
    await this.runtime.close(endMs - performance.now());
  }

  private async finishWork(): Promise<number> {
    const { consumers, duplicates, waiters, settings } = this.runtime;
    const startMs = performance.now();
    waiters.closeWithin(settings.shutdownTimeoutMs * WAITING_SHARE.whileDraining);
    await Promise.all([consumers.drain(), duplicates.runner.finish(settings.shutdownTimeoutMs)]);
    await waiters.lookAgain();
    const tookMs = performance.now() - startMs;
    waiters.closeWithin(settings.shutdownTimeoutMs * WAITING_SHARE.afterwards - tookMs);
    return tookMs;
  }

  private findHandlers(): Handler[] {
    if (lifecyclesOf(this.modules).length > 1) {
      throw new InvalidArgumentError(
        'DelayQueueModule is configured twice, so each handler would run in two queues. Call forRoot in the root module only.',
      );
    }
    const { settings, log } = this.runtime;
    return chooseHandlers(this.explorer.explore(settings), settings, log);
  }

  private findOutbox(): OutboxLink | undefined {
    const [find, second] = instancesOf<() => OutboxLink>(this.modules, OUTBOX);
    if (!second) return find?.();
    throw new InvalidArgumentError(
      'DelayQueueOutboxModule is configured twice, and an app has one outbox. Call forRoot in the root module only.',
    );
  }

  private warnOfLatecomers(): void {
    const { settings, log } = this.runtime;
    // A list in `consume` names only handlers that the boot has found.
    if (!this.initialized || settings.consume) return;
    for (const label of this.explorer.latecomers()) {
      log.warn(
        `The handler ${label} does not run: its module was loaded lazily, after handlers were discovered. ` +
          'Import that module at boot, and load lazily from inside the handler if need be.',
      );
    }
  }

  private async recover(): Promise<void> {
    await this.runtime.backend.open();
    await this.runtime.consumers.recover();
  }

  private async recoverInBackground(): Promise<void> {
    try {
      await this.recover();
    } catch (error) {
      if (this.runtime.isClosed) return;
      if (error instanceof StoreUnavailableError)
        this.retry.set(performance.now() + RECOVERY_PAUSE_MS);
      else this.runtime.log.error(`Recovery failed: ${errorText(error)}`);
    }
  }
}
