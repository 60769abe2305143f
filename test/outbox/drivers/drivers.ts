// Each database library behind one shape, used as its own documentation shows:
//   transaction(work)    gives `work` the library's own handle, and rolls back if it throws
//   savepoint(tx, work)  does the same inside `tx`
//   wrap(tx)             is what the outbox takes
//   run(tx, text)        runs a statement of the app's own
//   migrate(text)        runs several, as a migration would
//   outsiders            are handles that would commit by themselves
//   codeOf(error)        finds the SQLSTATE
import { PrismaPg } from '@prisma/adapter-pg';
import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import knex from 'knex';
import { Kysely, sql as kyselySql, PostgresDialect } from 'kysely';
import { fromDrizzle, fromKnex, fromKysely, fromPrisma } from 'nestjs-delay-queue/outbox';
import pg from 'pg';
import { DataSource, EntitySchema } from 'typeorm';
import { inTransaction } from '../../support/use-postgres.js';
import { generatePrismaClient } from './prisma-client.js';

/** Runs `work`, and then `keep`, or `undo` if it throws. */
async function settle(work, keep, undo) {
  try {
    const result = await work();
    await keep();
    return result;
  } catch (error) {
    await undo();
    throw error;
  }
}

const savepointBy = (run) => async (tx, work) => {
  await run(tx, 'SAVEPOINT part');
  return settle(
    () => work(tx),
    () => run(tx, 'RELEASE part'),
    () => run(tx, 'ROLLBACK TO part'),
  );
};

const PLAIN = {
  wrap: (tx) => tx,
  run: (tx, text) => tx.query(text),
  savepoint: (tx, work) => tx.transaction(work),
  codeOf: (error) => error.code,
};

function openPg(connectionString) {
  const pool = new pg.Pool({ connectionString });
  return {
    ...PLAIN,
    transaction: (work) => inTransaction(pool, work),
    savepoint: savepointBy(PLAIN.run),
    migrate: (text) => pool.query(text),
    outsiders: { pool },
    close: () => pool.end(),
  };
}

async function openTypeOrm(url) {
  const order = new EntitySchema({
    name: 'order',
    columns: { id: { type: 'text', primary: true } },
  });
  const source = await new DataSource({ type: 'postgres', url, entities: [order] }).initialize();
  return {
    ...PLAIN,
    source,
    transaction: (work) => source.transaction(work),
    migrate: (text) => source.transaction((manager) => manager.queryRunner.query(text)),
    outsiders: { source, manager: source.manager, repository: source.getRepository(order) },
    close: () => source.destroy(),
  };
}

async function openQueryRunner(url) {
  const { source, ...typeOrm } = await openTypeOrm(url);
  async function savepoint(runner, work) {
    await runner.startTransaction();
    return settle(
      () => work(runner),
      () => runner.commitTransaction(),
      () => runner.rollbackTransaction(),
    );
  }
  const idle = source.createQueryRunner();
  return {
    ...typeOrm,
    transaction(work) {
      const runner = source.createQueryRunner();
      return savepoint(runner, work).finally(() => runner.release());
    },
    savepoint,
    outsiders: { runner: idle, manager: idle.manager },
  };
}

function openDrizzle(url) {
  const db = drizzle(url);
  const run = (tx, text) => tx.execute(drizzleSql.raw(text));
  return {
    ...PLAIN,
    wrap: fromDrizzle,
    run,
    transaction: (work) => db.transaction(work),
    migrate: (text) => run(db, text),
    outsiders: { db },
    codeOf: (error) => error.cause.code,
    close: () => db.$client.end(),
  };
}

function openKysely(connectionString) {
  const pool = new pg.Pool({ connectionString });
  const db = new Kysely({ dialect: new PostgresDialect({ pool }) });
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
    close: () => db.destroy(),
  };
}

function openControlledKysely(url) {
  const { db, ...kysely } = openKysely(url);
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

function openKnex(connection) {
  const db = knex({ client: 'pg', connection });
  return {
    ...PLAIN,
    wrap: fromKnex,
    run: (tx, text) => tx.raw(text),
    transaction: (work) => db.transaction(work),
    migrate: (text) => db.raw(text),
    outsiders: { db },
    close: () => db.destroy(),
  };
}

async function openPrisma(connectionString) {
  const { PrismaClient } = await import(await generatePrismaClient());
  const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString }) });
  const run = (tx, text) => tx.$executeRawUnsafe(text);
  const patience = { maxWait: 30_000, timeout: 30_000 };
  return {
    wrap: fromPrisma,
    run,
    transaction: (work) => prisma.$transaction(work, patience),
    savepoint: (tx, work) => tx.$transaction(work),
    migrate: (text) => run(prisma, text),
    outsiders: { prisma, extended: prisma.$extends({}) },
    codeOf: (error) => error.meta.driverAdapterError.cause.originalCode,
    close: () => prisma.$disconnect(),
  };
}

export const DRIVERS = {
  pg: openPg,
  "TypeORM's manager": openTypeOrm,
  "TypeORM's query runner": openQueryRunner,
  Drizzle: openDrizzle,
  Kysely: openKysely,
  "Kysely's startTransaction": openControlledKysely,
  Knex: openKnex,
  Prisma: openPrisma,
};
