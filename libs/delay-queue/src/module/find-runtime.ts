import type { ModuleRef } from '@nestjs/core';
import { InvalidArgumentError } from '../values/errors.js';
import { Runtime } from './runtime.js';

/** For an optional entry point, whose module need not import the queue's. */
export function findRuntime(moduleRef: ModuleRef, seeker: string): Runtime {
  try {
    return moduleRef.get(Runtime, { strict: false });
  } catch (cause) {
    throw new InvalidArgumentError(
      `${seeker} found no queue. Import DelayQueueModule.forRoot(), or a module that does.`,
      { cause },
    );
  }
}
