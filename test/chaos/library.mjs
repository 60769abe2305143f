// The library under test. The runner names its build in the environment, which its children inherit.
import { importBuild } from '../support/released.mjs';

export const {
  DelayQueueAdmin,
  DelayQueueModule,
  DelayQueueService,
  DuplicateCheckerService,
  NonRetryableError,
  OnDead,
  OnDelayed,
  OnDelayedBatch,
  StoreUnavailableError,
} = await importBuild(process.env.CHAOS_BUILD);

/** 0.2.0 has no pools, `handle`, `wait` or `progress`, and so runs without their topics. */
export const hasPoolsAndWaits = 'wait' in DelayQueueService.prototype;
