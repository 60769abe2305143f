// An app whose messages all die, and which reports each step of that and of their notices.
import { NestFactory } from '@nestjs/core';
import { DelayQueueModule, DelayQueueService, OnDead, OnDelayed } from 'nestjs-delay-queue';
import { decorate, moduleOf } from '../decorate.mjs';
import { deferred } from '../waiting.mjs';
import { serve, settings, tell } from './parent.mjs';

/** `pausesAt` lists the steps that wait for the test's `resume`. */
const { options, topics, pausesAt = [] } = settings;
const pauses = Object.fromEntries(pausesAt.map((step) => [step, deferred()]));

class Jobs {
  async handle(payload, { topic, attempt }) {
    await tell('started', { topic, attempt });
    if (payload.isPoison) process.kill(process.pid, 'SIGKILL');
    if (attempt === 1) throw new Error('the first failure');
    await pauses['last attempt']?.promise;
    setImmediate(tell, 'threw', { topic });
    throw new Error('the last failure');
  }

  async giveUp(payload, notice) {
    const { topic } = notice;
    await tell('notified', { topic, payload, notice });
    await pauses.notice?.promise;
    setImmediate(tell, 'returned', { topic });
  }
}
for (const topic of topics) {
  decorate(Jobs, 'handle', OnDelayed(topic, { retry: [0] }));
  decorate(Jobs, 'giveUp', OnDead(topic));
}

const root = moduleOf({ imports: [DelayQueueModule.forRoot(options)], providers: [Jobs] });
const app = await NestFactory.createApplicationContext(root, { logger: false });
app.get(DelayQueueService).on('dead', ({ topic }) => void tell('dead', { topic }));

await serve({ resume: (step) => pauses[step].resolve(), close: () => app.close() });
