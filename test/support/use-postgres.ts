import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import pg from 'pg';
import { closeApps, startApp } from './app.js';
import { startPostgres } from './postgres-server.mjs';

/** Runs `work` between BEGIN and `end` on a client of the pool, and rolls back if it throws. */
export async function inTransaction(pool, work, end = 'COMMIT') {
  const client = await pool.connect();
  const ignore = () => {};
  client.on('error', ignore);
  try {
    await client.query('BEGIN');
    const result = await work(client);
    await client.query(end);
    return result;
  } catch (error) {
    await client.query('ROLLBACK').catch(ignore);
    throw error;
  } finally {
    client.off('error', ignore).release();
  }
}

/** Gives a test file one PostgreSQL, whose schema `public` is emptied after each test, and a pool. */
export function usePostgres(settings?) {
  const postgres = {
    server: undefined,
    pool: undefined,
    rows: async (text, values?) => (await postgres.pool.query(text, values)).rows,
    commit: (work) => inTransaction(postgres.pool, work),
    rollBack: (work) => inTransaction(postgres.pool, work, 'ROLLBACK'),
    /** As `startApp`, with the outbox on this server. `more.outbox` has its other options. */
    async startApp(options, providers = [], { outbox, imports = [], ...more } = {}) {
      const module = DelayQueueOutboxModule.forRoot({ postgres: postgres.server.url, ...outbox });
      const app = await startApp(options, providers, { ...more, imports: [module, ...imports] });
      return { ...app, outbox: app.app.get(DelayQueueOutbox) };
    },
  };
  beforeAll(async () => {
    postgres.server = await startPostgres(settings);
    postgres.pool = new pg.Pool({ connectionString: postgres.server.url }).on('error', () => {});
  });
  afterEach(async () => {
    await closeApps();
    await postgres.pool.query('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
  });
  afterAll(async () => {
    await postgres.pool.end();
    await postgres.server.stop();
  });
  return postgres;
}
