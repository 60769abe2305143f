import { Controller, Get, Inject } from '@nestjs/common';
import { HealthCheck, HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { DelayQueueHealthIndicator } from 'nestjs-delay-queue/terminus';
import { closeApps, handler } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { until } from '../support/waiting.js';
import { startHost } from './support/host.js';

@Controller('health')
class HealthController {
  constructor(
    @Inject(HealthCheckService) private readonly health,
    @Inject(DelayQueueHealthIndicator) private readonly indicator,
  ) {}

  @Get()
  @HealthCheck()
  check() {
    return this.health.check([() => this.indicator.isHealthy()]);
  }
}

async function start(options) {
  const host = await startHost(options, {
    imports: [TerminusModule],
    controllers: [HealthController],
    providers: [DelayQueueHealthIndicator, handler('orders', () => {})],
  });
  const probe = async () => {
    const response = await fetch(`${host.url}/health`);
    return { status: response.status, body: await response.json() };
  };
  return { ...host, probe };
}

let redis;
afterEach(async () => {
  await closeApps();
  await redis?.stop();
});

test('answers 503 with the reason while Redis is away, and 200 before and after', async () => {
  redis = await startRedis(['--requirepass', 'hunter2']);
  const url = `redis://:hunter2@127.0.0.1:${redis.port}`;
  const { probe } = await start({ redis: url, commandTimeout: '1s' });
  expect(await probe()).toMatchObject({
    status: 200,
    body: { status: 'ok', info: { delayQueue: { status: 'up' } } },
  });

  await redis.kill();
  const { status, body } = await probe();
  expect(status).toBe(503);
  expect(body.error.delayQueue.reasons.join()).toMatch(/Redis/);
  expect(JSON.stringify(body)).not.toContain('hunter2');

  await redis.start();
  await until(async () => (await probe()).status === 200);
});

test('is down once the queue is drained, but not while a topic is paused', async () => {
  const { probe, queue, admin } = await start({ store: 'memory' });
  await admin.pause('orders');
  expect((await probe()).status).toBe(200);

  await queue.drain();
  expect(await probe()).toMatchObject({
    status: 503,
    body: { error: { delayQueue: { reasons: [expect.stringContaining('drained')] } } },
  });
});

test('reports under the key that it is given', async () => {
  const { app } = await start({ store: 'memory' });
  const result = await app.get(DelayQueueHealthIndicator).isHealthy('timers');
  expect(result).toEqual({ timers: { status: 'up' } });
});
