import * as today from 'nestjs-delay-queue';
import { boom } from '../conformance/features/support.js';
import { HISTORY, mourner, partsOf } from '../redis/tracked.js';
import { asReleasedUser, RELEASED_RULE } from '../support/released-rule.js';
import { LATER, NOW, TOPIC } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { handlerProvider, RELEASED, useApps } from './support.js';

const { redis, start, startConsumer, formatOf } = useApps();

const [, release] = RELEASED[0];
let asUser;
beforeEach(async () => {
  await redis.client.call('ACL', 'SETUSER', ...RELEASED_RULE.split(/\s+/));
  await redis.client.call('ACL', 'LOG', 'RESET');
  asUser = { redis: asReleasedUser(redis.server.url) };
});

async function expectNoComplaint({ logs, admin }) {
  expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
  expect(logs.filter(({ text }) => /ACL|NOPERM|may not run|refus/i.test(text))).toEqual([]);
  const refused = (await redis.client.call('ACL', 'LOG', 100)).map(
    (entry) => entry[entry.indexOf('object') + 1],
  );
  // The rule leaves INFO out on purpose, and ioredis carries on without CLIENT SETINFO.
  expect(refused.filter((command) => !/^(info|client)/.test(command))).toEqual([]);
}

async function useReleasedFeatures({ queue, admin, duplicates, calls, reaches }) {
  const items = ['a', 'b', 'c'].map((id) => ({ id, payload: 'x'.repeat(5000), ...LATER }));
  await queue.scheduleMany(TOPIC, items);
  expect(await queue.schedule(TOPIC, 1, { id: 'a', ifExists: 'keep', ...NOW })).toMatchObject({
    status: 'kept',
  });
  expect(await queue.cancel(TOPIC, 'b')).toBe('cancelled');
  await admin.pause(TOPIC);
  await queue.reschedule(TOPIC, 'a', NOW);
  await admin.resume(TOPIC);

  const first = await calls.next();
  first.message.snooze(1);
  first.resolve();
  for (let attempt = 1; attempt <= 2; attempt++) (await calls.next()).reject(new Error('broken'));
  await reaches('a', 'dead');
  expect(await admin.list(TOPIC, { state: 'dead' })).toHaveLength(1);
  expect(await admin.replayAll(TOPIC)).toBe(1);
  const replayed = await calls.next();
  expect(await queue.cancel(TOPIC, 'a')).toBe('running');
  await queue.schedule(TOPIC, 'successor', { id: 'a', ...NOW });
  replayed.resolve();
  (await calls.next()).resolve();

  await queue.repeat(TOPIC, 1, { id: 's', every: '1h' });
  await queue.reschedule(TOPIC, 's', NOW);
  (await calls.next()).reject(new today.NonRetryableError('never'));
  await reaches('s:failed', 'dead');
  expect(await admin.purge(TOPIC, { state: 'dead' })).toBe(1);

  const { pending } = await admin.counts(TOPIC);
  expect(await admin.list(TOPIC, { state: 'pending' })).toHaveLength(pending);
  expect(await admin.purge(TOPIC, { state: 'pending' })).toBe(pending);
  expect(await admin.topics()).toEqual([TOPIC]);

  expect([await duplicates.isDuplicate(1), await duplicates.isDuplicate(1)]).toEqual([false, true]);
  expect(await duplicates.once(2, () => 'value')).toEqual({ value: 'value', duplicate: false });
  expect(await duplicates.forget(2)).toBe(true);
}

describe('the released ACL rule', () => {
  it.each(['1', '2'])('covers the released features on a topic in format %s', async (format) => {
    // Another user leaves a backlog, and an attempt whose lease runs out.
    const old = await start(release);
    await old.queue.schedule(TOPIC, 1, { id: 'backlog', ...LATER });
    await old.queue.schedule(TOPIC, 1, { id: 'lost', ...NOW });
    await old.queue.context.backend.queue.claim(TOPIC, { max: 1, leaseMs: 1 });
    const { queue } = await start(today, { upgradeFormat: true });
    await queue.schedule(TOPIC, 1, { group: format === '2' ? 'shop' : null, ...LATER });

    const options = { retry: [1], rateLimit: { max: 100, per: '1s' }, repeat: { every: '1h' } };
    const app = await startConsumer(today, options, asUser);
    expect(app.logs.filter(({ level }) => level !== 'log')).toEqual([]);
    (await app.calls.next()).resolve();
    await useReleasedFeatures(app);
    await app.queue.drain();

    const producer = await start(today, asUser);
    await producer.queue.schedule(TOPIC, 1, NOW);
    expect(await (await producer.queue.take(TOPIC)).ack()).toBe(true);
    expect(await formatOf()).toBe(format);
    await expectNoComplaint({ ...producer, logs: [...app.logs, ...producer.logs] });
  });

  it.each([
    ['`perGroup`', { perGroup: { ordered: true, rateLimit: { max: 1, per: 20 } } }],
    ['`digest`', { maxSize: 10, digest: true }],
  ])('also covers the upgrade, groups, `limitGroup` and %s', async (_feature, options) => {
    await (await start(release)).queue.schedule(TOPIC, 1, NOW);
    const provider = handlerProvider(today, () => {}, options);
    const app = await start(today, { ...asUser, upgradeFormat: true }, [provider]);
    await app.admin.limitGroup(TOPIC, 'shop', { concurrency: 0 });
    const items = [1, 3, 5].map((priority) => ({ payload: 1, group: 'shop', priority, ...NOW }));
    await app.queue.scheduleMany(TOPIC, items);
    await app.admin.limitGroup(TOPIC, 'shop', null);
    await until(async () => (await redis.client.keys(`*{${TOPIC}}*`)).length === 1);
    await expectNoComplaint(app);
  });

  it.each([
    ['1', {}],
    ['2', { endAt: '2100-01-01T00:00:00Z' }],
  ])(
    'also covers history, `keepDead`, notices, caps and context in format %s',
    async (format, end) => {
      const { notices, provider } = mourner();
      const options = { ...HISTORY, keepDead: { for: '1h', max: 1 }, retry: false };
      const failing = handlerProvider(today, (payload) => payload === 'bad' && boom(), options);
      const context = { capture: () => ({ tenant: 'acme' }), run: (_, next) => next() };
      const app = await start(today, { ...asUser, context }, [failing, provider]);
      const { queue, admin } = app;
      await queue.repeat(TOPIC, 'bad', { id: 's', every: '1h', startAt: Date.now() + 50, ...end });
      await queue.schedule(TOPIC, 'bad');
      await queue.schedule(TOPIC, 'good', { id: 'a', delay: 1, maxWait: 5 });
      await until(async () => notices.items.length === 2 && admin.history(TOPIC, 'a'));
      expect(await queue.cancel(TOPIC, 's')).toBe('cancelled');
      expect(await admin.purge(TOPIC, { state: 'dead' })).toBe(1);
      await app.close();

      const next = await startConsumer(today, {}, asUser);
      await until(async () => (await partsOf(redis.client)).join() === 'meta,notices:meta');
      expect(await formatOf()).toBe(format);
      await expectNoComplaint({ ...next, logs: [...app.logs, ...next.logs] });
    },
  );
});
