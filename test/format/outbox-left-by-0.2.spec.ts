import { outboxTableSql } from 'nestjs-delay-queue/outbox';
import { LATER, rejection } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { useRedis } from '../support/use-redis.js';
import { loadDump, readDump, readSqlDump } from './dump.mjs';
import { FAR, HOUR_MS } from './times.mjs';

const DUMP = 'outbox-left-by-0.2';
const DAY = { ttl: '1d' };
const context = { capture: () => undefined, run: (_, next) => next() };

const redis = useRedis();
const postgres = usePostgres();
beforeEach(async () => {
  await loadDump(redis.client, readDump(DUMP));
  await postgres.rows(readSqlDump(DUMP));
});

const start = (outbox?, more?) =>
  postgres.startApp(redis.options({ context, ...more }), [], { outbox });
const check = ({ outbox }) => postgres.commit((tx) => outbox.isDuplicate(tx, 'a', DAY));
const tables = async () =>
  (
    await postgres.rows(`SELECT schemaname || '.' || tablename AS name FROM pg_tables
      WHERE tablename LIKE 'delay_queue%' ORDER BY 1`)
  ).map(({ name }) => name);
const OLD_TABLES = ['public.delay_queue_outbox', 'public.delay_queue_outbox_relay'];

/** A user who may change the rows of the two tables, and create nothing. */
async function limitedUser() {
  await postgres.rows(`CREATE ROLE relay LOGIN; GRANT USAGE ON SCHEMA public TO relay;
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO relay`);
  return { postgres: postgres.server.url.replace('postgres@', 'relay@') };
}

async function expectAllRelayed({ outbox, queue, admin }) {
  await postgres.commit((tx) => outbox.schedule(tx, 'new', 1, { id: 'a', ...LATER }));
  await outbox.flush();

  const found = await admin.list('t', { state: 'pending' });
  expect(found.map(({ id, payload, dueAt }) => [id, payload, (dueAt - FAR) / 1000])).toEqual([
    ['applied', 'applied', 2],
    ['refused', 'refused', 3],
    ['moved', 'moved', 4],
    ['订\\\0', new Map([[1n, Buffer.of(0, 255)]]), 5],
  ]);
  for (const payload of [1, 2, 3]) {
    const message = await queue.take('due');
    expect(message).toMatchObject({ payload, group: 'g', context: { tenant: '店/"1' } });
    await message.ack();
  }
  expect(await queue.get('new', 'a')).toMatchObject({ payload: 1 });
  expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
  expect(await postgres.rows('SELECT prefix FROM public.delay_queue_outbox')).toEqual([
    { prefix: 'other' },
  ]);
}

it('relays each row once, from the tables where they are, and adds the third beside them', async () => {
  const app = await start();
  await expectAllRelayed(app);
  expect(await tables()).toEqual([...OLD_TABLES, 'public.delay_queue_outbox_seen']);
  expect([await check(app), await check(app)]).toEqual([false, true]);
});

it("counts a row's delay from its call", async () => {
  const [{ called_at }] = await postgres.rows(
    "SELECT called_at FROM delay_queue_outbox WHERE topic = 'delayed'",
  );
  const { outbox, queue } = await start();
  await outbox.flush();
  const { dueAt } = await queue.get('delayed', 'a');
  expect(Math.abs(dueAt - called_at - HOUR_MS)).toBeLessThan(1000);
});

it('relays the rows of a prefix that never had a relay', async () => {
  const { outbox, queue } = await start({}, { prefix: 'other' });
  await outbox.flush();
  expect(await queue.get('t', 'theirs')).toMatchObject({ payload: 'theirs', dueAt: FAR });
});

it.each([
  ['`createTable` off', () => ({ createTable: false })],
  ['a user who may create nothing', limitedUser],
])('relays with %s, and only isDuplicate asks for a migration', async (_, settings) => {
  const app = await start(await settings());
  await expectAllRelayed(app);
  expect(await tables()).toEqual(OLD_TABLES);
  expect((await rejection(check(app))).message).toMatch(/_seen.*outboxTableSql/s);
  expect(app.logs.filter(({ level }) => level !== 'log')).toEqual([]);
});

it('gets the third table from a migration that names the first', async () => {
  await postgres.rows(outboxTableSql('public.delay_queue_outbox'));
  const app = await start({ createTable: false });
  await expectAllRelayed(app);
  expect([await check(app), await check(app)]).toEqual([false, true]);
});

it("is still found after a migration has made the new default's tables", async () => {
  await postgres.rows(outboxTableSql());
  await expectAllRelayed(await start({ createTable: false }));
});
