import { Injectable } from '@nestjs/common';

/** Every setting of the example, read from the environment. */
@Injectable()
export class Config {
  readonly host = process.env.HOST || '127.0.0.1';
  readonly port = Number(process.env.PORT || 3000);
  /** Without it, everything is kept in memory and lost at a restart. */
  readonly redisUrl = process.env.REDIS_URL || undefined;
  /** With it, orders are kept in PostgreSQL, and their timers go through the outbox. */
  readonly databaseUrl = process.env.DATABASE_URL || undefined;
  readonly keyPrefix = process.env.KEY_PREFIX || 'example';
  /** How long a device may be silent before it is offline. */
  readonly deviceTimeout = process.env.DEVICE_TIMEOUT || '90s';
  /** How long an export works on each month. */
  readonly exportMonthMs = Number(process.env.EXPORT_MONTH_MS || 1000);
  /** The token entered in WeChat's console. */
  readonly wechatToken = process.env.WECHAT_TOKEN || 'example-token';
  /** How long the WeChat handler works on a message. Above 5000, WeChat retries. */
  readonly wechatWorkMs = Number(process.env.WECHAT_WORK_MS || 0);
}
