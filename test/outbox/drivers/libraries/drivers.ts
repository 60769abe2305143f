import { promisify } from 'node:util';
import mysql from 'mysql2';
import pg from 'pg';
import { inTransaction } from '../../../support/use-database.js';
import { PLAIN, POOL_SIZE, savepointBy, settle } from './shape.js';

export const pgPool = (connectionString) => new pg.Pool({ connectionString, max: POOL_SIZE });
export const callbackPool = (uri) => mysql.createPool({ uri, connectionLimit: POOL_SIZE });

function openPool(pool, connection) {
  return {
    ...PLAIN,
    transaction: (work) => inTransaction(pool, work),
    savepoint: savepointBy(PLAIN.run),
    migrate: (text) => pool.query(text),
    outsiders: { pool, connection },
    close: () => Promise.all([pool.end(), connection.end()]),
  };
}

export async function openPg(url) {
  const client = new pg.Client(url);
  await client.connect();
  return openPool(pgPool(url), client);
}

export const openMysql2 = (url) =>
  openPool(callbackPool(url).promise(), mysql.createConnection(url).promise());

export function openCallbackMysql2(url) {
  const call = (target, method, ...args) => promisify(target[method]).apply(target, args);
  const run = (tx, text) => call(tx, 'query', text);
  const pool = callbackPool(url);
  const connection = mysql.createConnection(url);
  return {
    ...PLAIN,
    run,
    async transaction(work) {
      const tx = await call(pool, 'getConnection');
      await call(tx, 'beginTransaction');
      return settle(
        () => work(tx),
        () => call(tx, 'commit'),
        () => call(tx, 'rollback'),
      ).finally(() => tx.release());
    },
    savepoint: savepointBy(run),
    migrate: (text) => run(pool, text),
    outsiders: { pool, connection },
    close: () => Promise.all([call(pool, 'end'), call(connection, 'end')]),
  };
}
