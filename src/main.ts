import { Logger } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { AppModule, PostgresAppModule } from './app.module.js';
import { Config } from './config.js';

const config = new Config();
const app = await NestFactory.create(config.databaseUrl ? PostgresAppModule : AppModule);
// So that SIGTERM lets running handlers finish.
app.enableShutdownHooks();

const { port, host, redisUrl, databaseUrl } = config;
if (databaseUrl && !redisUrl) {
  Logger.warn('Without REDIS_URL, a restart keeps the orders and loses their timers.', 'Example');
}
await app.listen(port, host);
const url = await app.getUrl();
Logger.log(`Listening on ${url} (${redisUrl ? 'Redis' : 'memory'})`, 'Example');
Logger.log(`The dashboard is at ${url}/queues`, 'Example');
