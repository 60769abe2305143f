export const OPTIONS = Symbol('DelayQueueOptions');
/** A virtual clock if the app is under `withTestQueue`, else `null`. */
export const TEST_CLOCK = Symbol('DelayQueueTestClock');
/** The module's own registry. Importing `ScheduleModule` would fire the host's cron jobs twice. */
export const SCHEDULER_REGISTRY = Symbol('DelayQueueSchedulerRegistry');
/** Optional: a function that is given the runtime as soon as it is made, before any hook runs. */
export const RUNTIME_OBSERVER = Symbol('DelayQueueRuntimeObserver');
/** Optional: a function that returns the `OutboxLink`, in whichever module provides it. */
export const OUTBOX = Symbol('DelayQueueOutbox');
