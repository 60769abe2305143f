import pg from 'pg';
import { until } from '../../support/waiting.js';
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

const { postgres, startScene } = useScenes({ max_connections: 15 });

const OUTAGES = {
  killed: { begin: 'kill', end: 'start' },
  'shut down': { begin: 'shutDown', end: 'start' },
  frozen: { begin: 'freeze', end: 'thaw' },
};

/** Resolves to what ends the outage. */
async function strike({ begin, end }) {
  await postgres.server[begin]();
  return ending(() => postgres.server[end]());
}

/** A relay that has taken 'at-once' to Redis, whose delete is held, and which has not read 'waiting'. */
async function startMidway() {
  const scene = await startScene();
  const relay = await scene.startRelay(IMPATIENT);
  const stall = scene.postgresProxy.stallRequests(SQL.delete);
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
  'reports a PostgreSQL that is %s, leaves the queue working, and goes on where it was',
  async (_, outage) => {
    const midway = await startMidway();
    const { relay, stall } = midway;

    const end = await strike(outage);
    stall.release();

    await downFor(relay, /PostgreSQL/);
    await expect(relay.outbox.flush({ timeout: 200 })).rejects.toMatchObject({
      code: 'NOT_FLUSHED',
      message: expect.stringContaining('PostgreSQL'),
    });
    await expectQueueToWork(midway);
    await end();
    await expectRecovery(midway);
  },
);

it('is woken by commits again after PostgreSQL has restarted', async () => {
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

it('reports that PostgreSQL has no connection to spare, and goes on once it has', async () => {
  const midway = await startMidway();
  const { scene, relay, stall } = midway;
  const { postgresProxy } = scene;
  const refusal = postgresProxy.refuse();
  postgresProxy.cut();
  stall.release();
  const hogs = [];
  const freeSlots = ending(() => Promise.all(hogs.map((hog) => hog.end())));
  const { backend } = await scene.term();
  const isThere = 'SELECT 1 FROM pg_stat_activity WHERE pid = $1';
  await until(async () => (await postgres.rows(isThere, [backend])).length === 0);
  // The pool would close an idle connection at any moment, and so free a slot.
  while (postgres.pool.idleCount > 0) hogs.push(await scene.begin());
  await expect(async () => {
    for (;;) {
      const hog = new pg.Client(postgres.server.url);
      await hog.connect();
      hogs.push(hog);
    }
  }).rejects.toMatchObject({ code: '53300' });

  refusal.release();

  await downFor(relay, /too many clients/);
  await expectQueueToWork(midway);
  await freeSlots();
  await expectRecovery(midway);
});

it('fails the transaction, and applies nothing twice, while writes fail as on a full disk', async () => {
  const midway = await startMidway();
  const { scene, relay, stall } = midway;
  const failWrites = (table) => `CREATE TRIGGER disk_full BEFORE INSERT OR UPDATE OR DELETE
    ON ${table} EXECUTE FUNCTION fail_write();`;
  await postgres.rows(`
    CREATE FUNCTION fail_write() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
    ${failWrites('delay_queue_outbox')} ${failWrites('delay_queue_outbox_relay')}`);

  stall.release();

  await expect(scene.commit('never')).rejects.toMatchObject({ code: '53100' });
  await downFor(relay, /No space left/);
  await expect(relay.outbox.flush({ timeout: 300 })).rejects.toMatchObject({ code: 'NOT_FLUSHED' });
  await expectQueueToWork(midway);
  await postgres.rows('DROP FUNCTION fail_write CASCADE');
  await expectRecovery(midway);
});
