import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import * as mysql from '../../libs/delay-queue/src/integrations/outbox/mysql/dialect.js';
import * as postgres from '../../libs/delay-queue/src/integrations/outbox/postgres/dialect.js';
import { closeApps, startApp } from './app.js';
import { startMysql } from './mysql-server.mjs';
import { startPostgres } from './postgres-server.mjs';

const ignore = () => {};

/**
 * Runs `work` between BEGIN and `end` on a connection of the pool, which is pg's or mysql2's, and
 * rolls back if it throws.
 */
export async function inTransaction(pool, work, end = 'COMMIT') {
  const client = await (pool.getConnection?.() ?? pool.connect());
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
    client.off('error', ignore);
    client.release();
  }
}

const DIALECTS = {
  postgres: {
    table: 'delay_queue.delay_queue_outbox',
    start: startPostgres,
    async connect(url) {
      const { default: pg } = await import('pg');
      return new pg.Pool({ connectionString: url }).on('error', ignore);
    },
    rows: async (client, text, values) => (await client.query(text, values)).rows,
    empty: (pool) =>
      pool.query('DROP SCHEMA IF EXISTS delay_queue, public CASCADE; CREATE SCHEMA public'),
  },
  mysql: {
    table: 'delay_queue_outbox',
    start: startMysql,
    connect: async (url) => (await import('mysql2/promise')).createPool(url),
    async rows(client, text, values) {
      const inOrder = [];
      const mark = (_, place) => (inOrder.push(values[place - 1]), '?');
      const [result] = await client.query(values ? text.replace(/\$(\d+)/g, mark) : text, inOrder);
      return Array.isArray(result) ? result : [];
    },
    async empty(pool) {
      const connection = await pool.getConnection();
      for (const verb of ['DROP DATABASE', 'CREATE DATABASE', 'USE']) {
        await connection.query(`${verb} ${connection.config.database}`);
      }
      connection.release();
    },
  },
};

/** As `useDatabase`, for tests that share their apps and tables until they call `reset`. */
export function useLastingDatabase(dialect: 'postgres' | 'mysql', settings?) {
  const { table, start, connect, rows, empty } = DIALECTS[dialect];
  const database = {
    dialect,
    /** The default table's name, as SQL. */
    table,
    server: undefined,
    pool: undefined,
    /** Parameters are `$1` and so on, in both dialects. `client` may be a transaction's. */
    rows: (text, values?, client = database.pool) => rows(client, text, values),
    commit: (work) => inTransaction(database.pool, work),
    rollBack: (work) => inTransaction(database.pool, work, 'ROLLBACK'),
    /** As `startApp`, with the outbox on this server. `more.outbox` has its other options. */
    async startApp(options, providers = [], { outbox, imports = [], ...more } = {}) {
      const module = DelayQueueOutboxModule.forRoot({ [dialect]: database.server.url, ...outbox });
      const app = await startApp(options, providers, { ...more, imports: [module, ...imports] });
      return { ...app, outbox: app.app.get(DelayQueueOutbox) };
    },
    /** Closes every app, and empties the database. */
    async reset() {
      await closeApps();
      await empty(database.pool);
    },
  };
  // The first MySQL of a run takes a while to make its files.
  beforeAll(async () => {
    await { mysql, postgres }[dialect].importDriver();
    database.server = await start(settings);
    database.pool = await connect(database.server.url);
  }, 90_000);
  afterAll(async () => {
    await database.pool.end();
    await database.server.stop();
  });
  return database;
}

/** Gives a test file one server, whose database is emptied after each test, and a pool. */
export function useDatabase(dialect: 'postgres' | 'mysql', settings?) {
  const database = useLastingDatabase(dialect, settings);
  afterEach(database.reset);
  return database;
}
