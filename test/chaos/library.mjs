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
