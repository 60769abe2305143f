// What consumers cost Redis while they wait.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { boot } from '../subjects/ours.mjs';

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
