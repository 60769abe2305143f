// Only compiled. An expected error that does not come is an error itself.
import type { TransactionHost } from '@nestjs-cls/transactional';
import type { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { pgTable, text } from 'drizzle-orm/pg-core';
import type { Knex } from 'knex';
import type { Kysely } from 'kysely';
import { defineTopic } from 'nestjs-delay-queue';
import {
  type DelayQueueOutbox,
  DelayQueueOutboxModule,
  fromDrizzle,
  fromKnex,
  fromKysely,
  fromPrisma,
  type OutboxTransaction,
} from 'nestjs-delay-queue/outbox';
import type pg from 'pg';
import type { Prisma, PrismaClient } from 'prisma-client';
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
// @ts-expect-error -- no transaction
await outbox.schedule(orders, { id: 1 }, { delay: '1m' });

use<{ id: string }>(await outbox.schedule(tx, lengths, 'text', { delay: '1m' }));
use<{ id: string }[]>(await outbox.scheduleMany(tx, orders, [{ payload: { id: 1 }, delay: 1 }]));
await outbox.schedule(tx, 'plain', new Map());
await outbox.cancel(tx, orders, 1);
await outbox.reschedule(tx, lengths, 'a', { at: new Date() });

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

DelayQueueOutboxModule.forRoot({ postgres: process.env.DATABASE_URL });
DelayQueueOutboxModule.forRoot({ postgres: {} as pg.ClientConfig });
