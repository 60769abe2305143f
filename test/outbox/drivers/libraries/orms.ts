import { MikroORM } from '@mikro-orm/core';
import { MySqlDriver } from '@mikro-orm/mysql';
import { PostgreSqlDriver } from '@mikro-orm/postgresql';
import { PrismaMariaDb } from '@prisma/adapter-mariadb';
import { PrismaPg } from '@prisma/adapter-pg';
import { createConnection } from 'mysql2/promise';
import { fromMikroOrm, fromPrisma, fromSequelize } from 'nestjs-delay-queue/outbox';
import { Sequelize } from 'sequelize';
import { DataSource, EntitySchema } from 'typeorm';
import { generatePrismaClient } from '../prisma-client.js';
import { codeOf, PLAIN, POOL_SIZE, settle } from './shape.js';

export async function openTypeOrm(url, type) {
  const order = new EntitySchema({
    name: 'order',
    columns: { id: { type: 'varchar', primary: true } },
  });
  const source = new DataSource({ type, url, entities: [order], poolSize: POOL_SIZE });
  await source.initialize();
  return {
    ...PLAIN,
    source,
    transaction: (work) => source.transaction(work),
    migrate: (text) => source.transaction((manager) => manager.queryRunner.query(text)),
    outsiders: { source, manager: source.manager, repository: source.getRepository(order) },
    ended: /already released/,
    close: () => source.destroy(),
  };
}

export async function openQueryRunner(url, dialect) {
  const { source, ...typeOrm } = await openTypeOrm(url, dialect);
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
    close: () => idle.release().then(typeOrm.close),
  };
}

async function sendAsText(url, text) {
  const connection = await createConnection(url);
  await connection.query(text).finally(() => connection.end());
}

export async function openPrisma(url, dialect) {
  const isMysql = dialect === 'mysql';
  const { PrismaClient } = await import(await generatePrismaClient(isMysql ? 'mysql' : undefined));
  const adapter = isMysql
    ? new PrismaMariaDb(`${url}?connectionLimit=${POOL_SIZE}`)
    : new PrismaPg({ connectionString: url, max: POOL_SIZE });
  const prisma = new PrismaClient({ adapter });
  const run = (tx, text) => tx.$executeRawUnsafe(text);
  const patience = { maxWait: 30_000, timeout: 30_000 };
  return {
    wrap: fromPrisma,
    run,
    transaction: (work) => prisma.$transaction(work, patience),
    savepoint: (tx, work) => tx.$transaction(work),
    // Migrations go as text. The client prepares each statement, and MySQL cannot prepare CREATE PROCEDURE.
    migrate: (text) => (isMysql ? sendAsText(url, text) : run(prisma, text)),
    outsiders: { prisma, extended: prisma.$extends({}) },
    codeOf: (error) => error.meta.driverAdapterError.cause.originalCode,
    ended: /Transaction already closed/,
    close: () => prisma.$disconnect(),
  };
}

export function openSequelize(url) {
  const sequelize = new Sequelize(url, { logging: false, pool: { max: POOL_SIZE } });
  return {
    wrap: fromSequelize,
    run: (transaction, text) => sequelize.query(text, { transaction }),
    transaction: (work) => sequelize.transaction(work),
    savepoint: (transaction, work) => sequelize.transaction({ transaction }, work),
    migrate: (text) => sequelize.query(text),
    outsiders: { sequelize },
    misused: /takes a transaction of Sequelize's/,
    codeOf: (error) => codeOf(error.original),
    ended: /has been called on this transaction/,
    close: () => sequelize.close(),
  };
}

export async function openMikroOrm(clientUrl, dialect) {
  const orm = await MikroORM.init({
    driver: dialect === 'mysql' ? MySqlDriver : PostgreSqlDriver,
    clientUrl,
    discovery: { warnWhenNoEntities: false },
    pool: { min: 0, max: POOL_SIZE },
  });
  return {
    ...PLAIN,
    em: orm.em,
    wrap: fromMikroOrm,
    run: (em, text) => em.execute(text),
    transaction: (work) => orm.em.fork().transactional(work),
    savepoint: (em, work) => em.transactional(work),
    migrate: (text) => orm.em.getConnection().execute(text),
    outsiders: { global: orm.em, fork: orm.em.fork() },
    ended: /Transaction query already complete/,
    close: () => orm.close(),
  };
}

/** The manager that Nest injects, which finds the transaction of the calling code by itself. */
export async function openInjectedMikroOrm(url, dialect) {
  const { em, ...mikroOrm } = await openMikroOrm(url, dialect);
  const transaction = (work) => em.transactional(() => work(em));
  return { ...mikroOrm, transaction, savepoint: (_, work) => transaction(work) };
}
