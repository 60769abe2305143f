// Several processes share a topic whose messages fall due one by one.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/support/waiting.mjs';
import { boot } from '../subjects/ours.mjs';
import {
  forkReady,
  idsOf,
  info,
  machineMs,
  median,
  numberOf,
  PAYLOAD,
  percentile,
  scriptCount,
} from '../tools.mjs';

const TOPIC = 'shared';
const LEAD_MS = 1000;
const STEADY_MS = 5000;
/** For the last acks. */
const TAIL_MS = 300;

/** Into the load, so that there is a busiest process to slow. */
const SLOW_AFTER_MS = 1000;
const LEASE_WRITE = /^(zadd|zrem\w*) \S+:leases$/i;

const FREEZES = 5;
const FROZEN_MS = 1000;
const THAWED_MS = 500;
/** A freeze begins at least this long after one message's start, and before the next is due. */
const MARGIN_MS = 5;

const sleepUntil = (atMs) => sleep(Math.max(0, atMs - machineMs()));

/** One instant on both clocks. `Date.now()` is exact only as it ticks. */
function readClocks() {
  const epochMs = Date.now() + 1;
  while (Date.now() < epochMs);
  return { epochMs: Date.now(), nowMs: machineMs() };
}

/** Starts the consumers and schedules every message. Times are on the machine's monotonic clock. */
async function prepare(port, { processes, perSecond, durationMs = STEADY_MS, ...handling }) {
  const [{ queue, admin }, ...children] = await Promise.all([
    boot({ redis: { host: '127.0.0.1', port } }),
    ...Array.from({ length: processes }, () =>
      forkReady('consumer.mjs', { port, topic: TOPIC, ...handling }),
    ),
  ]);
  const starts = [];
  const taken = children.map(() => 0);
  for (const [at, child] of children.entries()) {
    child.on('message', (some) => {
      starts.push(...some);
      taken[at] += some.length;
    });
  }
  const collect = () =>
    Promise.all(children.map((child) => (child.send('report'), once(child, 'message'))));

  const ids = idsOf(0, (durationMs / 1000) * perSecond);
  const delayOf = (n) => LEAD_MS + Math.floor((n * 1000) / perSecond);
  const { epochMs, nowMs } = readClocks();
  const dueAtMs = (n) => nowMs + delayOf(n);
  await queue.scheduleMany(
    TOPIC,
    ids.map((id, n) => ({ id, payload: PAYLOAD, at: epochMs + delayOf(n) })),
  );
  assert.ok(machineMs() < dueAtMs(0), 'all must be stored before the first is due');

  /** Checks that each message was handled exactly once, and resolves to how late each began. */
  async function finish() {
    await until(async () => {
      const { pending, running, dead } = await admin.counts(TOPIC);
      return pending + running + dead === 0;
    });
    await collect();
    assert.deepEqual(starts.map(([id]) => id).sort(), ids.toSorted());
    return starts.map(([id, atMs]) => atMs - dueAtMs(numberOf(id)));
  }
  return { children, starts, taken, count: ids.length, durationMs, dueAtMs, collect, finish };
}

/** Lets the load pass. With `slowedMs`, the process that begins as the busiest becomes that slow. */
async function play(run, { slowedMs }) {
  if (slowedMs) {
    await sleepUntil(run.dueAtMs(0) + SLOW_AFTER_MS);
    await run.collect();
    run.children[run.taken.indexOf(Math.max(...run.taken))].send({ callMs: slowedMs });
  }
  await sleepUntil(run.dueAtMs(run.count) + TAIL_MS);
}

async function redisCost(redis) {
  const cpu = (await info(redis, 'used_cpu_user')) + (await info(redis, 'used_cpu_sys'));
  return { scripts: await scriptCount(redis), cpuMs: cpu * 1000 };
}

export async function steady({ redis, port }, load) {
  const run = await prepare(port, load);
  const before = await redisCost(redis);
  await play(run, load);
  const after = await redisCost(redis);
  const lateMs = await run.finish();
  return {
    busiestPercent: (Math.max(...run.taken) / run.count) * 100,
    scriptsEach: (after.scripts - before.scripts) / run.count,
    cpuPercent: ((after.cpuMs - before.cpuMs) / run.durationMs) * 100,
    medianMs: median(lateMs),
    p99Ms: percentile(lateMs, 0.99),
  };
}

/** A script that neither gives, renews nor ends a lease was a claim that found nothing. */
export async function emptyClaims({ redis, port }, load) {
  const run = await prepare(port, load);
  const scripts = [];
  const monitor = await redis.monitor();
  monitor.on('monitor', (_time, [command, key], source) => {
    if (/^eval/i.test(command)) scripts.push({ source, isEmpty: true });
    else if (LEASE_WRITE.test(`${command} ${key}`)) scripts.at(-1).isEmpty = false;
  });
  await play(run, load);
  // What `finish` sends is no claim, and what MONITOR has yet to show may be.
  const marker = new Promise((resolve) =>
    monitor.on('monitor', (_time, [command]) => command === 'echo' && resolve([...scripts])),
  );
  await redis.echo('end');
  const seen = await marker;
  await run.finish();

  assert.ok(
    seen.some(({ isEmpty }) => !isEmpty),
    'the leases must show in MONITOR',
  );
  const counts = new Map();
  for (const { source, isEmpty } of seen) counts.set(source, (counts.get(source) ?? 0) + isEmpty);
  return { mostPerSecond: Math.max(...counts.values()) / (run.durationMs / 1000) };
}

/** Resolves to the process that handled the latest message, at a moment when no other is due. */
async function busyOneInGap({ children, starts, count, dueAtMs }) {
  let latest;
  const notes = children.map((child) => [child, () => (latest = { child, atMs: machineMs() })]);
  for (const [child, note] of notes) child.on('message', note);
  const isInGap = () =>
    machineMs() > latest?.atMs + MARGIN_MS && machineMs() < dueAtMs(starts.length) - MARGIN_MS;
  while (!isInGap()) {
    assert.ok(machineMs() < dueAtMs(count), 'the messages ended before a gap was found');
    await sleep(1);
  }
  for (const [child, note] of notes) child.off('message', note);
  return latest.child;
}

/** Again and again, the process that is handling the messages is stopped for a second. */
export async function frozen({ port }, load) {
  const durationMs = FREEZES * (THAWED_MS + FROZEN_MS) + 2 * THAWED_MS;
  const run = await prepare(port, { ...load, durationMs, isLive: true });
  await sleepUntil(run.dueAtMs(0));
  for (let done = 0; done < FREEZES; done++) {
    await sleep(THAWED_MS);
    const child = await busyOneInGap(run);
    assert.ok(child.kill('SIGSTOP'));
    await sleep(FROZEN_MS);
    assert.ok(child.kill('SIGCONT'));
  }
  assert.ok(machineMs() < run.dueAtMs(run.count), 'the messages must outlast the freezes');
  await sleepUntil(run.dueAtMs(run.count));
  await until(() => run.starts.length >= run.count);
  const lateMs = await run.finish();
  return { freezes: FREEZES, medianMs: median(lateMs), worstMs: Math.max(...lateMs) };
}
