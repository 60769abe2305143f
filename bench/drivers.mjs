// One shape for an app's connections. `servers` has a URL under `postgres` or under `mysql`.
import { createPool } from 'mysql2/promise';
import pg from 'pg';

/** An insert with a parameter for each column. */
export function insertInto({ mysql }, table, ...columns) {
  const parameters = columns.map((_, at) => (mysql ? '?' : `$${at + 1}`));
  return `INSERT INTO ${table} (${columns.join(', ')}) VALUES (${parameters.join(', ')})`;
}

/** `transact` resolves to what its work does, once that has committed. */
export function openPool({ postgres, mysql }, connections) {
  const pool = mysql
    ? createPool({ uri: mysql, connectionLimit: connections })
    : new pg.Pool({ connectionString: postgres, max: connections, idleTimeoutMillis: 0 });
  return {
    async transact(work) {
      const tx = await (mysql ? pool.getConnection() : pool.connect());
      await tx.query('BEGIN');
      const result = await work(tx);
      await tx.query('COMMIT');
      tx.release();
      return result;
    },
    rows: (text) => pool.query(text).then((result) => (mysql ? result[0] : result.rows)),
    close: () => pool.end(),
  };
}

/** As `openPool`, but the work is given TypeORM's manager. */
export async function openTypeOrm({ postgres, mysql }, connections) {
  const { DataSource } = await import('typeorm');
  const type = mysql ? 'mysql' : 'postgres';
  const source = new DataSource({ type, url: mysql ?? postgres, poolSize: connections });
  await source.initialize();
  return {
    transact: (work) => source.transaction(work),
    rows: (text) => source.query(text),
    close: () => source.destroy(),
  };
}
