import { NonRetryableError } from 'nestjs-delay-queue';
import { handler, startApp } from '../support/app.js';
import { range, startScripted, TOPIC } from '../support/scripted.js';
import { startProxy } from '../support/proxy.mjs';
import { useRedis } from '../support/use-redis.js';
import { sleep, until } from '../support/waiting.js';
import { ageDeclarations, keyOf, mourner, storeOf } from './tracked.js';

const redis = useRedis();

const start = (perGroup?, more?) =>
  startScripted(redis.options({ recheck: false, ...more }), { perGroup });
const inForce = async ({ admin }) => (await admin.describe(TOPIC)).perGroup.concurrency;
const declarations = async () => JSON.parse(await redis.client.hget(keyOf('meta'), 'declarations'));

async function leave(replica) {
  await replica.close();
  await ageDeclarations(redis.client);
}

it('the latest boot that still runs has its way, although an earlier one agreed with the last', async () => {
  const first = await start({ concurrency: 1 });
  const second = await start({ concurrency: 2 });
  const third = await start({ concurrency: 1 });
  expect(await inForce(first)).toBe(1);

  await leave(third);
  await until(async () => (await inForce(first)) === 2);
  await leave(second);
  await until(async () => (await inForce(first)) === 1);
});

it('a replica that was cut off puts its option back, at its own rank, before it claims', async () => {
  const proxy = await startProxy(redis.server.port);
  const older = await start({ concurrency: 5 });
  const newer = await start({ concurrency: 1 }, { redis: proxy.url });
  const refusal = proxy.refuse();
  proxy.cut();
  await until(async () => (await ageDeclarations(redis.client), (await inForce(older)) === 5));
  await older.queue.drain();
  await older.queue.scheduleMany(
    TOPIC,
    range(5).map((payload) => ({ payload, group: 'shop' })),
  );

  refusal.release();
  await newer.calls.next();
  expect(await older.admin.counts(TOPIC)).toMatchObject({ running: 1, pending: 4 });
  await newer.close();
  await proxy.stop();
});

it('the later boot wins, although it reached Redis first', async () => {
  const proxy = await startProxy(redis.server.port);
  const refusal = proxy.refuse();
  const earlier = await start({ concurrency: 1 }, { redis: proxy.url, startWithoutRedis: true });
  await sleep(50);
  const later = await start({ concurrency: 2 });

  refusal.release();
  await until(async () => (await declarations()).length === 2);
  expect(await inForce(later)).toBe(2);
  await earlier.close();
  await proxy.stop();
});

it("after Redis was emptied, a replica puts a stalled one's options back before it claims", async () => {
  const proxy = await startProxy(redis.server.port);
  const { notices, provider } = mourner();
  const stalled = await startApp(redis.options({ redis: proxy.url }), [
    handler(TOPIC, () => {}, { perGroup: { ordered: true } }),
    provider,
  ]);
  const app = await start();
  const silence = proxy.goSilent();

  await redis.client.flushall();
  await app.queue.scheduleMany(
    TOPIC,
    range(3).map((payload) => ({ payload, group: 'shop' })),
  );
  const first = await app.calls.next();
  expect(await app.admin.counts(TOPIC)).toMatchObject({ running: 1, pending: 2 });
  first.reject(new NonRetryableError('broken'));
  await app.calls.next();

  silence.release();
  expect(await notices.next()).toMatchObject({ payload: 0 });
  await stalled.close();
  await proxy.stop();
});

it('a `keepDead` whose process has gone deletes nothing after the next boot', async () => {
  await (await startScripted(redis.options(), { keepDead: false })).close();
  const app = await startScripted(redis.options(), { retry: false });
  (await app.run('a')).reject(new Error('broken'));
  expect(await app.settled()).toMatchObject({ dead: 1 });
});

it('replicas that agree share one declaration however often they restart, and send nothing', async () => {
  await start({ concurrency: 1 }, { heartbeat: false });
  const first = await declarations();
  for (let boots = 0; boots < 3; boots++) await (await start({ concurrency: 1 })).close();
  await start({ concurrency: 1 }, { heartbeat: false });
  expect(await declarations()).toEqual(first);

  await sleep(300);
  await redis.resetCounts();
  await sleep(3500);
  expect(await redis.counts()).toEqual({});
});

it('replicas that boot together with different options agree on one of them', async () => {
  const apps = await Promise.all(range(6).map((at) => start({ concurrency: at + 1 })));
  const all = await declarations();
  expect(all).toHaveLength(6);
  expect(await inForce(apps[0])).toBe(all.at(-1).options.perGroup.concurrency);
});

it('replicas with different rate limits start no more than their sum', async () => {
  const app = await startApp(redis.options());
  await app.queue.scheduleMany(
    TOPIC,
    range(100).map((payload) => ({ payload })),
  );
  const claim = async (max, perMs) => {
    const request = { max: 100, leaseMs: 60_000, rateLimit: { max, perMs } };
    return (await storeOf(app).claim(TOPIC, request)).messages.length;
  };

  const slowStarts = [];
  for (let round = 0; round < 4; round++) {
    slowStarts.push(await claim(20, 3_600_000));
    await sleep(25);
    expect(await claim(1, 20)).toBe(1);
  }
  expect(slowStarts).toEqual([20, 0, 0, 0]);
});
