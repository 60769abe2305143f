// The work that all three queues do. Each function checks that it was really done.
// `measure` wraps the timed part, so that a profile shows nothing else.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  drain,
  fill,
  fillDue,
  HOUR_MS,
  idOf,
  info,
  lateness,
  PAYLOAD,
  percentile,
  rate,
  unwatched,
  warmed,
} from '../tools.mjs';

const scheduling = (callers) => async (subject, count, measure) => {
  const value = await measure(() =>
    rate(count, callers, (n) => subject.schedule(idOf(n), PAYLOAD, HOUR_MS)),
  );
  assert.equal(await subject.count(), count);
  return { value };
};

const draining = (concurrency) => async (subject, count, measure) => {
  await fillDue(subject, 0, count);
  return { value: await drain(subject, count, concurrency, { measure }) };
};

/** `warmUp` messages at 1,000 a second come first. */
const punctuality =
  ({ warmUp, count, perSecond }) =>
  async ({ open, redis, measure = unwatched }) => {
    const subject = await open('orders');
    await lateness(subject, warmUp, 1000);
    await redis.flushall();
    const lateMs = await measure(() => lateness(subject, count, perSecond));
    return { value: percentile(lateMs, 0.99), leastMs: Math.min(...lateMs) };
  };

export const schedule = warmed(10_000, scheduling(100));
export const scheduleOne = warmed(2000, scheduling(1));
export const drainWide = warmed(10_000, draining(100));
export const drainOne = warmed(2000, draining(1));
export const lateSparse = punctuality({ warmUp: 50, count: 100, perSecond: 14 });
export const lateDense = punctuality({ warmUp: 1000, count: 2000, perSecond: 1000 });

/** With no warm-up. The count shows that the queue is connected, and that Redis answers it. */
export async function scheduleFirst({ open, measure = unwatched }) {
  const subject = await open('orders');
  assert.equal(await subject.count(), 0);
  return scheduling(1)(subject, 3000, measure);
}

export const scheduleMany = warmed(10_000, async (subject, count, measure) => {
  const value = await measure(() => fill(subject, 0, count, HOUR_MS));
  assert.equal(await subject.count(), count);
  return { value };
});

export const reschedule = warmed(10_000, async (subject, count, measure) => {
  await fill(subject, 0, count, HOUR_MS, { keepHandles: true });
  const value = await measure(() =>
    rate(count, 100, (n) => subject.reschedule(idOf(n), 3 * HOUR_MS)),
  );
  for (let n = count - 1; n >= 0; n -= 97) {
    assert.ok((await subject.dueAtMs(idOf(n))) > Date.now() + 2 * HOUR_MS);
  }
  return { value };
});

export const cancel = warmed(10_000, async (subject, count, measure) => {
  await fill(subject, 0, count, HOUR_MS);
  assert.equal(await subject.count(), count);
  const value = await measure(() => rate(count, 100, (n) => subject.cancel(idOf(n))));
  assert.equal(await subject.count(), 0);
  return { value };
});

export async function bytes({ open, redis }) {
  const count = 100_000;
  const subject = await open('orders');
  const before = await info(redis, 'used_memory');
  await fill(subject, 0, count, HOUR_MS);
  assert.equal(await subject.count(), count);
  // Until Redis has finished resizing its tables and has trimmed its buffers.
  await sleep(4000);
  return { value: ((await info(redis, 'used_memory')) - before) / count };
}
