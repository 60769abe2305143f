import { batchHandler, startApp } from '../support/app.js';
import { LATER, NOW, range, startScripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { inbox, until } from '../support/waiting.js';
import { ageDeclarations } from './tracked.js';

const redis = useRedis();
// Some tests restart the server under this client.
beforeAll(() => void redis.client.on('error', () => {}));

const META = `dq:{${TOPIC}}:meta`;
// With no `recheck`, news that does not arrive fails the test.
const options = (more?) => redis.options({ recheck: false, ...more });
const start = (perGroup?, more?) => startScripted(options(more), { perGroup });
const startTaker = () => startApp(options({ shutdownTimeout: 40 }));
const add = ({ queue }, count, group = 'shop', when = NOW) =>
  queue.scheduleMany(
    TOPIC,
    range(count).map((payload) => ({ payload, group, ...when })),
  );
const take = ({ queue }) => queue.take(TOPIC, { wait: 0 });

/** Boots a replica with this `perGroup`, and lets it go. */
const deploy = async (perGroup?) => (await start(perGroup)).close();

const stored = async () => JSON.parse((await redis.client.hget(META, 'settings')) ?? '{}');
const settlesOn = (concurrency) =>
  until(async () => (await stored()).perGroup?.concurrency === concurrency);

/** Boots a replica with no `perGroup`, and resolves once those of earlier ones have lapsed. */
async function startWithout() {
  const app = await start();
  await ageDeclarations(redis.client);
  await until(async () => (await redis.client.hget(META, 'settings')) === '{}');
  return app;
}

/** Expects that this many of a new group's five messages start, under the app's ten slots. */
async function expectToRun(app, count) {
  await add(app, 5);

  await Promise.all(range(count).map(app.calls.next));
  // Its start shows that a later claim has left the rest waiting.
  await add(app, 1, 'marker');
  expect((await app.calls.next()).message.group).toBe('marker');
  expect(await app.admin.counts(TOPIC)).toMatchObject({ running: count + 1, pending: 5 - count });
}

describe("a handler's settings bind another replica's `take`", () => {
  it('to its concurrency, until an ack wakes the one that waits', async () => {
    await deploy({ concurrency: 2 });
    const [one, other] = [await startTaker(), await startTaker()];
    await add(one, 3);
    const [first] = [await take(one), await take(other)];
    expect(await take(other)).toBeUndefined();
    const waiting = other.queue.take(TOPIC);
    await first.ack();
    expect((await waiting).payload).toBe(2);
  });

  it('to its rate limit', async () => {
    await deploy({ rateLimit: { max: 1, per: '1h' } });
    const taker = await startTaker();
    await add(taker, 2);
    await (await take(taker)).ack();
    expect(await take(taker)).toBeUndefined();
    await add(taker, 1, 'other');
    expect((await take(taker)).group).toBe('other');
  });

  it('to its order', async () => {
    await deploy({ ordered: true });
    const taker = await startTaker();
    const [{ id }] = await add(taker, 2);
    await (await take(taker)).fail(new Error('broken'));
    await taker.queue.reschedule(TOPIC, id, LATER);
    expect(await take(taker)).toBeUndefined();
    await taker.queue.cancel(TOPIC, id);
    expect((await take(taker)).payload).toBe(1);
  });

  it('to one message of a group at a time, and none early, under `digest`', async () => {
    const digest = batchHandler(TOPIC, () => {}, { maxSize: 10, digest: true });
    await (await startApp(options(), [digest])).close();
    const taker = await startTaker();
    await add(taker, 2);
    await add(taker, 1, 'shop', LATER);
    for (const payload of [0, 1]) {
      const message = await take(taker);
      expect([message.payload, await take(taker)]).toEqual([payload, undefined]);
      await message.ack();
    }
    expect(await take(taker)).toBeUndefined();
  });

  it('although a replica with `consume: false` and other settings has booted since', async () => {
    await deploy({ concurrency: 1 });
    await start(undefined, { consume: false });
    const taker = await startTaker();
    await add(taker, 2);
    expect([(await take(taker)).payload, await take(taker)]).toEqual([0, undefined]);
  });
});

describe('a setting that is left out lapses', () => {
  it.each([
    ['`perGroup`', { concurrency: 1 }, undefined, 5],
    [
      '`concurrency`',
      { concurrency: 1, rateLimit: { max: 3, per: '1h' } },
      { rateLimit: { max: 3, per: '1h' } },
      3,
    ],
    ['`rateLimit`', { concurrency: 4, rateLimit: { max: 1, per: '1h' } }, { concurrency: 4 }, 4],
    ['`ordered`', { ordered: true }, { concurrency: 2 }, 2],
  ])('%s', async (_name, before, after, count) => {
    await deploy(before);
    await expectToRun(await (after ? start(after) : startWithout()), count);
  });

  it('`digest`', async () => {
    const digest = batchHandler(TOPIC, () => {}, { maxSize: 10, digest: true });
    await (await startApp(options(), [digest])).close();
    await expectToRun(await startWithout(), 5);
  });

  it('and frees the groups that it held back', async () => {
    await deploy({ concurrency: 1 });
    const taker = await startTaker();
    await add(taker, 3);
    await take(taker);
    const { calls } = await startWithout();
    expect([(await calls.next()).payload, (await calls.next()).payload]).toEqual([1, 2]);
  });

  it('but not what `limitGroup` has set', async () => {
    await deploy({ concurrency: 1 });
    await (await startTaker()).admin.limitGroup(TOPIC, 'shop', { concurrency: 3 });
    await expectToRun(await startWithout(), 3);
  });
});

describe("the settings settle on the running code's", () => {
  it('in a deploy, at once, and stay while the old replica runs', async () => {
    const old = await start({ concurrency: 1 });
    const app = await start({ concurrency: 3 });
    await ageDeclarations(redis.client);
    expect(await stored()).toEqual({ perGroup: { concurrency: 3 } });
    await old.close();
    await expectToRun(app, 3);
  });

  it.each([
    ['changed them', 2, 4],
    ['left them out', 2, undefined],
    ['brought them in', undefined, 1],
  ])('after the rollback of a deploy that %s', async (_change, running, failed) => {
    const app = await start(running && { concurrency: running });
    await deploy(failed && { concurrency: failed });
    expect((await stored()).perGroup?.concurrency).toBe(failed ?? running);
    await ageDeclarations(redis.client);
    await settlesOn(running);
    await expectToRun(app, running ?? 5);
  });

  it('before the first claim of a replica that boots without waiting for Redis', async () => {
    await deploy({ concurrency: 5 });
    const producer = await startTaker();
    await add(producer, 5);
    const app = await start({ ordered: true }, { startWithoutRedis: true });
    await app.calls.next();
    expect(await producer.admin.counts(TOPIC)).toMatchObject({ running: 1, pending: 4 });
  });

  it('after Redis was emptied, and the topic is listed again with its next message', async () => {
    const app = await start({ concurrency: 2 });
    await redis.restartEmpty(app);
    await settlesOn(2);
    await add(app, 1);
    expect(await until(async () => (await redis.client.smembers('dq:topics'))[0])).toBe(TOPIC);
  });

  it('after Redis has restarted empty, before any message arrives', async () => {
    const app = await start({ concurrency: 2 });
    await redis.restartEmpty(app);
    await settlesOn(2);
    await expectToRun(app, 2);
  });

  it('after Redis was emptied with no connection broken, before any message starts', async () => {
    const app = await start({ concurrency: 2 });
    await redis.client.flushall();
    await expectToRun(app, 2);
  });

  it('after Redis was emptied, when a plain message makes the topic again', async () => {
    const app = await start({ concurrency: 1 });
    const producer = await startTaker();
    await redis.client.flushall();
    await add(producer, 3, null);
    await app.calls.next();
    expect(await producer.admin.counts(TOPIC)).toMatchObject({ running: 1, pending: 2 });
  });

  it('after Redis was emptied under a digest handler', async () => {
    const batches = inbox();
    const digest = batchHandler(TOPIC, batches.push, { maxSize: 10, digest: true });
    const app = await startApp(options(), [digest]);
    await redis.client.flushall();
    await add(app, 2, 'shop', LATER);
    await add(app, 1);
    expect(await batches.next()).toHaveLength(3);
  });
});

describe('a process whose format 2 topic is emptied and made again in format 1', () => {
  it.each([
    ['itself', (app) => app],
    ['another process', startTaker],
  ])('by %s carries on, and can move it again', async (_who, producerFor) => {
    const app = await start();
    const producer = await producerFor(app);
    await add(app, 1);
    const lost = await app.calls.next();
    await redis.client.flushall();

    await producer.queue.schedule(TOPIC, 'plain', { id: 'a', ...LATER });
    lost.resolve();
    expect(await app.queue.reschedule(TOPIC, 'a', NOW)).toBe('rescheduled');
    (await app.calls.next()).resolve();
    await app.reaches('a', undefined);
    (await app.run('b')).resolve();
    await app.reaches('b', undefined);
    expect(await redis.client.hget(META, 'format')).toBe('1');
    expect(await redis.client.keys(`*{${TOPIC}}*`)).toEqual([META]);

    await add(app, 1);
    expect((await app.calls.next()).message.group).toBe('shop');
    expect(await app.admin.health()).toEqual({ status: 'up', reasons: [] });
  });
});
