import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { trueNow } from './history.mjs';
import {
  DelayQueueAdmin,
  DelayQueueModule,
  DelayQueueService,
  DuplicateCheckerService,
  hasPoolsAndWaits,
} from './library.mjs';
import { COMMAND_TIMEOUT_MS, HEARTBEAT_MS, LEASE_MS, POOL } from './plan.mjs';

export async function createApp(url, providers = [], imports = []) {
  const queueModule = DelayQueueModule.forRoot({
    redis: url,
    commandTimeout: COMMAND_TIMEOUT_MS,
    heartbeat: HEARTBEAT_MS,
    // Notices have no options of their own.
    handlerDefaults: { lease: LEASE_MS, retry: { delay: 400, maxDelay: 400 } },
    // The safety net would hide a lost wake-up.
    recheck: false,
    startWithoutRedis: true,
    ...(hasPoolsAndWaits && { pools: { [POOL.name]: POOL.limits } }),
  });
  const app = await NestFactory.createApplicationContext(
    { module: class ChaosApp {}, imports: [queueModule, ...imports], providers },
    { logger: false, abortOnError: false },
  );
  return {
    app,
    queue: app.get(DelayQueueService),
    admin: app.get(DelayQueueAdmin),
    duplicates: app.get(DuplicateCheckerService),
  };
}

/** For a child process: takes the runner's orders, and never outlives it. */
export function obey(orders) {
  process.on('disconnect', () => process.exit(1));
  process.on('message', ({ order, value }) => ({ skew, ...orders })[order](value));
  process.send({ isReady: true });
}

let skewMs = 0;
const skew = (ms) => (skewMs = ms);

/** Makes `Date` wrong by however much the runner says. */
export function useSkewedClock() {
  const now = () => trueNow() + skewMs;
  Date.now = now;
  globalThis.Date = new Proxy(Date, {
    construct: (target, args) => (args.length > 0 ? new target(...args) : new target(now())),
  });
}
