// A row that the relay could never see is refused, at the call or at boot.
import { outboxTableSql } from 'nestjs-delay-queue/outbox';
import pg from 'pg';
import { afterTest, cleanUpAfterEach } from '../faults/support/rig.js';
import { startPgBouncer } from '../support/pgbouncer.mjs';
import { LATER, rejection, TOPIC } from '../support/scripted.js';
import { inTransaction, useDatabase } from '../support/use-database.js';
import { until } from '../support/waiting.js';
import { NAMES } from './support/databases.js';
import { expectToRelay, MEMORY } from './support/relays.js';

cleanUpAfterEach();
const pair = (dialect) => [useDatabase(dialect), useDatabase(dialect)];
const SERVERS = { postgres: pair('postgres'), mysql: pair('mysql') };
const [postgres] = SERVERS.postgres;

const CALLS = [
  (outbox, tx) => outbox.schedule(tx, TOPIC, 1, LATER),
  (outbox, tx) => outbox.scheduleMany(tx, TOPIC, [LATER, LATER]),
  (outbox, tx) => outbox.cancel(tx, TOPIC, 'a'),
  (outbox, tx) => outbox.isDuplicate(tx, 'a', { ttl: '1h' }),
];

/** `theirs` is an app on the database of `pool`, if that has the tables. */
async function expectRefusals({ outbox }, pool, pattern, theirs?) {
  for (const call of CALLS) {
    const error = await inTransaction(pool, (tx) => rejection(call(outbox, tx)));
    expect(error).toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringMatching(pattern),
    });
  }
  for (const one of [outbox, theirs?.outbox ?? outbox]) {
    expect(await one.backlog()).toMatchObject({ rows: 0 });
  }
}

describe.each(Object.keys(SERVERS))('with `%s`, a transaction', (dialect) => {
  const [ours, another] = SERVERS[dialect];

  it('on another server is refused, whether or not that has the tables', async () => {
    const app = await ours.startApp(MEMORY);
    await expectRefusals(app, another.pool, /another database/);
    const theirs = await another.startApp(MEMORY, [], { outbox: { relay: false } });
    await expectRefusals(app, another.pool, /another database/, theirs);
    await expectToRelay(ours, app);
  });

  it('of the other kind of database is refused by name', async () => {
    const [{ pool }] = SERVERS[dialect === 'mysql' ? 'postgres' : 'mysql'];
    const app = await ours.startApp(MEMORY);
    for (const name of Object.values(NAMES)) await expectRefusals(app, pool, name);
  });
});

it("a transaction in a tenant's own database is refused, though that is a copy of the outbox's", async () => {
  const urlOf = (name) => postgres.server.url.replace(/postgres$/, name);
  const start = (name) =>
    postgres.startApp(MEMORY, [], { outbox: { postgres: urlOf(name), relay: false } });
  await postgres.rows('CREATE DATABASE shared');
  await (await start('shared')).close();
  await postgres.rows('CREATE DATABASE tenant TEMPLATE shared');
  const pool = new pg.Pool({ connectionString: urlOf('tenant') });
  afterTest(() => pool.end());

  await expectRefusals(await start('shared'), pool, /another database/, await start('tenant'));
});

describe('row-level security', () => {
  beforeAll(() => postgres.rows('CREATE ROLE app LOGIN'));
  beforeEach(() =>
    postgres.rows(`${outboxTableSql()}; GRANT USAGE ON SCHEMA delay_queue TO app;
      GRANT ALL ON ALL TABLES IN SCHEMA delay_queue TO app`),
  );
  const start = (url = postgres.server.url.replace('postgres@', 'app@')) =>
    postgres.startApp(MEMORY, [], { outbox: { postgres: url } });
  /** Any row may be written, and none read. */
  const hide = (table = postgres.table) =>
    postgres.rows(`ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY;
      CREATE POLICY writes ON ${table} FOR INSERT WITH CHECK (true)`);
  const WHY = /row-level security/i;

  it.each(['', '_relay', '_seen'])('on the table%s fails the boot', async (suffix) => {
    await hide(postgres.table + suffix);
    expect((await rejection(start())).message).toMatch(WHY);
  });

  it('fails the boot behind PgBouncer too', async () => {
    await hide();
    const settings = { user: 'app', server_reset_query_always: 1 };
    const bouncer = await startPgBouncer(postgres.server, settings);
    afterTest(bouncer.stop);
    expect((await rejection(start(bouncer.url))).message).toMatch(WHY);
  });

  it('that begins after the boot shows in health, and no flush resolves', async () => {
    const { outbox, admin } = await start();
    await hide();
    await postgres.commit((tx) => outbox.schedule(tx, TOPIC, 1, LATER));

    await until(async () => WHY.test((await admin.health()).reasons.join()));
    expect((await rejection(outbox.flush({ timeout: 300 }))).message).toMatch(WHY);
  });

  it("that binds only the app's transactions is no obstacle", async () => {
    await hide();
    await expectToRelay(postgres, await start(postgres.server.url), (tx) =>
      tx.query('SET LOCAL ROLE app'),
    );
  });
});
