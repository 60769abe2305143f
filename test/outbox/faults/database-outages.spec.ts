import mysql from 'mysql2/promise';
import pg from 'pg';
import { until } from '../../support/waiting.js';
import { forEachDialect, NAMES } from '../support/databases.js';
import {
  downFor,
  ending,
  expectDue,
  healthy,
  HOUR_MS,
  IMPATIENT,
  LATER,
  NOW,
  SQL,
  timeOf,
  useScenes,
} from './support/scene.js';

const OUTAGES = {
  killed: { begin: 'kill', end: 'start' },
  'shut down': { begin: 'shutDown', end: 'start' },
  frozen: { begin: 'freeze', end: 'thaw' },
};

const SESSIONS = {
  postgres: {
    find: 'SELECT 1 FROM pg_stat_activity WHERE pid = $1',
    async open(url) {
      const client = new pg.Client(url);
      await client.connect();
      return client;
    },
  },
  mysql: {
    find: 'SELECT 1 FROM information_schema.processlist WHERE id = $1',
    open: (url) => mysql.createConnection(url),
  },
};

forEachDialect((dialect) => {
  const { database, tables, startScene } = useScenes(dialect, { max_connections: 15 });
  const name = NAMES[dialect];

  /** Resolves to what ends the outage. */
  async function strike({ begin, end }) {
    await database.server[begin]();
    return ending(() => database.server[end]());
  }

  /** A relay that has taken 'at-once' to Redis, whose delete is held, and which has not read 'waiting'. */
  async function startMidway() {
    const scene = await startScene();
    const relay = await scene.startRelay(IMPATIENT);
    const stall = scene.databaseProxy.stallRequests(SQL.delete);
    await Promise.all([stall.hit, scene.commit('at-once')]);
    await until(async () => scene.handled.includes('at-once') && !(await scene.get('at-once')));
    const call = await timeOf(() => scene.commit('waiting', LATER));
    return { scene, relay, stall, call };
  }

  async function expectRecovery({ scene, relay, call }) {
    await healthy(relay);
    await healthy(scene);
    await scene.commit('afterwards');
    expect(await scene.settled()).toEqual(['afterwards', 'at-once', 'direct']);
    expectDue(await scene.get('waiting'), call, HOUR_MS);
  }

  async function expectQueueToWork({ scene, relay }) {
    await relay.queue.schedule('jobs', null, { id: 'direct', ...NOW });
    await until(() => scene.handled.includes('direct'));
  }

  it.each(Object.entries(OUTAGES))(
    'reports a server that is %s, leaves the queue working, and goes on where it was',
    async (_, outage) => {
      const midway = await startMidway();
      const { relay, stall } = midway;

      const end = await strike(outage);
      stall.release();

      await downFor(relay, RegExp(name));
      await expect(relay.outbox.flush({ timeout: 200 })).rejects.toMatchObject({
        code: 'NOT_FLUSHED',
        message: expect.stringContaining(name),
      });
      await expectQueueToWork(midway);
      await end();
      await expectRecovery(midway);
    },
  );

  it('is woken by commits again after the server has restarted', async () => {
    const scene = await startScene();
    const relay = await scene.startRelay({ outbox: { recheck: '1h' } });
    const end = await strike(OUTAGES['shut down']);
    await expect(relay.outbox.backlog()).rejects.toMatchObject({ code: 'DATABASE_UNAVAILABLE' });
    await end();
    await healthy(relay);

    // The first could be found by the read that follows a failure.
    for (const id of ['first', 'second']) {
      await scene.commit(id);
      expect(await scene.settled()).toContain(id);
    }
  });

  // PostgreSQL is known by when it started, and MySQL by its name.
  if (dialect === 'postgres') {
    it('rejects a write to a restarted server until its own connection has seen that', async () => {
      const scene = await startScene();
      const { outbox } = await scene.startRelay();
      const write = (id) =>
        database.commit((tx) => outbox.schedule(tx, 'jobs', null, { id, ...NOW }));
      const refusal = scene.databaseProxy.refuse();
      const end = await strike(OUTAGES['shut down']);
      await end();

      await expect(write('unsure')).rejects.toMatchObject({ code: 'DATABASE_UNAVAILABLE' });
      refusal.release();
      await until(() => outbox.backlog().catch(() => {}));
      await write('sure');
      expect(await scene.settled()).toEqual(['sure']);
    });
  }

  it('reports that the server has no connection to spare, and goes on once it has', async () => {
    const midway = await startMidway();
    const { scene, relay, stall } = midway;
    const { databaseProxy } = scene;
    const refusal = databaseProxy.refuse();
    databaseProxy.cut();
    stall.release();
    const hogs = [];
    const freeSlots = ending(() => Promise.all(hogs.map((hog) => hog.end())));
    const { backend } = await scene.term();
    await until(async () => (await database.rows(SESSIONS[dialect].find, [backend])).length === 0);
    // The pool of `pg` would close an idle connection at any moment, and so free a slot.
    while (database.pool.idleCount > 0) hogs.push(await scene.begin());
    await expect(async () => {
      for (;;) hogs.push(await SESSIONS[dialect].open(database.server.url));
    }).rejects.toThrow(/too many/i);

    refusal.release();

    await downFor(relay, /too many (clients|connections)/i);
    await expectQueueToWork(midway);
    await freeSlots();
    await expectRecovery(midway);
  });

  it('fails the transaction, and applies nothing twice, while writes fail as on a full disk', async () => {
    const midway = await startMidway();
    const { scene, relay, stall } = midway;
    const mends = [];
    for (const [event, suffix] of [
      ['INSERT'],
      ['DELETE'],
      ['INSERT', '_relay'],
      ['UPDATE', '_relay'],
    ]) {
      mends.push(await tables.fail(event, 'No space left on device', suffix));
    }

    stall.release();

    await expect(scene.commit('never')).rejects.toMatchObject({
      [dialect === 'mysql' ? 'sqlState' : 'code']: '53100',
    });
    await downFor(relay, /No space left/);
    await expect(relay.outbox.flush({ timeout: 300 })).rejects.toMatchObject({
      code: 'NOT_FLUSHED',
    });
    await expectQueueToWork(midway);
    for (const mend of mends) await mend();
    await expectRecovery(midway);
  });
});
