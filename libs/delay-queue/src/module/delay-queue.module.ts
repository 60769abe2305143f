import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { DuplicateCheckerService } from '../duplicates/duplicate-checker.service.js';
import { DelayQueueAdmin } from '../queue/delay-queue-admin.service.js';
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
  fromRuntime(DelayQueueService, (runtime) => new DelayQueueService(runtime)),
  fromRuntime(DelayQueueAdmin, (runtime) => new DelayQueueAdmin(runtime)),
  fromRuntime(
    DuplicateCheckerService,
    (runtime) => new DuplicateCheckerService(runtime.duplicates),
  ),
  HandlerExplorer,
  Lifecycle,
];

/** Provides `DelayQueueService`, `DelayQueueAdmin` and `DuplicateCheckerService`. Import it once. */
@Module({})
export class DelayQueueModule {
  static forRoot(options: DelayQueueOptions & { isGlobal?: boolean } = {}): DynamicModule {
    return DelayQueueModule.forRootAsync(asAsyncOptions(options));
  }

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
