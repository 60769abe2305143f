// An app that plays one scenario by itself, and prints what happens.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { NestFactory } from '@nestjs/core';
import {
  DelayQueueModule,
  DelayQueueService,
  DuplicateCheckerService,
  OnDelayed,
} from 'nestjs-delay-queue';
import { decorate, moduleOf } from '../decorate.mjs';
import { settings } from './parent.mjs';

const { scenario, options } = settings;
const never = () => new Promise(() => {});

async function boot(handle) {
  class Orders {
    handle(payload, message) {
      return handle(payload, message);
    }
    onModuleDestroy() {
      console.log('provider destroyed');
    }
  }
  const providers = handle ? [decorate(Orders, 'handle', OnDelayed('orders'))] : [];
  const root = moduleOf({ imports: [DelayQueueModule.forRoot(options)], providers });
  const app = await NestFactory.createApplicationContext(root, {
    logger: false,
    abortOnError: false,
  });
  return { app, queue: app.get(DelayQueueService), duplicates: app.get(DuplicateCheckerService) };
}

const SCENARIOS = {
  /** Sets every kind of timer that the module has, closes, and prints what keeps Node alive. */
  async close() {
    let started;
    const { app, queue, duplicates } = await boot(() => (started(), never()));
    await new Promise((resolve) => {
      started = resolve;
      queue.schedule('orders', 1, { delay: 0 });
    });
    await queue.schedule('orders', 2, { delay: '1h' });
    await queue.schedule('taken', 3, { delay: 0 });
    await queue.take('taken');
    await duplicates.isDuplicate('a');
    await new Promise((resolve) => duplicates.once('a', () => (resolve(), never())));
    queue.take('taken', { wait: '1h' }).catch(() => {});
    duplicates.once('a', never, { wait: '1h' }).catch(() => {});
    await app.close();
    console.log(process.getActiveResourcesInfo().filter((name) => /TCP|Timeout/.test(name)));
  },

  async unclosed() {
    const { duplicates } = await boot();
    console.log(await duplicates.isDuplicate('a'));
  },

  async failedBoot() {
    await boot(never).catch((error) => console.log(error.code));
  },

  async hang() {
    await boot((payload, { id }) => (console.log(id), never()));
  },

  async sigterm() {
    const { app, queue } = await boot(async () => {
      console.log('handler started');
      await once(process, 'SIGTERM');
      await sleep(50);
      console.log('handler finished');
    });
    app.enableShutdownHooks();
    await queue.schedule('orders', 1, { id: 'a', delay: 0 });
  },
};

await SCENARIOS[scenario]();
