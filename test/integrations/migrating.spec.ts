import { readFileSync } from 'node:fs';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { closeApps, startApp } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { moveDelayedJobs } from './support/move-delayed-jobs.js';

const HOUR_MS = 3_600_000;

let redis, client, bull;
beforeAll(async () => {
  redis = await startRedis();
  client = new Redis(redis.url);
  bull = new Queue('orders', { connection: { host: '127.0.0.1', port: redis.port } });
});
afterAll(async () => {
  await Promise.all([closeApps(), bull.close(), client.quit()]);
  await redis.stop();
});

test('the guide prints the script that is tested here', () => {
  const script = readFileSync('test/integrations/support/move-delayed-jobs.ts', 'utf8');
  expect(readFileSync('docs/start/migrating.md', 'utf8')).toContain(script);
});

test("the script moves BullMQ's delayed jobs with their times, and can run again", async () => {
  const { queue, admin } = await startApp({ redis: redis.url });
  await bull.upsertJobScheduler('soon', { every: 60_000, startDate: Date.now() + 60_000 });
  const bulk = Array.from({ length: 150 }, (_, n) => n);
  await bull.addBulk(bulk.map((data) => ({ name: 'remind', data, opts: { delay: HOUR_MS } })));
  const plain = await bull.add('expire', { id: 1 }, { jobId: 'order-1', delay: 3 * HOUR_MS });
  const timestamp = Date.now() - HOUR_MS;
  const moved = await bull.add('expire', {}, { jobId: 'order-2', delay: 2 * HOUR_MS, timestamp });
  const earliestMs = Date.now() + 2 * HOUR_MS;
  await moved.changeDelay(2 * HOUR_MS);

  await moveDelayedJobs(bull, client, queue);
  await moveDelayedJobs(bull, client, queue);

  expect((await admin.counts('remind')).pending).toBe(150);
  const first = await queue.get('expire', 'order-1');
  expect([first.payload, +first.dueAt]).toEqual([{ id: 1 }, plain.timestamp + 3 * HOUR_MS]);
  const lateByMs = (await queue.get('expire', 'order-2')).dueAt - earliestMs;
  expect(lateByMs).toBeGreaterThanOrEqual(0);
  expect(lateByMs).toBeLessThan(30_000);
  expect((await bull.getDelayed()).map((job) => job.repeatJobKey)).toEqual(['soon']);
});
