// An app whose transactions are those of @nestjs-cls/transactional, with its TypeORM adapter.
import { ClsPluginTransactional, Transactional, TransactionHost } from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { NestFactory } from '@nestjs/core';
import { ClsModule } from 'nestjs-cls';
import { DelayQueueModule, OnDelayed } from 'nestjs-delay-queue';
import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import { DataSource } from 'typeorm';
import { decorate, moduleOf } from '../decorate.mjs';
import { serve, settings, tell } from './parent.mjs';

const { redis, dialect, url } = settings;

const setTimer = (id, delay = '30m') =>
  outbox.schedule(txHost.tx, 'order.expire', { id }, { id, delay });

class Orders {
  /** `inner` is another order, which is placed within this one's transaction. */
  async place({ id, delay, inner, isDeclined }) {
    await txHost.tx.query(`INSERT INTO orders VALUES (${dialect === 'mysql' ? '?' : '$1'})`, [id]);
    await setTimer(id, delay);
    if (inner) await this.place(inner);
    if (isDeclined) throw new Error('Declined.');
  }

  /** One branch throws while the other's statement is on its way, and that one then writes. */
  async placeLate({ id }, onWrite) {
    await txHost.tx.query("INSERT INTO orders VALUES ('late')");
    const writing = txHost.tx.query('SELECT 1').then(() => setTimer(id));
    onWrite(writing);
    await Promise.all([writing, Promise.reject(new Error('Declined.'))]);
  }

  expire({ id }) {
    return tell('expired', { id, isInTransaction: txHost.isTransactionActive() });
  }
}
// This decorator replaces the method, which `decorate` leaves as it is.
for (const name of ['place', 'placeLate']) {
  const method = Object.getOwnPropertyDescriptor(Orders.prototype, name);
  Transactional()(Orders.prototype, name, method);
  Object.defineProperty(Orders.prototype, name, method);
}
decorate(Orders, 'expire', OnDelayed('order.expire'));

const useFactory = () => new DataSource({ type: dialect, url }).initialize();
const plugin = new ClsPluginTransactional({
  imports: [moduleOf({ providers: [{ provide: DataSource, useFactory }], exports: [DataSource] })],
  adapter: new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource }),
});
const imports = [
  ClsModule.forRoot({ global: true, plugins: [plugin] }),
  DelayQueueModule.forRoot({ redis }),
  DelayQueueOutboxModule.forRoot({ [dialect]: url }),
];
const app = await NestFactory.createApplicationContext(moduleOf({ imports, providers: [Orders] }), {
  logger: ['error'],
});
const [txHost, outbox, orders] = [TransactionHost, DelayQueueOutbox, Orders].map((token) =>
  app.get(token),
);

/** Settles as the late write does. */
async function writeLate(order) {
  let writing;
  await orders.placeLate(order, (promise) => (writing = promise)).catch(() => {});
  return writing;
}

await serve({
  place: (order) => orders.place(order),
  writeLate,
  setTimer,
  flush: () => outbox.flush(),
});
