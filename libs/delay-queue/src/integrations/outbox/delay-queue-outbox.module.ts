import { type DynamicModule, Inject, Injectable, Module, type OnModuleInit } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import { asAsyncOptions, readAsyncOptions } from '../../module/async-options.js';
import { findProvider } from '../../module/find-provider.js';
import { isLazilyLoaded } from '../../module/lazy-modules.js';
import { Runtime } from '../../module/runtime.js';
import { OUTBOX } from '../../module/tokens.js';
import { InvalidArgumentError } from '../../values/errors.js';
import { DelayQueueOutbox } from './delay-queue-outbox.service.js';
import type { DelayQueueOutboxAsyncOptions, DelayQueueOutboxOptions } from './options.js';
import { Outbox } from './outbox.js';
import { type OutboxSettings, readOutboxSettings } from './settings.js';

const OPTIONS = Symbol('DelayQueueOutboxOptions');

/** Makes the outbox on first use, when the queue's own providers are sure to exist. */
@Injectable()
class OutboxMaker implements OnModuleInit {
  private readonly settings: OutboxSettings;
  private outbox?: Outbox;

  constructor(
    @Inject(OPTIONS) options: unknown,
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
    @Inject(ModulesContainer) modules: ModulesContainer,
  ) {
    if (isLazilyLoaded(modules, OutboxMaker)) {
      throw new InvalidArgumentError(
        'DelayQueueOutboxModule was loaded lazily. Nest calls no boot hooks there, so nothing would be relayed. Import it in the root module.',
      );
    }
    this.settings = readOutboxSettings(options);
  }

  readonly find = (): Outbox =>
    (this.outbox ??= new Outbox(
      findProvider(this.moduleRef, Runtime, 'DelayQueueOutboxModule'),
      this.settings,
    ));

  /** The queue opens and closes the outbox. This fails the boot if there is no queue. */
  onModuleInit(): void {
    this.find();
  }
}

/** Provides `DelayQueueOutbox`, and runs its relay. Import it once, beside `DelayQueueModule`. */
@Module({})
export class DelayQueueOutboxModule {
  /**
   * Sets the outbox up, as a global module unless `isGlobal` is `false`. It needs the `pg` or `mysql2`
   * package, and the boot fails if the database is out of reach.
   *
   * @example
   * ```ts
   * DelayQueueOutboxModule.forRoot({ postgres: process.env.DATABASE_URL });
   * ```
   */
  static forRoot(options: DelayQueueOutboxOptions & { isGlobal?: boolean }): DynamicModule {
    return DelayQueueOutboxModule.forRootAsync(asAsyncOptions(options));
  }

  /** Sets the outbox up as `forRoot` does, with options that come from other providers. */
  static forRootAsync(options: DelayQueueOutboxAsyncOptions): DynamicModule {
    const { global, imports, providers } = readAsyncOptions(options, OPTIONS, (factory) =>
      factory.createDelayQueueOutboxOptions(),
    );
    const inject = [OutboxMaker];
    return {
      module: DelayQueueOutboxModule,
      global,
      imports,
      providers: [
        ...providers,
        OutboxMaker,
        { provide: OUTBOX, inject, useFactory: ({ find }: OutboxMaker) => find },
        {
          provide: DelayQueueOutbox,
          inject,
          useFactory: ({ find }: OutboxMaker) => new DelayQueueOutbox(find),
        },
      ],
      exports: [DelayQueueOutbox],
    };
  }
}
