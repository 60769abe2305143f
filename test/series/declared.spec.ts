import { randomBytes } from 'node:crypto';
import { listen } from '../conformance/features/support.js';
import { ageDeclarations } from '../redis/tracked.js';
import { handler, startApp } from '../support/app.js';
import { NOW, startScripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';

const redis = useRedis();
// A test restarts the server under this client.
beforeAll(() => void redis.client.on('error', () => {}));

const META = `dq:{${TOPIC}}:meta`;
const AT_3 = { cron: '0 3 1 1 *' };
const AT_5 = { cron: '0 5 1 1 *' };

const start = (repeat, options?) => startScripted(redis.options(options), { repeat });
const lines = ({ logs }, pattern) =>
  logs.map(({ text }) => text).filter((text) => pattern.test(text));
const hourOf = async ({ queue }) => (await queue.get(TOPIC, 'repeat'))?.dueAt.getUTCHours();
const declaration = async () => JSON.parse(await redis.client.hget(META, 'declared')).repeat;

/** Resolves once every app has looked at the topic's declarations, and acted on what it found. */
async function looked({ queue }) {
  await redis.resetCounts();
  await redis.client.publish(`dq:{${TOPIC}}:wake:0`, 'p changed ');
  await until(async () => (await redis.counts()).evalsha);
  // Each of a look's further steps takes one round trip.
  for (let step = 0; step < 5; step++) await queue.get(TOPIC, 'repeat');
}

/** Restarts Redis with nothing in it. Resolves once the app has put its declaration back. */
async function restartEmpty(app) {
  await redis.restartEmpty(app);
  await until(() => redis.client.hget(META, 'declarations'));
  await looked(app);
}

/** Closes a replica, and resolves once the others have put their own series back. */
async function rollBack(replica) {
  await replica.close();
  await ageDeclarations(redis.client);
  // Nest has one logger, and the last app to boot has set it.
  await until(() => lines(replica, /is back on the rule/).length);
}

describe('when Redis loses its data', () => {
  it('in a restart, a declared series comes back and fires', async () => {
    const app = await start({ ...AT_5, payload: 'p' }, { recheck: false });
    await restartEmpty(app);
    expect(await hourOf(app)).toBe(5);
    expect(lines(app, /missing from the store, and is declared again/)).toHaveLength(1);
    await app.queue.reschedule(TOPIC, 'repeat', NOW);
    expect((await app.calls.next()).payload).toBe('p');
    await until(() => redis.client.sismember('dq:topics', TOPIC));
  });

  it.each([
    ['`recheck`', AT_5, { recheck: 100 }],
    ['its next occurrence', { every: 1000 }, { recheck: false }],
  ])('with no connection broken, it comes back by %s', async (_, rule, options) => {
    const app = await start(rule, options);
    await redis.client.flushall();
    await until(() => app.queue.get(TOPIC, 'repeat'));
    expect(lines(app, /declared again/)).toHaveLength(1);
  });

  it.each([
    ['cancelled', ({ queue }) => queue.cancel(TOPIC, 'repeat')],
    ['purged', ({ admin }) => admin.purge(TOPIC, { state: 'pending' })],
  ])('one that another process %s stays ended until the next boot', async (_, end) => {
    const app = await start(AT_5, { recheck: false });
    await until(async () => (await redis.client.pubsub('CHANNELS')).length);
    await end(await startApp(redis.options()));
    // By this reply, Redis has sent the news too.
    expect(await hourOf(app)).toBeUndefined();
    await restartEmpty(app);
    expect(await hourOf(app)).toBeUndefined();

    await (await start(AT_5)).close();
    await looked(app);
    expect(await hourOf(app)).toBe(5);
    await restartEmpty(app);
    expect(await hourOf(app)).toBe(5);
  });
});

describe('a cancel that finds the series lost still ends it', () => {
  it('if another process makes it', async () => {
    const app = await start(AT_5, { recheck: false });
    const other = await startApp(redis.options());
    await redis.client.flushall();
    expect(await other.queue.cancel(TOPIC, 'repeat')).toBe('missing');
    await looked(app);
    await restartEmpty(app);
    expect(await hourOf(app)).toBeUndefined();
  });

  it('if it waits for the restart', async () => {
    const app = await start(AT_5, { recheck: false });
    const down = listen(app.queue, 'storeDown');
    await redis.server.kill();
    await down.next();
    await Promise.all([app.queue.cancel(TOPIC, 'repeat'), redis.server.start()]);
    await until(() => redis.client.hget(META, 'declarations'));
    await restartEmpty(app);
    expect(await hourOf(app)).toBeUndefined();
  });
});

describe('what a call did to a declared series', () => {
  it.each([
    ['cancel', (queue) => queue.cancel(TOPIC, 'repeat')],
    ['schedule', (queue) => queue.schedule(TOPIC, 1, { id: 'repeat', delay: '1h' })],
    ['reschedule', (queue) => queue.reschedule(TOPIC, 'repeat', { delay: '1h' })],
    ['repeat', (queue) => queue.repeat(TOPIC, 1, { id: 'repeat', ...AT_3 })],
  ])('stands, after %s', async (_, act) => {
    const { queue } = await start(AT_5);
    await act(queue);
    const after = await queue.get(TOPIC, 'repeat');
    await looked({ queue });
    expect(await queue.get(TOPIC, 'repeat')).toEqual(after);
  });
});

describe('in a deploy', () => {
  it('the last rule to boot stands while its process runs, and then gives way', async () => {
    const options = { recheck: false };
    const one = await start(AT_5, options);
    await start(AT_5, options);
    const old = await start(AT_3, options);
    await ageDeclarations(redis.client);
    await looked(one);
    expect(await hourOf(one)).toBe(3);

    await rollBack(old);
    expect(await hourOf(one)).toBe(5);
  });

  it('the payload settles too', async () => {
    const running = await start({ every: '1h', payload: 'new' });
    const old = await start({ every: '1h', payload: 'old' });
    const { payload, dueAt } = await running.queue.get(TOPIC, 'repeat');
    await rollBack(old);
    expect((await running.queue.get(TOPIC, 'repeat')).payload).toBe('new');
    expect([payload, (await running.queue.get(TOPIC, 'repeat')).dueAt]).toEqual(['old', dueAt]);
  });

  it('an occurrence that fell due under a rule that never fired runs late', async () => {
    const app = await start({ cron: '* * * * * *' });
    await app.admin.pause(TOPIC);
    await app.queue.reschedule(TOPIC, 'repeat', { delay: '1h' });
    const old = await start(AT_3);
    const missedMs = Math.ceil(Date.now() / 1000) * 1000;
    await until(() => Date.now() > missedMs);
    await rollBack(old);
    expect(+(await app.queue.get(TOPIC, 'repeat')).dueAt).toBeLessThanOrEqual(missedMs);
  });

  it('an occurrence that both rules share runs once', async () => {
    const app = await start({ cron: '* * * * * *' });
    await app.admin.pause(TOPIC);
    await app.queue.reschedule(TOPIC, 'repeat', { delay: '1h' });
    for (const call of app.calls.items) call.resolve();
    const old = await start({ cron: '0-59 * * * * *' });
    await old.queue.drain();
    const earlier = app.calls.items.length;
    await app.admin.resume(TOPIC);
    const first = await until(() => app.calls.items[earlier]);
    await rollBack(old);
    first.resolve();
    const second = await until(() => app.calls.items[earlier + 1]);
    expect(+second.message.dueAt).toBeGreaterThan(+first.message.dueAt);
  });

  it('replicas agree although their serializer never writes the same bytes twice', async () => {
    const serializer = {
      serialize: (value) => randomBytes(4).toString('hex') + JSON.stringify(value),
      deserialize: (bytes) => JSON.parse(bytes.subarray(8)),
    };
    await start({ ...AT_5, payload: { a: 1 } }, { serializer });
    const first = await declaration();
    await start({ ...AT_5, payload: { a: 1 } }, { serializer });
    expect(await declaration()).toEqual(first);
  });

  it('an occurrence that fell due between two releases runs, under the new text', async () => {
    const old = await start({ cron: '0 5 1 JAN *' });
    await old.queue.drain();
    await old.queue.reschedule(TOPIC, 'repeat', NOW);
    const app = await start(AT_5);
    (await app.calls.next()).resolve();
    await app.settled();
    expect([await hourOf(app), app.calls.items.length]).toEqual([5, 1]);
  });

  it('an occurrence that the old release hands back at shutdown runs again', async () => {
    const old = await start(AT_3);
    await old.queue.reschedule(TOPIC, 'repeat', NOW);
    const { message } = await old.calls.next();
    const app = await start(AT_5);
    await old.close();
    const again = await app.calls.next();
    expect(again.message).toMatchObject({ dueAt: message.dueAt, attempt: 1 });
    again.resolve();
    await app.settled();
    expect(await hourOf(app)).toBe(5);
  });
});

describe('a series that its handler no longer declares', () => {
  const ENDED = /has ended, since no running process declares it/;
  const MINUTE_MS = 60_000;

  it.each([
    ['`repeat` is removed', 'repeat', undefined],
    ['`repeat` with an id is removed', '\ufeff日报 "a"', undefined],
    ['its id is changed', 'daily', { ...AT_5, id: 'nightly' }],
  ])('ends once the last process that does has gone, if %s', async (_, id, repeat) => {
    const old = await start({ ...AT_5, id });
    const app = await start(repeat);
    await ageDeclarations(redis.client, MINUTE_MS);
    await looked(app);
    expect(await app.queue.get(TOPIC, id)).toMatchObject({ state: 'pending' });

    await old.close();
    await ageDeclarations(redis.client, MINUTE_MS);
    await until(() => lines(app, ENDED).length);
    expect(lines(app, ENDED)).toEqual([expect.stringContaining('Series "')]);
    expect(await app.queue.get(TOPIC, id)).toBeUndefined();
    expect(await app.admin.counts(TOPIC)).toMatchObject({ pending: repeat ? 1 : 0 });
  });

  it('outlasts a restart of the one process that does', async () => {
    const other = await start();
    await (await start({ every: '1h' })).close();
    const before = await other.queue.get(TOPIC, 'repeat');
    await ageDeclarations(redis.client, 30_000);
    await looked(other);
    expect(await other.queue.get(TOPIC, 'repeat')).toEqual(before);
  });

  it('is not mistaken for what a call has put in its place, or beside it', async () => {
    for (const id of ['daily', 'plain']) await (await start({ ...AT_5, id })).close();
    const app = await start();
    for (const id of ['daily', 'repeat']) await app.queue.repeat(TOPIC, 1, { id, ...AT_5 });
    await app.queue.schedule(TOPIC, 1, { id: 'plain', delay: '1h' });
    await ageDeclarations(redis.client, MINUTE_MS);
    await until(async () => (await redis.client.hget(META, 'declarations')) === '[]');
    expect(await app.admin.counts(TOPIC)).toMatchObject({ pending: 3 });
    expect(lines(app, ENDED)).toEqual([]);
  });
});

it('with `startWithoutRedis`, stays cancelled while another topic fails to recover', async () => {
  await redis.client.set('dq:{broken}:leases', 'not a set');
  const handlers = [handler(TOPIC, () => {}, { repeat: AT_5 }), handler('broken', () => {})];
  const app = await startApp(redis.options({ startWithoutRedis: true }), handlers);
  await until(() => hourOf(app));
  await app.queue.cancel(TOPIC, 'repeat');

  await redis.client.del('dq:{broken}:leases');
  await until(() => lines(app, /^Handling 2 topics/).length);
  expect(await hourOf(app)).toBeUndefined();
});

it('is declared on a Redis that is full, so that the app can boot and drain it', async () => {
  await redis.client.config('SET', 'maxmemory', 1);
  try {
    expect(await hourOf(await start(AT_5))).toBe(5);
  } finally {
    await redis.client.config('SET', 'maxmemory', 0);
  }
});

it('lets an app boot on a Redis that takes no writes, if it is stored already', async () => {
  await (await start(AT_5)).close();
  // As the oldest stored data has it.
  await redis.client.hdel(META, 'declared', 'declarations');
  await redis.client.config('SET', 'min-replicas-to-write', 1);
  try {
    const app = await start(AT_5);
    expect([await hourOf(app), lines(app, /Series/)]).toEqual([5, []]);
  } finally {
    await redis.client.config('SET', 'min-replicas-to-write', 0);
  }
});

it('is declared whatever has become of the field that records it', async () => {
  await redis.client.hset(META, 'declared', '{not json');
  expect(await hourOf(await start(AT_5))).toBe(5);
  expect(await declaration()).toEqual({ by: expect.any(String) });
});

it('a rule with nothing left is skipped, and ends the series of an earlier rule', async () => {
  const over = { every: '1h', startAt: Date.UTC(2020, 0, 1), endAt: Date.UTC(2020, 0, 2) };
  expect(lines(await start(over), /Series/)).toEqual([]);

  await (await start(AT_3)).close();
  const app = await start(over);
  expect(lines(app, /has ended, since its rule has no occurrence left/)).toHaveLength(1);
  expect(await hourOf(app)).toBeUndefined();
});
