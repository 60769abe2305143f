// What happens to this library as the backlog grows.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { boot } from '../subjects/ours.mjs';
import {
  drain,
  fill,
  heapMegabytes,
  HOUR_MS,
  idOf,
  info,
  lateness,
  PAYLOAD,
  percentile,
  rate,
  scriptCount,
  timeMs,
} from '../tools.mjs';

const SHORTEST_LOGGED_MS = 1;
const SAMPLE = 40_000;
/** Above the ids of any backlog. */
const SAMPLE_FROM = 100_000_000;

/** Runs `work`, and adds how many scripts Redis ran, how many took over 10 ms, and the longest. */
async function withScriptTimes(redis, work) {
  await redis.config('SET', 'slowlog-log-slower-than', SHORTEST_LOGGED_MS * 1000);
  await redis.config('SET', 'slowlog-max-len', 1_000_000);
  await redis.slowlog('RESET');
  const before = await scriptCount(redis);
  const result = await work();
  const scripts = (await scriptCount(redis)) - before;
  await redis.config('SET', 'slowlog-log-slower-than', -1);
  // The log also holds the benchmark's own commands, and those inside scripts.
  const timesMs = (await redis.slowlog('GET', -1))
    .filter(([, , , [command]]) => command.startsWith('eval'))
    .map(([, , micros]) => micros / 1000);
  return {
    ...result,
    scripts,
    tooLong: timesMs.filter((one) => one > 10).length,
    longestMs: timesMs.reduce((most, one) => Math.max(most, one), SHORTEST_LOGGED_MS),
  };
}

/** Schedules, moves and cancels a sample that is scattered through the backlog's due times. */
async function writeRates(subject, backlog) {
  const delayOf = (n) => 10 * HOUR_MS + ((n * 7919) % (backlog / 100));
  const idAt = (n) => idOf(SAMPLE_FROM + n);
  const schedule = await rate(SAMPLE, 100, (n) => subject.schedule(idAt(n), PAYLOAD, delayOf(n)));
  assert.equal(await subject.count(), backlog + SAMPLE);
  const reschedule = await rate(SAMPLE, 100, async (n) => {
    assert.equal(await subject.reschedule(idAt(n), delayOf(n + 1)), 'rescheduled');
  });
  const cancel = await rate(SAMPLE, 100, (n) => subject.cancel(idAt(n)));
  assert.equal(await subject.count(), backlog);
  return { schedule, reschedule, cancel };
}

/** Fills an empty topic with messages whose due times are spread at a hundred to the millisecond, ten hours on. */
async function growTo(subject, backlog) {
  // Two callers, so that Redis stores one thousand while Node makes the next.
  await rate(backlog / 1000, 2, (n) => fill(subject, n * 1000, 1000, 10 * HOUR_MS + n * 10));
  assert.equal(await subject.count(), backlog);
}

export async function grow({ open, redis }, backlog) {
  const subject = await open('orders');
  return withScriptTimes(redis, () => growTo(subject, backlog));
}

export async function atBacklog({ open, port }, backlog) {
  const handler = {
    topic: 'orders',
    concurrency: 100,
    handle: () => assert.fail('nothing is due'),
  };
  let app;
  const bootMs = await timeMs(async () => {
    app = await boot({ redis: { host: '127.0.0.1', port } }, [handler]);
  });
  const heap = heapMegabytes();
  await app.queue.drain();

  const subject = await open('orders');
  const round = async () => {
    const writes = await writeRates(subject, backlog);
    await fill(subject, SAMPLE_FROM, SAMPLE, 0);
    const page = { state: 'pending', offset: backlog / 2 };
    return {
      ...writes,
      drain: await drain(subject, SAMPLE, 100, { left: backlog }),
      countsMs: await timeMs(() => app.admin.counts('orders')),
      listMs: await timeMs(async () =>
        assert.equal((await app.admin.list('orders', page)).length, 50),
      ),
    };
  };
  await round();
  return { bootMs, heap, ...(await round()) };
}

export function scriptsAtBacklog(context, backlog) {
  return withScriptTimes(context.redis, async () => void (await atBacklog(context, backlog)));
}

/**
 * Redis doubles a full table, moves one bucket to the new one with each look-up, and then frees
 * the old. This repeats the work while that goes on, and makes enough look-ups to finish it.
 */
export async function finishResizing(context, backlog) {
  const { open, redis } = context;
  const subject = await open('orders');
  const before = await info(redis, 'used_memory');
  return withScriptTimes(redis, async () => {
    await atBacklog(context, backlog);
    await rate(backlog / 2, 1000, (n) => subject.cancel(idOf(SAMPLE_FROM + n)));
    return { freedMb: (before - (await info(redis, 'used_memory'))) / 1e6 };
  });
}

/** A million fall due at once, while the same process serves a quiet topic. */
export async function flood({ open, redis, port }) {
  const count = 1_000_000;
  const subject = await open('flood');
  await fill(subject, 0, count, 0);
  let handled = 0;
  const flooded = { topic: 'flood', concurrency: 100, handle: () => void handled++ };
  const quiet = await open('quiet');
  let app, handledAtEnd;
  quiet.consume = async (concurrency, handle) => {
    const handlers = [flooded, { topic: 'quiet', concurrency, handle }];
    app = await boot({ redis: { host: '127.0.0.1', port } }, handlers);
    return { close: () => (handledAtEnd = handled) };
  };
  return withScriptTimes(redis, async () => {
    const lateMs = await lateness(quiet, 200, 100);
    assert.ok(handledAtEnd < count, 'the flood must outlast the quiet topic');
    while ((await subject.count()) > 0) await sleep(100);
    assert.equal(handled, count);
    await app.close();
    return { quietLateMs: percentile(lateMs, 0.99) };
  });
}

const LARGEST_PAYLOAD = 'x'.repeat(1024 * 1024 - 5);

export async function largePayloads({ open, redis }) {
  const payload = LARGEST_PAYLOAD;
  const subject = await open('large');
  return withScriptTimes(redis, async () => {
    await rate(400, 100, (n) => subject.schedule(idOf(n), payload, 0));
    await rate(200, 100, (n) => subject.cancel(idOf(n)));
    await drain(subject, 200, 100, { payload });
  });
}

/** The least that any script must do to store such a payload. */
export function bareLargeWrites({ redis }) {
  const lua = "return redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])";
  return withScriptTimes(redis, async () => {
    await rate(400, 4, (n) => redis.eval(lua, 1, 'large', idOf(n), LARGEST_PAYLOAD));
    assert.equal(await redis.hlen('large'), 400);
  });
}

export async function purge({ open, redis, port }) {
  const count = 1_000_000;
  await fill(await open('orders'), 0, count, HOUR_MS);
  const { admin } = await boot({ redis: { host: '127.0.0.1', port } });
  return withScriptTimes(redis, async () => ({
    purgeMs: await timeMs(async () =>
      assert.equal(await admin.purge('orders', { state: 'pending' }), count),
    ),
  }));
}

export async function inMemory({ open }, backlog) {
  const subject = await open('orders');
  await growTo(subject, backlog);
  await writeRates(subject, backlog);
  return writeRates(subject, backlog);
}

/** Ten thousand devices push their timers forward, two million times in all. */
export async function heartbeats({ open }) {
  const subject = await open('devices');
  const beat = (n) => subject.schedule(idOf(n % 10_000), PAYLOAD, HOUR_MS);
  await rate(100_000, 1, beat);
  const before = heapMegabytes();
  await rate(2_000_000, 1, beat);
  assert.equal(await subject.count(), 10_000);
  return { before, after: heapMegabytes() };
}
