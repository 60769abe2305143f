// Work on a topic with groups. Each function checks that it was really done.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { open as openGrouped } from '../subjects/ours-grouped.mjs';
import {
  drain,
  fill,
  fillDue,
  GROUPS,
  idOf,
  lateness,
  numberOf,
  PAYLOAD,
  percentile,
  tenantOf,
  warmed,
} from '../tools.mjs';
import * as compared from './compared.mjs';

const MILLION = 1_000_000;
const CONCURRENCY = 100;
const WARM_UP = 20_000;
const SAMPLE = 80_000;
/** Where the ids of `topUp` start, above those of any other message. */
const BACKLOG_FROM = 100_000_000;

/** BullMQ has no groups to count. */
async function assertGroups(subject, count) {
  if (subject.groupCount) assert.equal(await subject.groupCount(), count);
}

const leavingGroups = (work) => async (context) => {
  const result = await work(context);
  await assertGroups(await context.open('orders'), GROUPS);
  return result;
};

export const schedule = leavingGroups(compared.schedule);
export const bytes = leavingGroups(compared.bytes);

export function bytesGenerated(context) {
  const open = (topic) => openGrouped(context.port, topic, { hasGeneratedIds: true });
  return bytes({ ...context, open });
}

/** The timed handlers end at once, so it takes slow ones to show that the limit is in force. */
async function assertOneAtATime(subject) {
  const ids = [0, GROUPS, 2 * GROUPS].map(idOf);
  const steps = [];
  await subject.scheduleMany(ids, PAYLOAD, 0);
  const consumer = await subject.consume(CONCURRENCY, async () => {
    steps.push('start');
    await sleep(20);
    steps.push('end');
  });
  while ((await subject.count()) > 0) await sleep(20);
  await consumer.close();
  assert.deepEqual(
    steps,
    ids.flatMap(() => ['start', 'end']),
  );
}

export async function drainWide(context) {
  if (context.subject !== 'bullmq') await assertOneAtATime(await context.open('probe'));
  return warmed(10_000, async (subject, count) => {
    // groupmq promotes delayed jobs on a timer, which would be all that its rate showed.
    if (context.subject === 'groupmq') await fill(subject, 0, count, 0);
    else await fillDue(subject, 0, count);
    await assertGroups(subject, GROUPS);
    return { value: await drain(subject, count, CONCURRENCY) };
  })(context);
}

/** Brings the topic up to `size` due messages. The ids are new, whichever trial made the others. */
async function topUp(subject, redis, size) {
  const missing = size - (await subject.count());
  const end = await redis.incrby('bench:ids', missing);
  await fill(subject, BACKLOG_FROM + end - missing, missing, 0);
  assert.equal(await subject.count(), size);
}

/** A million are due in one group, while another gets a hundred a second. Reuses its Redis. */
export async function quietGroup({ port, redis }, limit) {
  const isFlood = (id) => numberOf(id) >= BACKLOG_FROM;
  const subject = await openGrouped(port, 'orders', {
    groupOf: (id) => (isFlood(id) ? 'flood' : 'quiet'),
    isLimited: limit === 'limited',
  });
  await topUp(subject, redis, MILLION);
  let flooded = 0;
  const quiet = {
    schedule: subject.schedule,
    consume: (concurrency, handle) =>
      subject.consume(concurrency, (id) => (isFlood(id) ? void flooded++ : handle(id))),
  };
  const lateMs = await lateness(quiet, 200, 100);
  assert.ok(flooded > lateMs.length, 'the flood must be served too');
  assert.ok(flooded < MILLION, 'the flood must outlast the quiet group');
  assert.equal(await subject.count(), MILLION - flooded);
  return { value: percentile(lateMs, 0.99), flooded };
}

/** Handler calls a second, over `SAMPLE` calls after `WARM_UP`. More may be due, and are left. */
async function sampleDrain(subject) {
  const before = await subject.count();
  const ids = [];
  let startMs, finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const consumer = await subject.consume(CONCURRENCY, (id, payload) => {
    if (payload.length === PAYLOAD.length) ids.push(id);
    if (ids.length === WARM_UP) startMs = performance.now();
    if (ids.length === WARM_UP + SAMPLE) finish(performance.now() - startMs);
  });
  const tookMs = await finished;
  await consumer.close();
  assert.equal(new Set(ids).size, ids.length);
  assert.equal(await subject.count(), before - ids.length);
  return { value: (SAMPLE / tookMs) * 1000, ids };
}

// Each of the next three reuses its Redis from round to round.

export async function thousandGroups({ port, redis }) {
  const subject = await openGrouped(port, 'orders');
  await topUp(subject, redis, WARM_UP + SAMPLE);
  await assertGroups(subject, GROUPS);
  return { value: (await sampleDrain(subject)).value };
}

/** Each message is a group of its own, and a million are still due when the timing ends. */
export async function millionGroups({ port, redis }) {
  const subject = await openGrouped(port, 'orders', { groupOf: (id) => `tenant-${numberOf(id)}` });
  const isFirstRound = (await subject.count()) === 0;
  await topUp(subject, redis, MILLION + WARM_UP + SAMPLE);
  // Counting them takes seconds.
  if (isFirstRound) await assertGroups(subject, MILLION + WARM_UP + SAMPLE);
  return { value: (await sampleDrain(subject)).value };
}

export async function millionHeld({ port, redis }) {
  const isHeld = (id) => numberOf(id) < BACKLOG_FROM + MILLION;
  const subject = await openGrouped(port, 'orders', {
    groupOf: (id) => (isHeld(id) ? 'held' : tenantOf(id)),
  });
  await subject.hold('held');
  await topUp(subject, redis, MILLION + WARM_UP + SAMPLE);
  await assertGroups(subject, GROUPS + 1);
  const { value, ids } = await sampleDrain(subject);
  assert.ok(!ids.some(isHeld), 'no held message may run');
  return { value };
}
