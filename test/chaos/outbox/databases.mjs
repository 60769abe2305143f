// What differs between the databases. `orders` and `credits` are the app's own tables.
import mysql from 'mysql2/promise';
import pg from 'pg';
import { startMysql } from '../../support/mysql-server.mjs';
import { startPostgres } from '../../support/postgres-server.mjs';

const CONNECTIONS = 16;
const ignore = () => {};

/**
 * - `openPool` gives handles with `tx` for the outbox, `rows` for a statement, `release` and `destroy`.
 * - `isOutage` knows the errors of a connection or a server that is going or gone.
 * - `appendToOrder` ends an insert. It also locks the row, so a COMMIT that is still on its way
 *   cannot be overtaken.
 * - `awaitWriters` is given a table, and ends when no open transaction has written to it.
 */
export const DATABASES = {
  postgres: {
    start: startPostgres,
    // 0.2.0 keeps it in `public`.
    outboxTable: `${process.env.CHAOS_BUILD === 'released' ? 'public' : 'delay_queue'}.delay_queue_outbox`,
    openPool(url) {
      const pool = new pg.Pool({ connectionString: url, max: CONNECTIONS });
      pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
      const handleOf = (tx) => ({
        tx,
        rows: async (text) => (await tx.query(text)).rows,
        release: () => tx.release(),
        destroy: () => tx.release(true),
      });
      return { connect: () => pool.connect().then(handleOf), close: () => pool.end() };
    },
    isOutage: (error) =>
      error instanceof pg.DatabaseError
        ? /^(08|57P)/.test(error.code)
        : error.syscall || /connection|not queryable/i.test(error.message),
    appendToOrder: 'ON CONFLICT (id) DO UPDATE SET writes = orders.writes || excluded.writes',
    awaitWriters: (table) => `BEGIN; LOCK TABLE ${table}; COMMIT`,
  },

  mysql: {
    start: startMysql,
    outboxTable: 'delay_queue_outbox',
    openPool(url) {
      const pool = mysql.createPool({ uri: url, connectionLimit: CONNECTIONS });
      pool.on('connection', (connection) => connection.on('error', ignore));
      const handleOf = (tx) => ({
        tx,
        rows: async (text) => (await tx.query(text))[0],
        release: () => tx.release(),
        destroy: () => tx.destroy(),
      });
      return {
        connect: () => pool.getConnection().then(handleOf),
        close: () => pool.end().catch(ignore),
      };
    },
    isOutage: (error) =>
      error.sqlState
        ? /^(08|70100)/.test(error.sqlState)
        : error.syscall || /connection|closed state/i.test(error.message),
    appendToOrder: 'ON DUPLICATE KEY UPDATE writes = CONCAT(writes, VALUES(writes))',
    awaitWriters: (table) => `LOCK TABLES ${table} WRITE`,
  },
};
