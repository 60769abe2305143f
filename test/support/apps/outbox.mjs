// An app with the outbox and no handler. It relays, and does what its test asks.
import { NestFactory } from '@nestjs/core';
import { DelayQueueModule, DelayQueueService } from 'nestjs-delay-queue';
import { DelayQueueOutbox, DelayQueueOutboxModule } from 'nestjs-delay-queue/outbox';
import { moduleOf } from '../decorate.mjs';
import { connect } from './connect.mjs';
import { closeAndInspect, serve, settings } from './parent.mjs';

const imports = [
  DelayQueueModule.forRoot(settings.options),
  DelayQueueOutboxModule.forRoot(settings.outbox),
];
const app = await NestFactory.createApplicationContext(moduleOf({ imports }), { logger: false });
const outbox = app.get(DelayQueueOutbox);

let tx;

await serve({
  /** Opens the connection that `query` and `write` use. */
  async connect(url) {
    tx = await connect(url);
  },
  query: async (text) => void (await tx.query(text)),
  write: (method, ...args) => outbox[method](tx, 'jobs', ...args),
  disconnect: () => tx.end(),
  flush: (options) => outbox.flush(options),
  backlog: () => outbox.backlog(),
  get: (id) => app.get(DelayQueueService).get('jobs', id),

  close: () => closeAndInspect(app),
  /** From here on, the test's channel does not keep this process alive. */
  letGo: () => void process.channel.unref(),
});
