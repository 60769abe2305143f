// Only compiled. An expected error that does not come is an error itself.
import type { EntityManager as CoreManager } from '@mikro-orm/core';
import type { EntityManager as MysqlManager } from '@mikro-orm/mysql';
import type { EntityManager as PostgresManager } from '@mikro-orm/postgresql';
import type { TransactionHost } from '@nestjs-cls/transactional';
import type { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { drizzle as drizzleOnMysql } from 'drizzle-orm/mysql2';
import { drizzle } from 'drizzle-orm/node-postgres';
import { pgTable, text } from 'drizzle-orm/pg-core';
import type { Knex } from 'knex';
import type { Kysely } from 'kysely';
import type * as callbacks from 'mysql2';
import type * as mysql from 'mysql2/promise';
import { defineTopic } from 'nestjs-delay-queue';
import {
  type DelayQueueOutbox,
  DelayQueueOutboxModule,
  fromDrizzle,
  fromKnex,
  fromKysely,
  fromMikroOrm,
  fromPrisma,
  fromSequelize,
  outboxTableSql,
  type OutboxTransaction,
} from 'nestjs-delay-queue/outbox';
import type pg from 'pg';
import type { Prisma, PrismaClient } from 'prisma-client';
import type { Sequelize } from 'sequelize';
import type { DataSource } from 'typeorm';
import { z } from 'zod';

declare function use<Expected>(...values: Expected[]): void;
declare const outbox: DelayQueueOutbox;
declare const tx: OutboxTransaction;
declare const pool: pg.Pool;
declare const client: pg.Client;
declare const source: DataSource;
declare const txHost: TransactionHost<TransactionalAdapterTypeOrm>;
declare const kysely: Kysely<{ orders: { id: string } }>;
declare const knex: Knex;
declare const prisma: PrismaClient;
declare const prismaTx: Prisma.TransactionClient;
declare const mysqlPool: mysql.Pool;
declare const connection: mysql.Connection;
declare const callbackConnection: callbacks.PoolConnection;
declare const sequelize: Sequelize;
declare const coreManager: CoreManager;
declare const mysqlManager: MysqlManager;
declare const postgresManager: PostgresManager;

const orders = defineTopic<{ id: number }>('orders');
const lengths = defineTopic('lengths', { schema: z.string().transform(({ length }) => length) });
const write = (tx: OutboxTransaction) => outbox.schedule(tx, orders, { id: 1 });
const db = drizzle(pool, { schema: { orders: pgTable('orders', { id: text() }) } });

await write(client);
await write(await pool.connect());
await source.transaction((manager) => write(manager));
await write(source.createQueryRunner());
await write(txHost.tx);
await db.transaction((tx) => write(fromDrizzle(tx)));
await kysely.transaction().execute((trx) => write(fromKysely(trx)));
await write(fromKysely(await kysely.startTransaction().execute()));
await knex.transaction((trx) => write(fromKnex(trx)));
await prisma.$transaction((tx) => write(fromPrisma(tx)));
await prisma.$extends({}).$transaction((tx) => write(fromPrisma(tx)));
await write(fromPrisma(prismaTx));
await write(connection);
await write(await mysqlPool.getConnection());
await write(callbackConnection);
await drizzleOnMysql(mysqlPool).transaction((tx) => write(fromDrizzle(tx)));
await sequelize.transaction((transaction) => write(fromSequelize(transaction)));
await write(fromSequelize(await sequelize.transaction()));
await coreManager.transactional((em) => write(fromMikroOrm(em)));
await mysqlManager.transactional((em) => write(fromMikroOrm(em)));
await postgresManager.transactional((em) => write(fromMikroOrm(em)));

// @ts-expect-error -- not wrapped
await db.transaction((tx) => write(tx));
// @ts-expect-error -- not wrapped
await kysely.transaction().execute((trx) => write(trx));
// @ts-expect-error -- not wrapped
await knex.transaction((trx) => write(trx));
// @ts-expect-error -- not wrapped
await write(prismaTx);
// @ts-expect-error -- another library's wrapper
fromKnex(prismaTx);
// @ts-expect-error -- not wrapped
await sequelize.transaction((transaction) => write(transaction));
// @ts-expect-error -- not wrapped
await write(postgresManager);
// @ts-expect-error -- the whole client
fromSequelize(sequelize);
// @ts-expect-error -- another library's wrapper
fromMikroOrm(source.manager);
// @ts-expect-error -- no transaction
await outbox.schedule(orders, { id: 1 }, { delay: '1m' });

use<{ id: string }>(await outbox.schedule(tx, lengths, 'text', { delay: '1m' }));
use<{ id: string }[]>(await outbox.scheduleMany(tx, orders, [{ payload: { id: 1 }, delay: 1 }]));
await outbox.schedule(tx, 'plain', new Map());
await outbox.cancel(tx, orders, 1);
await outbox.reschedule(tx, lengths, 'a', { at: new Date() });
use<{ id: string }>(await outbox.repeat(tx, orders, { id: 1 }, { id: 1, every: '1h' }));
await outbox.repeat(tx, lengths, 'text', { id: 'a', cron: '0 9 * * *', timeZone: 'Asia/Shanghai' });
await outbox.cancelAll(tx, orders, { group: 1 });
await outbox.cancelAll(tx, 'plain', { idPrefix: 'user:' });
use<boolean>(await outbox.isDuplicate(tx, 'event', { ttl: '1d' }));
use<boolean>(await outbox.isDuplicate(tx, 1, { ttl: 1000, scope: 'stripe' }));

// @ts-expect-error -- a field of the wrong type
await outbox.schedule(tx, orders, { id: '1' });
// @ts-expect-error -- a missing field must not widen the topic's type
await outbox.schedule(tx, orders, {});
// @ts-expect-error -- nor must undefined
await outbox.schedule(tx, orders, undefined);
// @ts-expect-error -- the schema's output is not its input
await outbox.schedule(tx, lengths, 4);
// @ts-expect-error -- a wrong item
await outbox.scheduleMany(tx, orders, [{ payload: {} }]);
// @ts-expect-error -- two times
await outbox.reschedule(tx, orders, 1, { delay: 1, at: new Date() });
// @ts-expect-error -- the outcome is not known yet
use<string>(await outbox.cancel(tx, orders, 1));
// @ts-expect-error -- a field of the wrong type
await outbox.repeat(tx, orders, { id: '1' }, { id: 1, every: '1h' });
// @ts-expect-error -- a series needs an id
await outbox.repeat(tx, orders, { id: 1 }, { every: '1h' });
// @ts-expect-error -- two rules
await outbox.repeat(tx, orders, { id: 1 }, { id: 1, every: '1h', cron: '0 9 * * *' });
// @ts-expect-error -- a filter that narrows nothing
await outbox.cancelAll(tx, orders, {});
// @ts-expect-error -- the count is not known yet
use<{ cancelled: number }>(await outbox.cancelAll(tx, orders, { group: 1 }));
// @ts-expect-error -- no options
await outbox.isDuplicate(tx, 'event');
// @ts-expect-error -- no ttl
await outbox.isDuplicate(tx, 'event', { scope: 'stripe' });
// @ts-expect-error -- no transaction
await outbox.isDuplicate('event', { ttl: '1d' });

DelayQueueOutboxModule.forRoot({ postgres: process.env.DATABASE_URL });
DelayQueueOutboxModule.forRoot({ postgres: {} as pg.ClientConfig });
DelayQueueOutboxModule.forRoot({ mysql: process.env.DATABASE_URL });
DelayQueueOutboxModule.forRoot({ mysql: {} as mysql.ConnectionOptions });
DelayQueueOutboxModule.forRoot({ mysql: {} as mysql.PoolOptions });

use<string>(outboxTableSql(), outboxTableSql('app.outbox'));
use<string>(outboxTableSql(undefined, { dialect: 'mysql' }));
// @ts-expect-error -- no such dialect
outboxTableSql('outbox', { dialect: 'sqlite' });
