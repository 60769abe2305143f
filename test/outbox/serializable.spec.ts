import { afterTest, cleanUpAfterEach } from '../faults/support/rig.js';
import { startPgBouncer } from '../support/pgbouncer.mjs';
import { LATER, range, TOPIC } from '../support/scripted.js';
import { useDatabase } from '../support/use-database.js';
import { useRedis } from '../support/use-redis.js';
import { tablesOf } from './support/databases.js';
import { expectToRelay } from './support/relays.js';

cleanUpAfterEach();
const redis = useRedis();
const postgres = useDatabase('postgres', { default_transaction_isolation: 'serializable' });
const mysql = useDatabase('mysql', { transaction_isolation: 'SERIALIZABLE' });

async function behindPgBouncer() {
  // It forgets a session's settings after each transaction, as a busy pool would seem to.
  const bouncer = await startPgBouncer(postgres.server, { server_reset_query_always: 1 });
  afterTest(bouncer.stop);
  return { postgres: bouncer.url };
}

describe.each([
  ['PostgreSQL', postgres, () => ({})],
  ['PostgreSQL behind PgBouncer', postgres, behindPgBouncer],
  ['MySQL', mysql, () => ({})],
])('on a %s that defaults to SERIALIZABLE', (_, database, connection) => {
  async function startAll(count) {
    const outbox = await connection();
    return Promise.all(range(count).map(() => database.startApp(redis.options(), [], { outbox })));
  }

  async function expectNoTrouble(apps) {
    for (const { admin, logs } of apps) {
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
      expect(logs.filter(({ level }) => level !== 'log')).toEqual([]);
    }
  }

  it('three apps boot together, and write and relay side by side', async () => {
    const apps = await startAll(3);
    await Promise.all(
      range(6).map(async (writer) => {
        const { outbox } = apps[writer % apps.length];
        for (const n of range(30)) {
          await database.commit((tx) => outbox.schedule(tx, TOPIC, n, LATER));
          if (n % 5 === 4) await outbox.flush();
        }
      }),
    );
    expect(await apps[0].admin.counts(TOPIC)).toMatchObject({ pending: 180 });
    await expectNoTrouble(apps);
  });

  it('the relay gets over a change to its row that commits while it waits', async () => {
    const [app] = await startAll(1);
    await database.commit(async (tx) => {
      await tx.query(`UPDATE ${database.table}_relay SET backend = backend`);
      await database.commit((other) => app.outbox.schedule(other, TOPIC, 1, LATER));
      await tablesOf(database).untilWaiting(1);
    });
    await expectToRelay(database, app);
    await expectNoTrouble([app]);
  });

  it('an open transaction holds up neither the relay nor a flush', async () => {
    const [app] = await startAll(1);
    await database.commit(async (tx) => {
      await app.outbox.schedule(tx, TOPIC, 1, LATER);
      await expectToRelay(database, app);
      expect(await app.outbox.backlog()).toMatchObject({ rows: 0 });
    });
    await expectNoTrouble([app]);
  });
});
