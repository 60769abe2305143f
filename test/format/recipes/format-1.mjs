import { setTimeout as sleep } from 'node:timers/promises';
import { FAR, PAST, YEAR_MS } from '../times.mjs';

/** A message in every state, series, a pause, a rate limit and the records of duplicates. */
export async function format1(build) {
  const { queue, admin, duplicates } = await build.start();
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
