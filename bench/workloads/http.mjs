// This process is the Nest app, and load.mjs sends it requests.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Body, Controller, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { decorate, moduleOf } from '../../test/support/decorate.mjs';
import { importBuild } from '../../test/support/released.mjs';
import { until } from '../../test/support/waiting.mjs';
import { forkReady, HOUR_MS, idOf } from '../tools.mjs';

const TOPIC = 'orders';
const WARM_UP_MS = 4000;
const TIMED_MS = 2000;

/** What the app imports for each queue, and how it calls that queue once it is made. */
const QUEUES = {
  async ours(redis) {
    const build = await importBuild(process.env.BENCH_BUILD);
    return {
      imports: [build.DelayQueueModule.forRoot({ redis })],
      open(app) {
        const queue = app.get(build.DelayQueueService);
        return {
          schedule: (id, payload) => queue.schedule(TOPIC, payload, { id, delay: HOUR_MS }),
          count: async () => (await app.get(build.DelayQueueAdmin).counts(TOPIC)).pending,
        };
      },
    };
  },
  async bullmq(connection) {
    const { BullModule, getQueueToken } = await import('@nestjs/bullmq');
    return {
      imports: [BullModule.forRoot({ connection }), BullModule.registerQueue({ name: TOPIC })],
      open(app) {
        const queue = app.get(getQueueToken(TOPIC));
        return {
          schedule: (jobId, payload) => queue.add('job', payload, { jobId, delay: HOUR_MS }),
          count: () => queue.getDelayedCount(),
        };
      },
    };
  },
  none() {
    let calls = 0;
    return { imports: [], open: () => ({ schedule: () => void calls++, count: () => calls }) };
  },
};

async function serve({ imports, open }) {
  const counts = { received: 0, scheduled: 0 };
  class OrdersController {
    async create({ note }) {
      const id = idOf(counts.received++);
      await queue.schedule(id, note);
      counts.scheduled++;
      return { id };
    }
  }
  Body()(OrdersController.prototype, 'create', 0);
  Controller('orders')(decorate(OrdersController, 'create', Post()));
  const module = moduleOf({ imports, controllers: [OrdersController] });
  const app = await NestFactory.create(module, { logger: ['error', 'warn'] });
  const queue = open(app);
  await app.listen(0, '127.0.0.1');
  return { url: `${await app.getUrl()}/orders`, counts, stored: queue.count };
}

export async function endpoint({ port }, queue, ...connectionCounts) {
  const { url, counts, stored } = await serve(await QUEUES[queue]({ host: '127.0.0.1', port }));
  const generator = await forkReady('load.mjs', { url });
  let answered = 0;
  async function load(connections, durationMs) {
    generator.send({ connections, durationMs });
    const [result] = await once(generator, 'message');
    answered += result.answered;
    return result;
  }

  await load(connectionCounts[0], WARM_UP_MS);
  const results = {};
  for (const connections of connectionCounts) {
    const { rate, p99Ms } = await load(connections, TIMED_MS);
    results[`rateAt${connections}`] = rate;
    results[`p99MsAt${connections}`] = p99Ms;
  }
  // The generator hangs up on the requests that are under way when its time ends.
  await until(() => counts.scheduled === counts.received);
  assert.ok(counts.scheduled >= answered);
  assert.equal(await stored(), counts.scheduled);
  return results;
}
