import { Module, StandardSchemaValidationPipe } from '@nestjs/common';
import { APP_FILTER, APP_PIPE } from '@nestjs/core';
import { DelayQueueModule } from 'nestjs-delay-queue';
import { Config } from './config.js';
import { DevicesModule } from './devices/devices.module.js';
import { ExportsModule } from './exports/exports.module.js';
import { OperationsModule } from './operations/operations.module.js';
import { OrdersModule } from './orders/orders.module.js';
import { PostgresOrdersModule } from './orders/postgres/postgres-orders.module.js';
import { QueueErrorFilter } from './queue-error.filter.js';
import { SharedModule } from './shared.module.js';
import { ShopsModule } from './shops/shops.module.js';
import { WechatModule } from './wechat/wechat.module.js';

@Module({
  imports: [
    SharedModule,
    DelayQueueModule.forRootAsync({
      inject: [Config],
      useFactory: ({ redisUrl, keyPrefix }: Config) =>
        redisUrl ? { redis: redisUrl, prefix: keyPrefix } : { store: 'memory' },
    }),
    DevicesModule,
    ExportsModule,
    ShopsModule,
    WechatModule,
    OperationsModule,
  ],
  providers: [
    { provide: APP_PIPE, useValue: new StandardSchemaValidationPipe() },
    { provide: APP_FILTER, useClass: QueueErrorFilter },
  ],
})
class EverythingButOrders {}

@Module({ imports: [EverythingButOrders, OrdersModule] })
export class AppModule {}

/** The same app, with its orders in PostgreSQL. */
@Module({ imports: [EverythingButOrders, PostgresOrdersModule] })
export class PostgresAppModule {}
