import { Module } from '@nestjs/common';
import { DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import { Config } from '../../config.js';
import { OrdersController } from '../orders.controller.js';
import { OrdersService } from '../orders.service.js';
import { PostgresOrdersService } from './postgres-orders.service.js';
import { Postgres } from './postgres.js';

/** The same routes as `OrdersModule`, with the orders in PostgreSQL. */
@Module({
  imports: [
    DelayQueueOutboxModule.forRootAsync({
      inject: [Config],
      useFactory: ({ databaseUrl }: Config) => ({ postgres: databaseUrl }),
    }),
  ],
  controllers: [OrdersController],
  providers: [Postgres, { provide: OrdersService, useClass: PostgresOrdersService }],
})
export class PostgresOrdersModule {}
