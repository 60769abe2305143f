// What `forRoot` and `forRootAsync` share, for the queue's module and the outbox's.
import type { Provider, Type } from '@nestjs/common';
import { readBoolean, readOptions } from '../values/arguments.js';
import { InvalidArgumentError } from '../values/errors.js';
import type { DelayQueueAsyncOptions } from './options.js';

const KEYS = ['imports', 'inject', 'useFactory', 'useClass', 'useExisting', 'isGlobal'] as const;

interface AsyncOptions<Factory> extends Pick<
  DelayQueueAsyncOptions,
  'imports' | 'inject' | 'isGlobal'
> {
  useFactory?: (...args: unknown[]) => unknown;
  useClass?: Type<Factory>;
  useExisting?: Type<Factory>;
}

/** Puts options behind a function, since Nest 10 serializes a module's metadata: clients, passwords and all. */
export function asAsyncOptions<Options>(options: Options & { isGlobal?: boolean }) {
  // What is not an object is left as it is, for the option check to refuse.
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    return { useFactory: (): Options => options };
  }
  const { isGlobal, ...rest } = options;
  return { isGlobal, useFactory: () => rest as Options };
}

/** The parts of a dynamic module that provide its options as `provide`. `ask` gets them from a class. */
export function readAsyncOptions<Factory>(
  options: AsyncOptions<Factory> | undefined,
  provide: symbol,
  ask: (factory: Factory) => unknown,
) {
  const { isGlobal = true } = readOptions(options, 'forRootAsync options', KEYS);
  const { imports, inject, useFactory, useClass, useExisting } = options ?? {};
  if ([useFactory, useClass, useExisting].filter(Boolean).length !== 1) {
    throw new InvalidArgumentError(
      'Give forRootAsync exactly one of useFactory, useClass and useExisting.',
    );
  }
  const providers: Provider[] = useFactory
    ? [{ provide, inject, useFactory }]
    : [{ provide, inject: [(useClass ?? useExisting)!], useFactory: ask }];
  if (useClass) providers.unshift(useClass);
  return { global: readBoolean(isGlobal, 'isGlobal'), imports: imports ?? [], providers };
}
