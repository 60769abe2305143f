// node test/format/make-dump.mjs
// Writes format-N.json for the current format. A released format's dump is never made again: it
// stands for the data that users already have.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { buildLibrary } from '../../scripts/support/setup.mjs';
import { startRedis } from '../support/redis-server.mjs';
import { takeDump } from './dump.mjs';

buildLibrary();
const { createApp } = await import('../chaos/app.mjs');

const FAR = new Date('2120-01-01T00:00:00Z');
const PAST = new Date('2020-01-01T00:00:00Z');
const YEAR_MS = 365 * 86_400_000;

async function fill({ queue, admin, duplicates }) {
  // The store itself, since no app can be made to stop in each of these states.
  const { backend, codec } = queue.context;
  const store = backend.queue;
  const claim = async (topic, options) =>
    (await store.claim(topic, { max: 100, leaseMs: 100, ...options })).token;
  const add = (topic, id, at = PAST, payload = id) => queue.schedule(topic, payload, { id, at });

  await add('orders', 'lost-once');
  await claim('orders');
  await sleep(150);
  for (const id of ['retrying', 'snoozed', 'dead', 'running', 'cancelled', 'superseded']) {
    await add('orders', id);
  }
  await add('orders', 'cancelled-then-scheduled');
  const token = await claim('orders');
  const settle = (id, outcome) => store.settle('orders', id, token, outcome);
  await settle('retrying', { kind: 'retry', delayMs: 90 * YEAR_MS, error: 'a|b\n失败' });
  await settle('snoozed', { kind: 'snooze', delayMs: 90 * YEAR_MS });
  await settle('dead', { kind: 'dead', error: 'gave up' });
  // So that the leases have run out on any machine that reads the dump.
  for (const { id } of await admin.list('orders', { state: 'running' })) {
    await store.renew('orders', id, token, PAST.getTime() - Date.now());
  }
  await queue.cancel('orders', 'cancelled');
  await queue.cancel('orders', 'cancelled-then-scheduled');
  await add('orders', 'cancelled-then-scheduled', PAST, 'successor');
  await add('orders', 'superseded', FAR, 'successor');

  await add('orders', 'overdue');
  await add('orders', '订单 1', FAR, {
    at: PAST,
    big: 2n ** 70n,
    bytes: Buffer.of(0, 255),
    map: new Map([[1, null]]),
    set: new Set(['é']),
  });
  await queue.schedule('orders', undefined, { id: 'no-payload', at: FAR });
  await store.schedule('orders', {
    id: 'with-headers',
    due: { kind: 'at', ms: FAR.getTime() },
    keep: false,
    body: {
      bytes: codec.encode('with-headers'),
      headers: { traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`, unknown: 'é/"' },
    },
  });

  await queue.repeat('reports', 'hourly', { id: 'hourly', every: '1h' });
  const { dueAt } = await queue.get('reports', 'hourly');
  await queue.reschedule('reports', 'hourly', { at: PAST });
  const failed = { kind: 'next', atMs: dueAt.getTime(), error: 'no data' };
  await store.settle('reports', 'hourly', await claim('reports'), failed);
  const daily = { id: 'daily', cron: '0 9 * * *', timeZone: 'Etc/GMT-8' };
  await queue.repeat('reports', 'daily', daily);

  await add('paused', 'large', PAST, 'x'.repeat(2100));
  await admin.pause('paused');

  for (const id of ['first', 'second', 'third']) await add('limited', id);
  const limited = await claim('limited', { rateLimit: { max: 2, perMs: YEAR_MS } });
  for (const id of ['first', 'second'])
    await store.settle('limited', id, limited, { kind: 'done' });

  await duplicates.isDuplicate('seen');
  await duplicates.isDuplicate('消息', { scope: 'wechat' });
  await duplicates.once('finished', () => ({ reply: 'ok' }));
  await duplicates.once('void', () => {});
  await new Promise((started) => {
    void duplicates.once('running', () => new Promise(() => started()));
  });
}

/** `orders` moves to format 2 with all that it holds. The other topics of `fill` stay behind. */
async function fillGroups({ queue, admin }) {
  const store = queue.context.backend.queue;
  const add = (topic, id, group, more) =>
    queue.schedule(topic, id, { id, group, at: PAST, ...more });
  const configure = (topic, settings) =>
    store.configure(topic, { settings, mode: 'boot', graceMs: 2000 });
  const claim = (topic, settings) => store.claim(topic, { max: 100, leaseMs: 60_000, settings });
  const expire = (topic, id, token) => store.renew(topic, id, token, PAST.getTime() - Date.now());

  await add('orders', 'grouped', '店 1');
  await add('orders', 'urgent', null, { priority: 1 });

  await configure('hooks', { perGroup: { ordered: true } });
  for (const id of ['holder', 'running', 'cancelled', 'moved', 'dead'])
    await add('hooks', id, `${id}'s`, { priority: 4 });
  const { token } = await claim('hooks');
  const failed = { kind: 'retry', delayMs: 90 * YEAR_MS, error: 'HTTP 500' };
  await store.settle('hooks', 'holder', token, failed);
  await store.settle('hooks', 'dead', token, { kind: 'dead', error: 'gave up' });
  await add('hooks', 'behind-holder', "holder's", { priority: 1 });
  await add('hooks', 'behind-moved', "moved's");
  await queue.cancel('hooks', 'cancelled');
  await add('hooks', 'moved', 'a|b', { at: FAR, priority: 2 });
  for (const [id, priority] of [
    ['low', 5],
    ['z-first', 3],
    ['a-second', 3],
    ['high', 1],
  ])
    await add('hooks', id, 'ranked', { priority });
  await admin.limitGroup('hooks', 'frozen', { concurrency: 0 });
  await add('hooks', 'frozen', 'frozen');
  await queue.repeat('hooks', 'series', { id: 'series', every: '1h', group: 'a|b', priority: 5 });
  await queue.reschedule('hooks', 'series', { at: FAR });
  for (const id of ['running', 'cancelled', 'moved']) await expire('hooks', id, token);

  await configure('calls', { perGroup: { rateLimit: { max: 1, perMs: 90 * YEAR_MS } } });
  await admin.limitGroup('calls', 'paid', { rateLimit: { max: 2, per: 90 * YEAR_MS } });
  for (const group of ['free', 'paid', 'idle']) await add('calls', `${group}-1`, group);
  const called = await claim('calls');
  for (const { id } of called.messages)
    await store.settle('calls', id, called.token, { kind: 'done' });
  for (const group of ['free', 'paid'])
    for (const n of [2, 3]) await add('calls', `${group}-${n}`, group);

  await configure('mail', { digest: true });
  const addDigest = async (group) => {
    await add('mail', `${group}-due`, group);
    await add('mail', `${group}-early`, group, { at: FAR });
  };
  await addDigest('running');
  const batch = await claim('mail', { digest: true });
  await addDigest('waiting');
  for (const { id } of batch.messages) await expire('mail', id, batch.token);
}

const redis = await startRedis();
const client = new Redis(redis.url, { protocol: 2 });
const services = await createApp(redis.url);
try {
  await fill(services);
  await fillGroups(services);
  const dump = await takeDump(client);
  const file = new URL(`format-${dump['dq:{orders}:meta'].value.format}.json`, import.meta.url);
  writeFileSync(file, `${JSON.stringify(dump, null, 2)}\n`, { flag: 'wx' });
} finally {
  await services.app.close();
  client.disconnect();
  await redis.stop();
}
