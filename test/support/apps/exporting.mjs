// An app that handles the topic 'orders' with a history. Its calls go on as its test tells them to.
import { NestFactory } from '@nestjs/core';
import { DelayQueueModule, DelayQueueService } from 'nestjs-delay-queue';
import { moduleOf } from '../decorate.mjs';
import { closeAndInspect, serve, settings, tell } from './parent.mjs';

const root = moduleOf({ imports: [DelayQueueModule.forRoot(settings.options)] });
const app = await NestFactory.createApplicationContext(root, { logger: false });
const queue = app.get(DelayQueueService);
const calls = new Map();

function hold(_, { id, progress }) {
  void tell('started', { id });
  return new Promise((resolve) => calls.set(id, { resolve, progress }));
}
await queue.handle('orders', hold, { history: { for: '1h', result: true } });

const codeOf = (id, timeout) => queue.wait('orders', id, { timeout }).catch(({ code }) => code);

await serve({
  progress: (id, value) => calls.get(id).progress(value),
  finish: (id, result) => calls.get(id).resolve(result),
  wait: codeOf,
  async closeWhileWaiting(id) {
    const waited = codeOf(id, '1h');
    await queue.get('orders', id);
    return { ...(await closeAndInspect(app)), code: await waited };
  },
});
