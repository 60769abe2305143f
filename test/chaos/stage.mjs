import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { startRedis } from '../support/redis-server.mjs';
import { createApp } from './app.mjs';
import { openHistory, trueNow } from './history.mjs';
import { StoreUnavailableError } from './library.mjs';
import { seededRandom } from './plan.mjs';
import { watchStalls } from './stalls.mjs';
import { Storm } from './storm.mjs';
import { Worker } from './worker.mjs';

/** A wait ends when nothing has changed for this long. It is over the longest backoff. */
const PATIENCE_MS = 25_000;
/** For what has to wait for processes to boot, perhaps on a loaded machine. */
export const BOOT_PATIENCE_MS = 100_000;

// With `everysec`, Redis may answer before it has written. Here the kernel has each write first,
// which is all that it takes to outlive a killed process.
const REDIS_OPTIONS = [
  ...['--appendonly', 'yes', '--appendfsync', 'no', '--auto-aof-rewrite-min-size', '16mb'],
  ...['--lua-time-limit', '100'],
];

/** Waits for `left()` to reach 0, for as long as it keeps reaching new lows. */
export async function waitForZero(left, patienceMs = PATIENCE_MS) {
  let [least, sinceMs] = [Infinity, performance.now()];
  while (least > 0 && performance.now() - sinceMs < patienceMs) {
    const now = await left();
    if (now < least) [least, sinceMs] = [now, performance.now()];
    if (least > 0) await sleep(50);
  }
}

/** Repeats an operator's call until Redis answers it. */
export async function insist(call) {
  for (const endMs = performance.now() + BOOT_PATIENCE_MS; ; await sleep(50)) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof StoreUnavailableError) || performance.now() > endMs) throw error;
    }
  }
}

/**
 * What every run has: Redis, the workers, and an app of the runner's own. A scenario adds its `faults`,
 * `boot` and `calm`, and perhaps `operate`, which runs beside the faults, and `duringLull`.
 */
export class Stage {
  workers = [];
  confirmed = 0;
  isOver = false;

  constructor(goals, dir) {
    Object.assign(this, { goals, dir, random: seededRandom(goals.seed) });
    this.record = openHistory(dir, 'runner');
  }

  async run() {
    try {
      await this.boot();
      await Promise.all([new Storm(this).run(), this.operate?.()]);
      await this.calm();
    } finally {
      this.isOver = true;
      await this.stop();
    }
  }

  async stop() {
    for (const worker of this.workers) worker.kill();
    await this.unwatch?.();
    this.probe?.disconnect();
    await Promise.all([this.redis?.stop(), ...this.workers.map((worker) => worker.closeProxies())]);
    await this.app?.close();
  }

  /** What faults can take hold of. */
  get targets() {
    return {
      redis: [this.redis],
      worker: this.workers,
      producer: this.withRole('producer'),
      consumer: this.withRole('consumer'),
    };
  }

  async start(roles, workerOptions) {
    this.redis = Object.assign(await startRedis(REDIS_OPTIONS), { name: 'redis' });
    this.probe = new Redis(this.redis.url, { retryStrategy: () => 50 }).on('error', () => {});
    this.unwatch = watchStalls(this.record, () => this.probe.ping().catch(() => {}));
    for (const [index, role] of roles.entries()) {
      const worker = await Worker.start({
        ...workerOptions?.(role),
        role,
        index,
        dir: this.dir,
        redisPort: this.redis.port,
        seed: this.random.between(0, 2 ** 31),
        confirmed: (count) => (this.confirmed += count),
        killed: (on) => void this.record({ is: 'trouble', kind: 'killed', on, from: trueNow() }),
        crashed: (detail) => {
          this.isOver = true;
          void this.record({ is: 'crash', detail });
        },
      });
      this.workers.push(worker);
    }
    Object.assign(this, await createApp(this.redis.url));
  }

  withRole = (role) => this.workers.filter((worker) => worker.role === role);

  allReady(workers) {
    return waitForZero(() => workers.filter(({ isReady }) => !isReady).length, BOOT_PATIENCE_MS);
  }

  async stopAll(role) {
    await this.allReady(this.withRole(role));
    const closed = await Promise.all(this.withRole(role).map((worker) => worker.stop()));
    if (closed.includes(false))
      await this.record({ is: 'crash', detail: `a ${role} did not close` });
  }
}
