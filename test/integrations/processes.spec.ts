import { startAppProcess } from '../support/app-process.mjs';
import { runOwned } from '../support/owned-process.mjs';
import { startRedis } from '../support/redis-server.js';
import { startObserved, startTracing, stopTelemetry } from './support/telemetry.js';

let redis, worker;
afterEach(async () => {
  await worker?.kill();
  await stopTelemetry();
  await redis?.stop();
});

test.each(['esm', 'cjs'])(
  'a worker on the %s build is healthy, serves the board, and links to a request here',
  async (format) => {
    redis = await startRedis();
    const { tracer, named } = startTracing();
    const { queue } = await startObserved({ redis: redis.url });
    const request = await tracer.startActiveSpan('POST /orders', async (span) => {
      await queue.schedule('orders', {}, { id: 123, delay: '1h' });
      span.end();
      return span.spanContext();
    });

    worker = startAppProcess('integrations', { format, options: { redis: redis.url } });
    const { url, health } = await worker.reported('ready');
    expect(health).toMatchObject({ status: 'ok', info: { delayQueue: { status: 'up' } } });

    const promote = await fetch(`${url}/queues/api/queues/orders/123/promote`, { method: 'PUT' });
    expect(promote.status).toBe(204);
    const [send] = await named('send orders');
    expect(await worker.reported('span')).toMatchObject({
      name: 'process orders',
      links: [{ traceId: request.traceId, spanId: send.spanContext().spanId, isRemote: true }],
    });

    // It ends by itself only if the integrations leave no timer or socket behind.
    expect(await worker.kill('SIGTERM')).toEqual({ code: 0, signal: null });
  },
  60_000,
);

test('the core loads none of the optional peers', async () => {
  const script = `require('./dist/cjs/index.js'); console.log(Object.keys(require.cache).join())`;
  const { stdout: loaded } = await runOwned(process.execPath, ['-e', script]);
  expect(loaded).toContain('msgpackr');
  expect(loaded).not.toMatch(/@bull-board|@opentelemetry|@nestjs.terminus/);
});
