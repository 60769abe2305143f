import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { DuplicateCheckerService } from '../duplicates/duplicate-checker.service.js';
import { DelayQueueAdmin } from '../admin/delay-queue-admin.service.js';
import { DelayQueueService } from '../queue/delay-queue.service.js';
import type { Clock } from '../timers/clock.js';
import { asAsyncOptions, readAsyncOptions } from './async-options.js';
import { DelayQueueFirstModule, DelayQueueLastModule } from './edge-modules.js';
import { HandlerExplorer } from './handler.explorer.js';
import { Lifecycle } from './lifecycle.js';
import type { DelayQueueAsyncOptions, DelayQueueOptions } from './options.js';
import { Runtime } from './runtime.js';
import { OPTIONS, RUNTIME_OBSERVER, SCHEDULER_REGISTRY, TEST_CLOCK } from './tokens.js';

const fromRuntime = <T>(
  provide: abstract new (...args: never[]) => T,
  make: (runtime: Runtime) => T,
) => ({
  provide,
  inject: [Runtime],
  useFactory: make,
});

const PROVIDERS: Provider[] = [
  { provide: TEST_CLOCK, useValue: null },
  { provide: SCHEDULER_REGISTRY, useClass: SchedulerRegistry },
  {
    provide: Runtime,
    inject: [OPTIONS, TEST_CLOCK, SCHEDULER_REGISTRY, { token: RUNTIME_OBSERVER, optional: true }],
    useFactory: (
      options: unknown,
      testClock: Clock | null,
      scheduler: SchedulerRegistry,
      observe?: (runtime: Runtime) => void,
    ) => {
      const runtime = new Runtime(options, testClock, scheduler);
      observe?.(runtime);
      return runtime;
    },
  },
  {
    provide: DelayQueueService,
    inject: [Runtime, HandlerExplorer],
    useFactory: (runtime: Runtime, explorer: HandlerExplorer) =>
      new DelayQueueService(runtime, (...args) => explorer.readFunction(runtime.settings, ...args)),
  },
  fromRuntime(DelayQueueAdmin, (runtime) => new DelayQueueAdmin(runtime)),
  fromRuntime(
    DuplicateCheckerService,
    (runtime) => new DuplicateCheckerService(runtime.duplicates),
  ),
  HandlerExplorer,
  Lifecycle,
];

/**
 * Runs the app's handlers, and provides `DelayQueueService`, `DelayQueueAdmin` and
 * `DuplicateCheckerService`. Import it once, in the root module.
 */
@Module({})
export class DelayQueueModule {
  /**
   * Sets the queue up, as a global module unless `isGlobal` is `false`. Without `redis` it keeps
   * messages in memory, and loses them at a restart. Call `app.enableShutdownHooks()`, so that
   * running handlers can finish.
   *
   * @example
   * ```ts
   * DelayQueueModule.forRoot({ redis: process.env.REDIS_URL });
   * ```
   */
  static forRoot(options: DelayQueueOptions & { isGlobal?: boolean } = {}): DynamicModule {
    return DelayQueueModule.forRootAsync(asAsyncOptions(options));
  }

  /**
   * Sets the queue up as `forRoot` does, with options that come from other providers.
   *
   * @example
   * ```ts
   * DelayQueueModule.forRootAsync({
   *   imports: [ConfigModule],
   *   inject: [ConfigService],
   *   useFactory: (config: ConfigService) => ({ redis: config.get('REDIS_URL') }),
   * });
   * ```
   */
  static forRootAsync(options: DelayQueueAsyncOptions): DynamicModule {
    const { global, imports, providers } = readAsyncOptions(options, OPTIONS, (factory) =>
      factory.createDelayQueueOptions(),
    );
    return {
      module: DelayQueueModule,
      global,
      imports: [...imports, DelayQueueFirstModule, DelayQueueLastModule],
      providers: [...providers, ...PROVIDERS],
      exports: [DelayQueueService, DelayQueueAdmin, DuplicateCheckerService],
    };
  }
}
