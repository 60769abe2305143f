// node test/format/make-tracked-dump.mjs
// Writes tracked.json, once: what history, notices, caps, context and bounded series add to both formats.
import { writeFileSync } from 'node:fs';
import { NestFactory } from '@nestjs/core';
import { Redis } from 'ioredis';
import { buildLibrary } from '../../scripts/support/setup.mjs';
import { moduleOf } from '../support/decorate.mjs';
import { startRedis } from '../support/redis-server.mjs';
import { takeDump } from './dump.mjs';

buildLibrary();
const { DelayQueueModule, DelayQueueService } = await import('nestjs-delay-queue');

const FAR = new Date('2120-01-01T00:00:00Z');
const PAST = new Date('2020-01-01T00:00:00Z');
const DAY_MS = 86_400_000;
const YEAR_MS = 365 * DAY_MS;

async function fill(queue, topic, group) {
  // The store itself, since no app can be made to stop in each of these states.
  const store = queue.context.backend.queue;
  const settings = { history: { forMs: 90 * YEAR_MS, max: 4 }, keepDead: { max: 2 } };
  await store.configure(topic, { settings, onDead: true, mode: 'boot', graceMs: 2000 });
  const add = (id, when = { at: PAST }) => queue.schedule(topic, id, { id, group, ...when });
  async function end(id, outcome, name = topic) {
    const { token, messages } = await store.claim(name, { max: 1, leaseMs: 60_000 });
    await store.settle(name, id ?? messages[0].id, token, outcome);
  }

  await add('completed');
  await end('completed', { kind: 'retry', delayMs: 0, error: 'at first' });
  await queue.reschedule(topic, 'completed', { at: PAST });
  await end('completed', { kind: 'done' });
  await add('cancelled', { at: FAR });
  await queue.cancel(topic, 'cancelled');
  await add('retried notice');
  await end('retried notice', { kind: 'dead', error: 'gave up' });
  await end(undefined, { kind: 'retry', delayMs: 0, error: 'no mail' }, `${topic} notices`);
  await add('订单 1');
  await end('订单 1', { kind: 'dead', error: 'a|b\n失败' });

  await add('capped', { delay: 90 * YEAR_MS, maxWait: 91 * YEAR_MS });
  const endAt = group && FAR.getTime() + DAY_MS;
  await queue.repeat(topic, 'series', { id: 'series', group, every: '1d', startAt: FAR, endAt });
}

const redis = await startRedis();
const client = new Redis(redis.url, { protocol: 2 });
const context = { capture: () => ({ tenant: '店/"1' }), run: (_, next) => next() };
const root = moduleOf({ imports: [DelayQueueModule.forRoot({ redis: redis.url, context })] });
const app = await NestFactory.createApplicationContext(root, { logger: false });
try {
  await fill(app.get(DelayQueueService), 'plain');
  await fill(app.get(DelayQueueService), 'grouped', 'shop');
  const text = `${JSON.stringify(await takeDump(client), null, 2)}\n`;
  writeFileSync(new URL('tracked.json', import.meta.url), text, { flag: 'wx' });
} finally {
  await app.close();
  client.disconnect();
  await redis.stop();
}
