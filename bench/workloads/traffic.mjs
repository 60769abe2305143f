// What consumers cost Redis while they wait.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { boot } from '../subjects/ours.mjs';
import { idOf, info, PAYLOAD, scriptCount } from '../tools.mjs';

/** Commands that clients send in a minute, and those that Redis runs, inside scripts included. */
export async function idle({ open, redis, port, subject }, topics) {
  const handle = () => assert.fail('nothing was scheduled');
  const handlers = Array.from({ length: topics }, (_, n) => ({
    topic: `idle${n}`,
    concurrency: 10,
    handle,
  }));
  if (subject === 'ours') await boot({ redis: { host: '127.0.0.1', port } }, handlers);
  else for (const { topic } of handlers) await (await open(topic)).consume(10, handle);
  await sleep(3000);

  const counts = { sent: 0, run: 0 };
  (await redis.monitor()).on('monitor', (_time, _args, source) => {
    counts.run++;
    if (source !== 'lua') counts.sent++;
  });
  await sleep(60_000);
  return counts;
}

async function redisCost(redis) {
  const cpu = (await info(redis, 'used_cpu_user')) + (await info(redis, 'used_cpu_sys'));
  return { scripts: await scriptCount(redis), cpuMs: cpu * 1000 };
}

/** Several processes share a topic whose messages fall due one by one. */
export async function sharing({ open, redis, port }, processes, perSecond) {
  const count = 5 * perSecond;
  const children = Array.from({ length: processes }, () =>
    fork(new URL('../consumer.mjs', import.meta.url), [port]),
  );
  await Promise.all(children.map((child) => once(child, 'message')));
  const subject = await open('shared');
  const delayOf = (n) => 1000 + Math.floor((n / perSecond) * 1000);
  await Promise.all(
    Array.from({ length: count }, (_, n) => subject.schedule(idOf(n), PAYLOAD, delayOf(n))),
  );

  const before = await redisCost(redis);
  await sleep(6300);
  const after = await redisCost(redis);
  assert.equal(await subject.count(), 0);
  const replies = await Promise.all(
    children.map((child) => (child.send('stop'), once(child, 'message'))),
  );
  assert.equal(
    replies.reduce((sum, [handled]) => sum + handled, 0),
    count,
  );
  return {
    scriptsEach: (after.scripts - before.scripts) / count,
    cpuPercent: ((after.cpuMs - before.cpuMs) / 5000) * 100,
  };
}
