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

const { redis, postgres } = settings;

const setTimer = (id, delay = '30m') =>
  outbox.schedule(txHost.tx, 'order.expire', { id }, { id, delay });

class Orders {
  /** `inner` is another order, which is placed within this one's transaction. */
  async place({ id, delay, inner, isDeclined }) {
    await txHost.tx.query('INSERT INTO orders VALUES ($1)', [id]);
    await setTimer(id, delay);
    if (inner) await this.place(inner);
    if (isDeclined) throw new Error('Declined.');
  }

  expire({ id }) {
    return tell('expired', { id, isInTransaction: txHost.isTransactionActive() });
  }
}
// This decorator replaces the method, which `decorate` leaves as it is.
const place = Object.getOwnPropertyDescriptor(Orders.prototype, 'place');
Transactional()(Orders.prototype, 'place', place);
Object.defineProperty(Orders.prototype, 'place', place);
decorate(Orders, 'expire', OnDelayed('order.expire'));

const useFactory = () => new DataSource({ type: 'postgres', url: postgres }).initialize();
const plugin = new ClsPluginTransactional({
  imports: [moduleOf({ providers: [{ provide: DataSource, useFactory }], exports: [DataSource] })],
  adapter: new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource }),
});
const imports = [
  ClsModule.forRoot({ global: true, plugins: [plugin] }),
  DelayQueueModule.forRoot({ redis }),
  DelayQueueOutboxModule.forRoot({ postgres }),
];
const app = await NestFactory.createApplicationContext(moduleOf({ imports, providers: [Orders] }), {
  logger: ['error'],
});
const [txHost, outbox, orders] = [TransactionHost, DelayQueueOutbox, Orders].map((token) =>
  app.get(token),
);

await serve({ place: (order) => orders.place(order), setTimer, flush: () => outbox.flush() });
