import { jest } from '@jest/globals';
import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { handler } from '../support/app.js';
import { LATER, TOPIC } from '../support/scripted.js';
import { START } from '../support/virtual-app.js';
import { onEachDatabase, tablesOf } from './support/databases.js';

const minutesIn = (date) => (date - new Date(START)) / 60_000;

onEachDatabase((database) => {
  async function start(handle?, outbox?) {
    const runs = [];
    const record = (payload) => (runs.push([payload, minutesIn(tester.now())]), handle?.(payload));
    const app = await database.startApp({ redis: 'redis://unused' }, [handler(TOPIC, record)], {
      outbox: { recheck: '1h', ...outbox },
      override: (builder) => withTestQueue(builder, { now: START, patience: '20s' }),
    });
    const tester = app.app.get(DelayQueueTester);
    const schedule = (...args) => database.commit((tx) => app.outbox.schedule(tx, TOPIC, ...args));
    return { ...app, tester, runs, schedule };
  }

  it('advance flushes first, and a delay is exact on the virtual clock', async () => {
    const { tester, runs, schedule } = await start();
    await schedule('a', { delay: '30m' });
    await tester.advance(30 * 60_000 - 1);
    expect(runs).toEqual([]);
    await tester.advance(1);
    expect(runs).toEqual([['a', 30]]);
  });

  it("advance and close work under jest's fake timers", async () => {
    // pg's pool and all of mysql2 need `process.nextTick`.
    const tx = await (database.pool.getConnection?.() ?? database.pool.connect());
    jest.useFakeTimers({ doNotFake: database.dialect === 'mysql' ? ['nextTick'] : [] });
    try {
      const { outbox, tester, runs, close } = await start();
      for (const payload of ['a', 'b']) {
        await tx.query('BEGIN');
        await outbox.schedule(tx, TOPIC, payload, { delay: '30m' });
        await tx.query('COMMIT');
        await tester.advance('30m');
      }
      await close();
      expect(runs).toEqual([
        ['a', 30],
        ['b', 60],
      ]);
    } finally {
      jest.useRealTimers();
      tx.release();
    }
  });

  it('a delay counts from the call, although the clock moves before the commit', async () => {
    const { outbox, tester, runs, schedule } = await start();
    await database.commit(async (tx) => {
      await outbox.schedule(tx, TOPIC, 'slow', { delay: '30m' });
      await tester.advance('10m');
      await schedule('quick', { delay: '30m' });
      await tester.advance('10m');
    });
    await tester.advance('1h');
    expect(runs).toEqual([
      ['slow', 30],
      ['quick', 40],
    ]);
  });

  it('a committed cancel or reschedule lands before the clock moves', async () => {
    const { outbox, tester, runs, schedule } = await start();
    for (const id of ['a', 'b']) await schedule(id, { id, delay: '5m' });
    await tester.advance('4m');
    await database.commit(async (tx) => {
      await outbox.cancel(tx, TOPIC, 'a');
      await outbox.reschedule(tx, TOPIC, 'b', { delay: '5m' });
    });
    await tester.advance('1h');
    expect(runs).toEqual([['b', 9]]);
  });

  it('one advance follows what handlers write to the outbox', async () => {
    const next = (n) => n < 4 && schedule(n + 1, { delay: n % 2 ? '10m' : 0 });
    const { tester, runs, schedule } = await start(next);
    await schedule(0);
    await tester.advance('20m');
    expect(runs).toEqual([
      [0, 0],
      [1, 0],
      [2, 10],
      [3, 10],
      [4, 20],
    ]);
  });

  it('pending shows what has been committed', async () => {
    const { tester, schedule } = await start();
    await schedule('a', { delay: '5m', group: 'g' });
    const dueAt = new Date('2030-01-01T00:05Z');
    expect(await tester.pending(TOPIC)).toMatchObject([{ payload: 'a', group: 'g', dueAt }]);
  });

  it('with `relay` off, rows stay and advance does not wait for them', async () => {
    const { outbox, tester, runs, schedule } = await start(undefined, { relay: false });
    await schedule('a');
    await tester.advance('1m');
    expect([runs, (await outbox.backlog()).rows]).toEqual([[], 1]);
  });

  it('a series and a cancelAll go by the virtual clock', async () => {
    const { outbox, tester, runs } = await start();
    await database.commit(async (tx) => {
      await outbox.repeat(tx, TOPIC, 'every', { id: 'a', every: '25m', group: 'g' });
      await outbox.repeat(tx, TOPIC, 'cron', { id: 'b', cron: '0 * * * *', group: 'g' });
    });
    await tester.advance('1h');
    await database.commit((tx) => outbox.cancelAll(tx, TOPIC, { group: 'g' }));
    await tester.advance('1d');
    expect(runs).toEqual([
      ['every', 25],
      ['every', 50],
      ['cron', 60],
    ]);
  });

  describe('on a table that others use', () => {
    const startReal = (outbox?) => database.startApp({ store: 'memory' }, [], { outbox });

    it("a test leaves an app's rows alone, and takes its own along when it closes", async () => {
      const real = await startReal({ relay: false });
      await database.commit((tx) => real.outbox.schedule(tx, TOPIC, 'real', { id: 'real' }));
      const [test, idle] = [await start(), await start(undefined, { relay: false })];
      await test.schedule('ours');
      await idle.schedule('left');

      await test.tester.advance('1h');
      expect(test.runs).toEqual([['ours', 0]]);
      expect(await test.outbox.backlog()).toMatchObject({ rows: 0 });
      await Promise.all([test.close(), idle.close()]);

      expect(await tablesOf(database).keptIds()).toEqual(['real']);
      const terms = await database.rows(`SELECT prefix FROM ${database.table}_relay`);
      expect(terms.map(({ prefix }) => `${prefix}`)).toEqual(['dq store']);
    });

    it("neither an app's relay nor another test takes a test's rows", async () => {
      const real = await startReal();
      const tests = [await start(), await start()];
      for (const [n, { schedule }] of tests.entries()) await schedule(n, { id: 'a', ...LATER });

      await real.outbox.flush();
      for (const { tester } of tests) await tester.advance('1h');

      expect(tests.map(({ runs }) => runs)).toEqual([[[0, 60]], [[1, 60]]]);
      expect(await real.admin.topics()).toEqual([]);
    });
  });
});
