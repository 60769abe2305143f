import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle as drizzleOnMysql } from 'drizzle-orm/mysql2';
import { drizzle as drizzleOnPg } from 'drizzle-orm/node-postgres';
import knex from 'knex';
import { Kysely, sql as kyselySql, MysqlDialect, PostgresDialect } from 'kysely';
import { fromDrizzle, fromKnex, fromKysely } from 'nestjs-delay-queue/outbox';
import { callbackPool, pgPool } from './drivers.js';
import { codeOf, PLAIN, POOL_SIZE, savepointBy, settle } from './shape.js';

export function openDrizzle(url, dialect) {
  const db =
    dialect === 'mysql' ? drizzleOnMysql(callbackPool(url).promise()) : drizzleOnPg(pgPool(url));
  const run = (tx, text) => tx.execute(drizzleSql.raw(text));
  return {
    ...PLAIN,
    wrap: fromDrizzle,
    run,
    transaction: (work) => db.transaction(work),
    migrate: (text) => run(db, text),
    outsiders: { db },
    codeOf: (error) => codeOf(error.cause),
    close: () => db.$client.end(),
  };
}

export function openKysely(url, dialect) {
  const db = new Kysely({
    dialect:
      dialect === 'mysql'
        ? new MysqlDialect({ pool: callbackPool(url) })
        : new PostgresDialect({ pool: pgPool(url) }),
  });
  const run = (tx, text) => kyselySql.raw(text).execute(tx);
  return {
    ...PLAIN,
    db,
    wrap: fromKysely,
    run,
    transaction: (work) => db.transaction().execute(work),
    savepoint: savepointBy(run),
    migrate: (text) => run(db, text),
    outsiders: { db },
    ended: /Transaction is already (committed|rolled back)/,
    close: () => db.destroy(),
  };
}

export function openControlledKysely(url, dialect) {
  const { db, ...kysely } = openKysely(url, dialect);
  return {
    ...kysely,
    async transaction(work) {
      const trx = await db.startTransaction().execute();
      return settle(
        () => work(trx),
        () => trx.commit().execute(),
        () => trx.rollback().execute(),
      );
    },
    async savepoint(outer, work) {
      const trx = await outer.savepoint('part').execute();
      return settle(
        () => work(trx),
        () => trx.releaseSavepoint('part').execute(),
        () => trx.rollbackToSavepoint('part').execute(),
      );
    },
  };
}

export function openKnex(connection, dialect) {
  const client = dialect === 'mysql' ? 'mysql2' : 'pg';
  const db = knex({ client, connection, pool: { min: 0, max: POOL_SIZE } });
  return {
    ...PLAIN,
    wrap: fromKnex,
    run: (tx, text) => tx.raw(text),
    transaction: (work) => db.transaction(work),
    migrate: (text) => db.raw(text),
    outsiders: { db },
    ended: /Transaction query already complete/,
    close: () => db.destroy(),
  };
}
