import pg from 'pg';
import { afterTest } from '../../faults/support/rig.js';
import { inTransaction } from '../../support/use-database.js';
import { until } from '../../support/waiting.js';
import {
  downFor,
  DURABLE,
  expectDue,
  healthy,
  HOUR_MS,
  idsOf,
  IMPATIENT,
  LATER,
  NOW,
  REDIS_OUTAGES,
  timeOf,
  useScenes,
} from './support/scene.js';

const { database, tables, startScene } = useScenes();
const { refusedIds, keptIds } = tables;

describe.each(Object.entries(REDIS_OUTAGES))('with Redis %s', (_, outage) => {
  it('commits without waiting for it, frees the pool, and applies everything afterwards', async () => {
    const scene = await startScene({ redisArgs: DURABLE });
    // A write that waited for Redis would outlast the test.
    const { outbox } = await scene.startRelay({ options: { commandTimeout: '10m' } });
    await scene.commit(['cancelled', 'moved'], LATER);
    await scene.settled();
    const pool = new pg.Pool({ connectionString: database.server.url, max: 2 });
    afterTest(() => pool.end());
    const ids = idsOf('order', 20);

    await outage.begin(scene.redis);
    await Promise.all(
      ids.map((id) => inTransaction(pool, (tx) => outbox.schedule(tx, 'jobs', 1, { id, ...NOW }))),
    );
    const call = await timeOf(() =>
      inTransaction(pool, async (tx) => {
        await outbox.cancel(tx, 'jobs', 'cancelled');
        await outbox.reschedule(tx, 'jobs', 'moved', { delay: '2h' });
      }),
    );

    expect(pool.idleCount).toBe(pool.totalCount);
    const open = "SELECT query FROM pg_stat_activity WHERE state = 'idle in transaction'";
    expect(await database.rows(open)).toEqual([]);
    await expect(outbox.flush({ timeout: 1200 })).rejects.toMatchObject({ code: 'NOT_FLUSHED' });
    expect(await scene.rowsLeft()).toBe(22);
    expect(await refusedIds()).toEqual([]);

    await outage.end(scene.redis);
    expect(await scene.settled()).toEqual(ids.sort());
    expect(await scene.get('cancelled')).toBeUndefined();
    expectDue(await scene.get('moved'), call, 2 * HOUR_MS);
  });
});

it('keeps trying, and marks no row as refused, through an outage that outlasts commandTimeout', async () => {
  const scene = await startScene();
  const relay = await scene.startRelay(IMPATIENT);
  await scene.redis.kill();
  await scene.commit('order');

  await until(() => relay.logs.some(({ text }) => /The outbox's rows wait/.test(text)));
  expect(await refusedIds()).toEqual([]);
  await scene.redis.start();

  expect(await scene.settled()).toEqual(['order']);
});

it('does not apply a row again after Redis restarts between the script and its reply', async () => {
  const scene = await startScene({ redisArgs: DURABLE });
  await scene.startRelay(IMPATIENT);
  await scene.commit('warm-up');
  await scene.settled();
  const fault = scene.redisProxy.dropReplies('at-once');
  await scene.commit('at-once');
  await until(async () => scene.handled.includes('at-once') && !(await scene.get('at-once')));

  await scene.redis.kill();
  fault.release();
  await scene.redis.start();

  expect(await scene.settled()).toEqual(['at-once', 'warm-up']);
});

it('applies a row that Redis never confirmed after it restarts with nothing in it', async () => {
  const scene = await startScene();
  await scene.startRelay(IMPATIENT);
  await scene.commit('warm-up');
  await scene.settled();
  const fault = scene.redisProxy.dropReplies('unconfirmed');
  await scene.commit('unconfirmed', LATER);
  await until(() => scene.get('unconfirmed'));

  await scene.redis.kill();
  fault.release();
  await scene.redis.start();
  await scene.settled();

  expect(await scene.get('unconfirmed')).toMatchObject({ state: 'pending' });
});

describe('with Redis full', () => {
  async function startFull() {
    const scene = await startScene({ outbox: { recheck: 200 } });
    const relay = await scene.startRelay();
    await scene.commit('stored', LATER);
    await scene.settled();
    await scene.client.config('SET', 'maxmemory', 1);
    return { scene, relay, makeRoom: () => scene.client.config('SET', 'maxmemory', 0) };
  }

  it('keeps and reports schedules, lets cancels pass, and applies the rest once there is room', async () => {
    const { scene, relay, makeRoom } = await startFull();
    await scene.commit('at-once');
    const call = await timeOf(() => scene.commit(['later', 'regretted'], LATER));
    await until(async () => (await refusedIds()).length === 1);

    await downFor(scene, /rows that were refused.*"jobs".*memory/is);
    await until(() => relay.logs.some(({ text }) => /rows that were refused/.test(text)));
    await expect(scene.outbox.flush({ timeout: 300 })).rejects.toMatchObject({
      code: 'NOT_FLUSHED',
    });

    await database.commit(async (tx) => {
      await scene.outbox.cancel(tx, 'jobs', 'stored');
      await scene.outbox.cancel(tx, 'jobs', 'regretted');
    });
    await until(async () => !(await scene.get('stored')));
    expect(await refusedIds()).toEqual(['at-once']);
    expect(await keptIds()).toEqual(['at-once', 'later', 'regretted', 'stored', 'regretted']);

    await makeRoom();
    expect(await scene.settled()).toEqual(['at-once']);
    expectDue(await scene.get('later'), call, HOUR_MS);
    expect(await scene.get('regretted')).toBeUndefined();
    await healthy(scene);
  });

  it('keeps the order of the writes on a refused id, through a change of relay', async () => {
    const { scene, relay, makeRoom } = await startFull();
    await scene.commit('order', LATER);
    await until(async () => (await refusedIds()).length === 1);
    await scene.commit('order', LATER, 'second');
    const call = await timeOf(() =>
      database.commit((tx) => scene.outbox.reschedule(tx, 'jobs', 'order', { delay: '2h' })),
    );
    expect(await scene.rowsLeft()).toBe(3);

    await relay.close();
    await makeRoom();
    await scene.startStandby();
    await scene.settled();

    const order = await scene.get('order');
    expect(order.payload).toBe('second');
    expectDue(order, call, 2 * HOUR_MS);
  });

  it('lets a cancel pass more than a batch of refused rows', async () => {
    const { scene, makeRoom } = await startFull();
    const ids = idsOf('order', 1500);
    await scene.commit(ids, LATER);
    await database.commit((tx) => scene.outbox.cancel(tx, 'jobs', 'stored'));

    await until(async () => !(await scene.get('stored')));
    await makeRoom();
    await scene.settled();

    expect(await scene.admin.counts('jobs')).toMatchObject({ pending: ids.length });
  });
});
