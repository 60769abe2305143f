// A user's app with the outbox. It has `pg`, and not @types/pg.
import { createRequire } from 'node:module';
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { DelayQueueModule, OnDelayed } from 'nestjs-delay-queue';
import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';

const [redis, postgres] = process.argv.slice(2);
const { Client } = createRequire(process.argv[1])('pg');

@Injectable()
class Orders {
  onHandled = (id: string): unknown => id;

  constructor(private readonly outbox: DelayQueueOutbox) {}

  async place(id: string, end: 'COMMIT' | 'ROLLBACK') {
    const client = new Client(postgres);
    await client.connect();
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
  imports: [DelayQueueModule.forRoot({ redis }), DelayQueueOutboxModule.forRoot({ postgres })],
  providers: [Orders],
})
class AppModule {}

async function main() {
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  const orders = app.get(Orders);
  const first = new Promise((resolve) => (orders.onHandled = resolve));
  await orders.place('rolled back', 'ROLLBACK');
  await orders.place('committed', 'COMMIT');
  console.log(await first);
  // The process ends only if this leaves no handle open.
  await app.close();
}

void main();
