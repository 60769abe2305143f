import type { Type } from '@nestjs/common';
import type { ModuleRef } from '@nestjs/core';
import { InvalidArgumentError } from '../values/errors.js';

/** Finds one of the queue's providers for an optional entry point, whose module need not import the queue's. */
export function findProvider<Found>(
  moduleRef: ModuleRef,
  type: Type<Found>,
  seeker: string,
): Found {
  try {
    return moduleRef.get(type, { strict: false });
  } catch (cause) {
    throw new InvalidArgumentError(
      `${seeker} found no queue. Import DelayQueueModule.forRoot(), or a module that does.`,
      { cause },
    );
  }
}
