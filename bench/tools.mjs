import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

export const PAYLOAD = 'x'.repeat(100);
export const HOUR_MS = 3_600_000;
export const GROUPS = 1000;
const BULK_SIZE = 1000;
const WARM_UP_MS = 1500;
/** Long enough that every queue files a message as delayed. */
const SHORT_DELAY_MS = 50;

export const idOf = (n) => `order-${n}`;
export const idsOf = (from, count) => Array.from({ length: count }, (_, at) => idOf(from + at));
export const numberOf = (id) => Number(id.slice('order-'.length));

/** Deals ids to the groups in turn. */
export const tenantOf = (id) => `tenant-${numberOf(id) % GROUPS}`;

export function percentile(values, fraction) {
  const sorted = [...values].sort((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(fraction * sorted.length) - 1)];
}

export const median = (values) => percentile(values, 0.5);

/** The machine's speed drifts, so each round's two values are compared with each other. */
export const medianRatio = (values, bases) =>
  median(values.map((value, round) => value / bases[round]));

/**
 * Each case's results. They take turns, so that a slow spell of the machine falls on all, and every
 * other round goes backwards, so that none is always first.
 */
export async function samplesInTurns(cases, rounds, run) {
  const samples = cases.map(() => []);
  for (let round = 0; round < rounds; round++) {
    const turns = round % 2 === 0 ? cases.entries() : [...cases.entries()].reverse();
    for (const [at, one] of turns) samples[at].push(await run(one));
  }
  return samples;
}

/** Each case's results, where the cases of a round run at the same time. */
export async function samplesTogether(cases, rounds, run) {
  const results = [];
  while (results.length < rounds) results.push(await Promise.all(cases.map(run)));
  return cases.map((_, at) => results.map((round) => round[at]));
}

/** Each case's medians, from turns. */
export async function inTurns(cases, rounds, run) {
  const samples = await samplesInTurns(cases, rounds, run);
  const medianOf = (results, key) => median(results.map((result) => result[key]));
  return samples.map((results) =>
    Object.fromEntries(Object.keys(results[0]).map((key) => [key, medianOf(results, key)])),
  );
}

/** The `measure` of work that no profiler watches. */
export const unwatched = (work) => work();

/**
 * Warms up in rounds of `step` messages, then measures twice as many as the warm-up got through.
 * So each queue is timed for about as long, and a faster one carries a larger backlog.
 * `messages` counts both.
 */
export const warmed =
  (step, work) =>
  async ({ open, redis, measure = unwatched }) => {
    const subject = await open('orders');
    let count = 0;
    for (
      const startMs = performance.now();
      performance.now() - startMs < WARM_UP_MS;
      count += step
    ) {
      await work(subject, step, unwatched);
      await redis.flushall();
    }
    return { ...(await work(subject, 2 * count, measure)), messages: 3 * count };
  };

/** A monotonic clock that all of this machine's processes share. */
export const machineMs = () => Number(process.hrtime.bigint()) / 1e6;

/** Starts a program of this folder, and waits for its first message. It must outlive the trial. */
export async function forkReady(file, request) {
  const child = fork(new URL(file, import.meta.url), [JSON.stringify(request)]);
  child.once('exit', (code) => assert.fail(`${file} ended with ${code}.`));
  await once(child, 'message');
  return child;
}

export async function timeMs(work) {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}

/** Operations a second, when `callers` loops each await one call after another. */
export async function rate(count, callers, call) {
  let next = 0;
  const loop = async () => {
    while (next < count) await call(next++);
  };
  const startMs = performance.now();
  await Promise.all(Array.from({ length: callers }, loop));
  return (count / (performance.now() - startMs)) * 1000;
}

/** The same for a fixed time, with how many calls were made. They are numbered from `from`. */
export async function rateFor(durationMs, callers, call, from = 0) {
  let count = 0;
  const startMs = performance.now();
  const loop = async () => {
    while (performance.now() - startMs < durationMs) await call(from + count++);
  };
  await Promise.all(Array.from({ length: callers }, loop));
  return { count, value: (count / (performance.now() - startMs)) * 1000 };
}

/** Schedules in awaited calls of a thousand, and returns messages a second. */
export async function fill(subject, from, count, delayMs, options) {
  const startMs = performance.now();
  for (let done = 0; done < count; done += BULK_SIZE) {
    const ids = idsOf(from + done, Math.min(BULK_SIZE, count - done));
    await subject.scheduleMany(ids, PAYLOAD, delayMs, options);
  }
  return (count / (performance.now() - startMs)) * 1000;
}

/** Stores messages with a delay, and waits until all are due. */
export async function fillDue(subject, from, count) {
  await fill(subject, from, count, SHORT_DELAY_MS);
  await sleep(SHORT_DELAY_MS + 10);
}

/** Messages a second, from the first handler call until the store has recorded the last. */
export async function drain(subject, count, concurrency, options = {}) {
  const { left = 0, payload = PAYLOAD, measure = unwatched } = options;
  const seen = new Set();
  let calls = 0;
  let consumer, startMs, finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const perSecond = await measure(async () => {
    consumer = await subject.consume(concurrency, (id, received) => {
      startMs ??= performance.now();
      calls++;
      if (received.length === payload.length && seen.add(id).size === count) finish();
    });
    await finished;
    while ((await subject.count()) > left);
    return (count / (performance.now() - startMs)) * 1000;
  });
  await consumer.close();
  assert.equal(calls, count);
  return perSecond;
}

/** Schedules at a steady pace with delays of 0.2 to 1 s, and returns how late each handler began. */
export async function lateness(subject, count, perSecond) {
  const dueAtMs = new Map();
  const lateMs = [];
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const consumer = await subject.consume(100, (id) => {
    if (lateMs.push(performance.now() - dueAtMs.get(id)) === count) finish();
  });
  const calls = [];
  const startMs = performance.now();
  for (let n = 0; n < count; n++) {
    const aheadMs = startMs + (n / perSecond) * 1000 - performance.now();
    if (aheadMs > 0) await sleep(aheadMs);
    // The same scattered delays for every subject.
    const delayMs = 200 + ((n * 7919) % 800);
    dueAtMs.set(idOf(n), performance.now() + delayMs);
    calls.push(subject.schedule(idOf(n), PAYLOAD, delayMs));
  }
  await Promise.all([finished, ...calls]);
  await consumer.close();
  assert.equal(lateMs.length, count);
  return lateMs;
}

export async function info(redis, field) {
  return Number(new RegExp(`^${field}:([\\d.]+)`, 'm').exec(await redis.info())[1]);
}

export async function scriptCount(redis) {
  const stats = await redis.info('commandstats');
  const counts = [...stats.matchAll(/cmdstat_eval(?:sha)?:calls=(\d+)/g)];
  return counts.reduce((sum, [, calls]) => sum + Number(calls), 0);
}

export function heapMegabytes() {
  // Twice: a collection frees buffers in the background, and the next one waits for that.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return (heapUsed + arrayBuffers) / 1e6;
}
