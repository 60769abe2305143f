import { LATER, rejection, TOPIC } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { until } from '../support/waiting.js';

const postgres = usePostgres();
const OURS = "FROM pg_stat_activity WHERE application_name = 'nestjs-delay-queue'";
const start = (outbox?) => postgres.startApp({ store: 'memory' }, [], { outbox });

it('a connection that was made while the database was read-only is replaced', async () => {
  const { outbox, queue, admin } = await start();
  await postgres.rows('ALTER DATABASE postgres SET default_transaction_read_only = on');
  await postgres.rows(`SELECT pg_terminate_backend(pid) ${OURS}`);
  await until(async () => (await admin.health()).reasons[0]?.includes('read-only')).finally(() =>
    postgres.rows('ALTER DATABASE postgres RESET default_transaction_read_only'),
  );
  await postgres.commit((tx) => outbox.schedule(tx, TOPIC, 'x', { id: 'a', ...LATER }));
  await outbox.flush({ timeout: '20s' });
  expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'x' });
});

it('statements that time out behind a lock leave no connection on the server', async () => {
  const connectionString = postgres.server.url;
  await (await start()).close();
  const { outbox } = await start({
    postgres: { connectionString, query_timeout: 1000 },
    relay: false,
  });
  await postgres.rollBack(async (tx) => {
    await tx.query(`LOCK ${postgres.table}`);
    for (let tries = 0; tries < 2; tries++) {
      expect(await rejection(outbox.backlog())).toMatchObject({ code: 'DATABASE_UNAVAILABLE' });
      await until(async () => (await postgres.rows(`SELECT ${OURS}`)).length === 0, 10_000);
    }
  });
  expect(await outbox.backlog()).toEqual({ rows: 0, oldestAgeMs: 0 });
});
