// A topic that keeps a history, and dead letters. Each function checks that its work was really done.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import { decorate } from '../../test/support/decorate.mjs';
import { importBuild } from '../../test/support/released.mjs';
import { until } from '../../test/support/waiting.mjs';
import { boot } from '../subjects/ours.mjs';
import { drain, fill, fillDue, info, numberOf, percentile } from '../tools.mjs';

const { OnDead } = await importBuild(process.env.BENCH_BUILD);

const TOPIC = 'orders';
const DEFAULT_MAX = 100_000;

const PER_SECOND = 2000;
const TICKS_PER_SECOND = 50;
const DIES_EVERY = 5;
const STEADY_MAX = 10_000;

const optionsOf = (port) => ({ redis: { host: '127.0.0.1', port } });
const endingCount = (redis) => redis.hlen(`dq:{${TOPIC}}:history`);

/** `state` is that of the history while `count` messages are timed: 'off', 'below' or 'full'. */
const draining =
  (concurrency, count) =>
  async ({ open, redis, port }, state) => {
    const history = state !== 'off' && { for: '1h' };
    const subject = {
      ...(await open(TOPIC)),
      consume: (concurrency, handle) =>
        boot(optionsOf(port), [{ topic: TOPIC, concurrency, handle, history }]),
    };
    let used = 0;
    async function drainNew(count, concurrency) {
      await fillDue(subject, used, count);
      used += count;
      return drain(subject, count, concurrency);
    }

    await drainNew(DEFAULT_MAX, 100);
    await drainNew(2000, concurrency);
    if (state === 'full') assert.equal(await endingCount(redis), DEFAULT_MAX);
    else await redis.flushall();
    const value = await drainNew(count, concurrency);
    assert.equal(await endingCount(redis), { off: 0, below: count, full: DEFAULT_MAX }[state]);
    return { value };
  };

export const drainWide = draining(100, 90_000);
export const drainOne = draining(1, 6000);

/** Handles the topic, and counts the calls and the notices of deaths. */
async function bootMortal(port, keepDead) {
  const counts = { calls: 0, notices: 0 };
  function handle(id) {
    counts.calls++;
    if (numberOf(id) % DIES_EVERY === 0) throw new Error('Dies on purpose.');
  }
  class Undertaker {
    bury() {
      counts.notices++;
    }
  }
  const history = { for: '1h', max: STEADY_MAX };
  await boot(
    optionsOf(port),
    [{ topic: TOPIC, concurrency: 100, retry: false, handle, history, keepDead }],
    [decorate(Undertaker, 'bury', OnDead(TOPIC))],
  );
  // Each death is logged.
  Logger.overrideLogger(false);
  return counts;
}

/** Redis's memory under a steady load, in each period. `letters` is 'keepDead' or 'forEver'. */
export async function levelling({ open, redis, port }, letters, ...periodEndsS) {
  const isLimited = letters === 'keepDead';
  const subject = await open(TOPIC);
  const counts = await bootMortal(port, isLimited ? { for: '5s' } : undefined);
  const before = await info(redis, 'used_memory');

  const total = periodEndsS.at(-1) * PER_SECOND;
  const perTick = PER_SECOND / TICKS_PER_SECOND;
  const megabytes = [];
  const startMs = performance.now();
  for (let sent = 0; sent < total; sent += perTick) {
    await fill(subject, sent, perTick, 0);
    const aheadMs = startMs + ((sent + perTick) / PER_SECOND) * 1000 - performance.now();
    if (aheadMs > 0) await sleep(aheadMs);
    if ((sent + perTick) % PER_SECOND === 0)
      megabytes.push(((await info(redis, 'used_memory')) - before) / 1e6);
  }

  const deaths = total / DIES_EVERY;
  await until(() => counts.calls >= total && counts.notices >= deaths);
  assert.deepEqual(counts, { calls: total, notices: deaths });
  assert.equal(await endingCount(redis), STEADY_MAX);
  if (!isLimited) await until(async () => (await subject.count()) === deaths);
  return Object.fromEntries(
    periodEndsS.map((endS, at) => [
      `mbBy${endS}s`,
      percentile(megabytes.slice(periodEndsS[at - 1] ?? 0, endS), 0.5),
    ]),
  );
}
