// Times the faults of docs/running/outages.md, once each, on default options: node test/faults/measure.mjs
import assert from 'node:assert/strict';
import { startAppProcess } from '../support/app-process.mjs';
import { startRedis } from '../support/redis-server.mjs';

async function measure(name, scenario) {
  const redis = await startRedis();
  const children = [];
  async function startApp() {
    const app = startAppProcess('driven', { options: { redis: redis.url } });
    children.push(app);
    await app.reported('ready');
    async function hold() {
      await app.call('schedule', 'hold', { delay: 0 });
      await app.reported('started');
    }
    return { ...app, hold };
  }

  const timed = await scenario(await startApp(), redis, startApp);
  const startMs = performance.now();
  await timed();
  console.log(`${name}: ${((performance.now() - startMs) / 1000).toFixed(2)} s`);
  await Promise.all(children.map((app) => app.kill()));
  await redis.stop();
}

await measure('schedule rejects, Redis down', async (app, redis) => {
  await redis.kill();
  return () => assert.rejects(app.call('schedule', 'work', { delay: 0 }));
});
await measure('close, Redis down, idle', async (app, redis) => {
  await app.call('health');
  await redis.kill();
  return () => app.call('close');
});
await measure('close, stuck handler', async (app) => {
  await app.hold();
  return () => app.call('close');
});
await measure('close, stuck handler and Redis down', async (app, redis) => {
  await app.hold();
  await redis.kill();
  return () => app.call('close');
});
await measure("a killed worker's message starts again", async (app, _, startApp) => {
  const other = await startApp();
  // So that the first app is the one to claim.
  other.signal('SIGSTOP');
  await app.hold();
  await app.kill();
  other.signal('SIGCONT');
  return () => other.reported('started');
});
