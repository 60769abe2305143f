import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import { DuplicateCheckerService } from '../duplicates/duplicate-checker.service.js';
import { DelayQueueAdmin } from '../queue/delay-queue-admin.service.js';
import { DelayQueueService } from '../queue/delay-queue.service.js';
import type { Clock } from '../timers/clock.js';
import { readBoolean, readOptions } from '../values/arguments.js';
import { InvalidArgumentError } from '../values/errors.js';
import { DelayQueueFirstModule, DelayQueueLastModule } from './edge-modules.js';
import { HandlerExplorer } from './handler.explorer.js';
import { Lifecycle } from './lifecycle.js';
import type {
  DelayQueueAsyncOptions,
  DelayQueueOptions,
  DelayQueueOptionsFactory,
} from './options.js';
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

function optionProviders({
  inject,
  useFactory,
  useClass,
  useExisting,
}: DelayQueueAsyncOptions): Provider[] {
  if ([useFactory, useClass, useExisting].filter(Boolean).length !== 1) {
    throw new InvalidArgumentError(
      'Give forRootAsync exactly one of useFactory, useClass and useExisting.',
    );
  }
  if (useFactory) return [{ provide: OPTIONS, inject, useFactory }];
  const ask = (factory: DelayQueueOptionsFactory) => factory.createDelayQueueOptions();
  const provider = { provide: OPTIONS, inject: [(useClass ?? useExisting)!], useFactory: ask };
  return useClass ? [useClass, provider] : [provider];
}

/** Provides `DelayQueueService`, `DelayQueueAdmin` and `DuplicateCheckerService`. Import it once. */
@Module({})
export class DelayQueueModule {
  static forRoot(options: DelayQueueOptions & { isGlobal?: boolean } = {}): DynamicModule {
    // What is not an object is left as it is, for the option check to refuse.
    if (typeof options !== 'object' || options === null || Array.isArray(options))
      return DelayQueueModule.forRootAsync({ useFactory: () => options });
    const { isGlobal, ...rest } = options;
    // Behind a function, since Nest 10 serializes a module's metadata: clients, passwords and all.
    return DelayQueueModule.forRootAsync({ isGlobal, useFactory: () => rest });
  }

  static forRootAsync(options: DelayQueueAsyncOptions): DynamicModule {
    const keys = [
      'imports',
      'inject',
      'useFactory',
      'useClass',
      'useExisting',
      'isGlobal',
    ] as const;
    const { isGlobal = true } = readOptions(options, 'forRootAsync options', keys);
    const providers = optionProviders(options ?? {});
    return {
      module: DelayQueueModule,
      global: readBoolean(isGlobal, 'isGlobal'),
      imports: [...(options.imports ?? []), DelayQueueFirstModule, DelayQueueLastModule],
      providers: [...providers, ...PROVIDERS],
      exports: [DelayQueueService, DelayQueueAdmin, DuplicateCheckerService],
    };
  }
}
