import { Redis } from 'ioredis';
import { InFlightError } from 'nestjs-delay-queue';
import { closeApps, handler, startApp } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { inbox, until } from '../support/waiting.js';
import { loadDump, readDump } from './dump.mjs';
import { FAR, HOUR_MS, PAST } from './times.mjs';

// The dump's leases ended long ago, and its waiting messages are due in 2020 or after 2110. Nothing
// here depends on whether its series are overdue yet.
const dump = readDump('format-1');

const RICH = {
  at: PAST,
  big: 2n ** 70n,
  bytes: Buffer.of(0, 255),
  map: new Map([[1, null]]),
  set: new Set(['é']),
};
const pending = (payload, dueAt, more = {}) => ({
  state: 'pending',
  attempt: 0,
  payload,
  dueAt,
  ...more,
});
const ORDERS = {
  overdue: pending('overdue', PAST),
  '订单 1': pending(RICH, FAR),
  'no-payload': pending(undefined, FAR),
  'with-headers': pending('with-headers', FAR),
  retrying: pending('retrying', expect.any(Date), { attempt: 1, lastError: 'a|b\n失败' }),
  snoozed: pending('snoozed', expect.any(Date)),
  superseded: pending('successor', FAR),
  'cancelled-then-scheduled': pending('successor', PAST),
  running: { state: 'running', attempt: 1, payload: 'running', dueAt: PAST },
  'lost-once': { state: 'running', attempt: 1, payload: 'lost-once', dueAt: PAST },
  dead: { state: 'dead', attempt: 1, payload: 'dead', dueAt: PAST, lastError: 'gave up' },
};

describe('data stored in format 1', () => {
  let redis, client;
  beforeAll(async () => {
    redis = await startRedis();
    client = new Redis(redis.url);
  });
  beforeEach(async () => {
    await client.flushall();
    await loadDump(client, dump);
  });
  afterEach(closeApps);
  afterAll(async () => {
    client.disconnect();
    await redis.stop();
  });

  const open = (...providers) => startApp({ redis: redis.url }, providers);
  async function consume(topic, options?) {
    const seen = inbox();
    return { seen, ...(await open(handler(topic, (_, message) => seen.push(message), options))) };
  }
  const emptied = (topic) =>
    until(async () =>
      (await client.keys(`*{${topic}}*`)).every((key) => /:(meta|starts)$/.test(key)),
    );

  it('lists its topics, with every message counted', async () => {
    const { admin } = await open();
    const counts = {};
    for (const topic of await admin.topics()) {
      const { pending, running, dead, paused } = await admin.counts(topic);
      counts[topic] = { pending, running, dead, paused };
    }
    expect(counts).toEqual({
      limited: { pending: 1, running: 0, dead: 0, paused: false },
      orders: { pending: 6, running: 5, dead: 1, paused: false },
      paused: { pending: 1, running: 0, dead: 0, paused: true },
      reports: { pending: 2, running: 0, dead: 1, paused: false },
    });
  });

  it('shows each message as it was left', async () => {
    const { queue } = await open();
    for (const [id, expected] of Object.entries(ORDERS)) {
      expect(await queue.get('orders', id)).toEqual({ id, topic: 'orders', ...expected });
    }
    expect(await queue.get('orders', 'cancelled')).toBeUndefined();
  });

  it('delivers each message once, and never the cancelled one', async () => {
    // A message that loses a second lease waits for up to one more.
    const { seen, queue, admin } = await consume('orders', { lease: '3s' });
    await until(() => seen.items.length >= 4);
    expect(seen.items.map(({ id }) => id).sort()).toEqual([
      'cancelled-then-scheduled',
      'lost-once',
      'overdue',
      'running',
    ]);

    for (const { id } of await admin.list('orders', { state: 'pending' })) {
      await queue.reschedule('orders', id, { delay: 0 });
    }
    expect(await admin.replay('orders', 'dead')).toBe('replayed');
    await emptied('orders');
    expect(seen.items).toHaveLength(Object.keys(ORDERS).length);
    for (const [id, { payload }] of Object.entries(ORDERS)) {
      const attempt = id === 'retrying' ? 2 : 1;
      const message = seen.items.find((one) => one.id === id);
      expect([id, message.payload, message.attempt]).toEqual([id, payload, attempt]);
    }
  });

  it('keeps headers, known or not', async () => {
    const { queue } = await open();
    const { body } = (await queue.context.backend.admin.inspect('orders', 'with-headers')).message;
    expect(body.headers).toEqual({
      traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`,
      unknown: 'é/"',
    });
  });

  it('knows its series again, and moves each on by its rule', async () => {
    const { queue } = await open();
    const hourly = await queue.repeat('reports', 'hourly', { id: 'hourly', every: '1h' });
    const rule = { cron: '0 9 * * *', timeZone: 'Etc/GMT-8' };
    const daily = await queue.repeat('reports', 'daily', { id: 'daily', ...rule });
    expect([hourly.status, daily.status]).toEqual(['kept', 'kept']);

    const nextMs = {};
    for (const id of ['hourly', 'daily']) await queue.reschedule('reports', id, { at: PAST });
    for (const message of [await queue.take('reports'), await queue.take('reports')]) {
      await message.ack();
      nextMs[message.payload] = (await queue.get('reports', message.id)).dueAt.getTime();
    }
    expect(Math.abs((nextMs.hourly - hourly.dueAt) % HOUR_MS)).toBe(0);
    expect(nextMs.daily % (24 * HOUR_MS)).toBe(HOUR_MS);
  });

  it("replays a series' dead letter as a single message", async () => {
    const { queue, admin } = await open();
    expect(await admin.list('reports', { state: 'dead' })).toMatchObject([
      { id: 'hourly:failed', payload: 'hourly', lastError: 'no data' },
    ]);
    for (const id of ['hourly', 'daily']) await queue.cancel('reports', id);
    await admin.replayAll('reports');
    expect(await (await queue.take('reports')).ack()).toBe(true);
    await emptied('reports');
  });

  it('stays paused until it is resumed', async () => {
    const { seen, queue, admin } = await consume('paused');
    expect(await queue.take('paused', { wait: 0 })).toBeUndefined();
    expect(seen.items).toEqual([]);
    await admin.resume('paused');
    expect((await seen.next()).payload).toBe('x'.repeat(2100));
    await emptied('paused');
  });

  it('counts its earlier starts against the rate limit', async () => {
    const { queue } = await open();
    const rateLimit = { max: 2, perMs: 100 * 365 * 24 * HOUR_MS };
    const request = { max: 1, leaseMs: 1000, rateLimit };
    expect((await queue.context.backend.queue.claim('limited', request)).messages).toEqual([]);

    const { seen } = await consume('limited', { rateLimit: { max: 3, per: rateLimit.perMs } });
    expect((await seen.next()).id).toBe('third');
    await emptied('limited');
  });

  it('remembers duplicates and the values of `once`', async () => {
    const { duplicates } = await open();
    const work = () => 'ran again';
    expect(await duplicates.isDuplicate('seen')).toBe(true);
    expect(await duplicates.isDuplicate('消息', { scope: 'wechat' })).toBe(true);
    expect(await duplicates.isDuplicate('消息')).toBe(false);
    expect(await duplicates.once('finished', work)).toEqual({
      value: { reply: 'ok' },
      duplicate: true,
    });
    expect(await duplicates.once('void', work)).toEqual({ value: undefined, duplicate: true });
    await expect(duplicates.once('running', work, { wait: 0 })).rejects.toThrow(InFlightError);
    expect(await duplicates.forget('running')).toBe(true);
  });
});
