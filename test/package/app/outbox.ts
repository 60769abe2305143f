// A user's app with the outbox. postgres.ts and mysql.ts each run it with their own driver.
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { DelayQueueModule, OnDelayed } from 'nestjs-delay-queue';
import {
  DelayQueueOutbox,
  DelayQueueOutboxModule,
  type OutboxTransaction,
} from 'nestjs-delay-queue/outbox';

const [redis, url] = process.argv.slice(2);
const database = url.startsWith('mysql:') ? { mysql: url } : { postgres: url };

type Client = OutboxTransaction & { query(text: string): Promise<unknown>; end(): Promise<void> };

@Injectable()
class Orders {
  onHandled = (id: string): unknown => id;

  constructor(private readonly outbox: DelayQueueOutbox) {}

  async place(client: Client, id: string, end: 'COMMIT' | 'ROLLBACK') {
    await client.query('BEGIN');
    await this.outbox.schedule(client, 'order.placed', id);
    await client.query(end);
    await client.end();
  }

  @OnDelayed('order.placed')
  handle(id: string) {
    this.onHandled(id);
  }
}

@Module({
  imports: [DelayQueueModule.forRoot({ redis }), DelayQueueOutboxModule.forRoot(database)],
  providers: [Orders],
})
class AppModule {}

export async function main(connect: (url: string) => Promise<Client>) {
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  const orders = app.get(Orders);
  const first = new Promise((resolve) => (orders.onHandled = resolve));
  await orders.place(await connect(url), 'rolled back', 'ROLLBACK');
  await orders.place(await connect(url), 'committed', 'COMMIT');
  console.log(await first);
  // The process ends only if this leaves no handle open.
  await app.close();
}
