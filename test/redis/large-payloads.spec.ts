// A script holds Redis up for as long as it copies records, so none may take on many large ones.
import { handler, startApp } from '../support/app.js';
import { LATER, range, TOPIC } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { mostRecordsRead } from './records-read.js';
import { configure, DEAD, keyOf, storeOf } from './tracked.js';

const redis = useRedis();
const postgres = usePostgres();

const LARGE = 'x'.repeat(400_000);
const IDS = range(12).map(String);
const DEBOUNCED = { delay: '1h', maxWait: '2h' };

const mostRead = (work) => mostRecordsRead(redis, work);

async function start(options, app?) {
  app ??= await startApp(redis.options());
  await Promise.all(IDS.map((id) => app.queue.schedule(TOPIC, LARGE, { id, ...options })));
  return app;
}

async function claimAll(app, leaseMs) {
  const owned = [];
  while (owned.length < IDS.length) {
    const { messages, token } = await storeOf(app).claim(TOPIC, { max: 100, leaseMs });
    owned.push(...messages.map(({ id }) => ({ id, token })));
  }
  return owned;
}

describe('a script reads about a megabyte of records at most', () => {
  it('when they die together under `@OnDead`', async () => {
    const app = await start({});
    await configure(app, {}, true);
    const owned = await claimAll(app, 60_000);
    const die = ({ id, token }) => storeOf(app).settle(TOPIC, id, token, DEAD);

    const work = async () =>
      expect(await Promise.all(owned.map(die))).toEqual(IDS.map(() => 'applied'));
    expect(await mostRead(work)).toBe(3);
    expect(await redis.client.zcard(keyOf('notices:due'))).toBe(IDS.length);
  });

  it('when they lose their leases together', async () => {
    const app = await start({});
    await claimAll(app, 60_000);
    for (const id of IDS) {
      await redis.client.hset(keyOf('state'), id, 'R|gone||1|1|1577836800000000|');
      await redis.client.zadd(keyOf('leases'), 1, id);
    }

    const work = () => until(async () => (await storeOf(app).recover(TOPIC, 0)).pending === 12);
    const unwatch = storeOf(app).watch(TOPIC, {});
    expect(await mostRead(work).finally(unwatch)).toBe(3);
  });

  it('when small messages debounce them', async () => {
    const { queue, admin } = await start(DEBOUNCED);
    const items = IDS.map((id) => ({ id, payload: 'small', ...DEBOUNCED }));

    const work = async () =>
      expect(await queue.scheduleMany(TOPIC, items)).toMatchObject(
        IDS.map((id) => ({ id, status: 'replaced' })),
      );
    expect(await mostRead(work)).toBe(3);
    expect(await admin.list(TOPIC, { state: 'pending' })).toMatchObject(
      IDS.map(() => ({ payload: 'small' })),
    );
  });

  it('when rows of the outbox debounce them', async () => {
    const { outbox, admin } = await start(DEBOUNCED, await postgres.startApp(redis.options()));

    const work = async () => {
      await postgres.commit(async (tx) => {
        for (const id of IDS) await outbox.schedule(tx, TOPIC, 'small', { id, ...DEBOUNCED });
      });
      await outbox.flush();
    };
    expect(await mostRead(work)).toBe(3);
    expect(await admin.list(TOPIC, { state: 'pending' })).toMatchObject(
      IDS.map(() => ({ payload: 'small' })),
    );
  });

  it('when they are listed', async () => {
    const { admin } = await start(LATER);

    const work = async () => expect(await admin.list(TOPIC, { state: 'pending' })).toHaveLength(12);
    expect(await mostRead(work)).toBe(3);
  });

  it("when they came as a series' new payload", async () => {
    const { queue } = await startApp(redis.options());
    for (const id of IDS) {
      for (const payload of ['small', LARGE])
        await queue.repeat(TOPIC, payload, { id, every: '1h' });
      await queue.reschedule(TOPIC, id, { delay: 0 });
    }

    const work = async () => {
      const ran = [];
      const { admin } = await startApp(redis.options(), [
        handler(TOPIC, (_, { id }) => ran.push(id), { concurrency: 12 }),
      ]);
      await until(async () => ran.length === 12 && (await admin.counts(TOPIC)).running === 0);
    };
    expect(await mostRead(work)).toBeLessThanOrEqual(3);
  });
});
