import { startExample } from '../../scripts/support/example-process.mjs';
import { outputOf } from '../support/owned-process.mjs';
import { startRedis } from '../support/redis-server.js';
import { sleep, until } from '../support/waiting.js';

const node = (script, env) =>
  outputOf(process.execPath, [script], { env: { ...process.env, ...env } });

const QUIET_SHOP_SERVED = /corner: receipt sent \d+ ms .* megastore has [1-9]\d* to go/g;

let redis, app;
beforeAll(async () => {
  redis = await startRedis();
  await node('scripts/prepare-example.mjs');
}, 180_000);
afterEach(() => app?.stop('SIGKILL'));
afterAll(() => redis.stop());

const reaches = (status, path) =>
  until(async () => {
    const found = await app.get(path);
    return found.status === status && found;
  }, 60_000);

test('timers set over HTTP outlive SIGKILL, and fire on time', async () => {
  const env = { REDIS_URL: redis.url, DEVICE_TIMEOUT: '1s' };
  app = await startExample(env);
  const upcoming = await app.post('/orders', { item: 'chair', payWithin: app.pastRestart });
  const paid = await app.post('/orders', { item: 'desk', payWithin: '3s' });
  await app.post(`/orders/${paid.id}/pay`);
  const device = await app.post('/devices/sensor/heartbeat');
  await app.stop('SIGKILL');
  const killedAtMs = Date.now();
  await sleep(Date.parse(device.dueAt) - Date.now());

  app = await startExample(env);
  const upAtMs = Date.now();
  const offline = await reaches('offline', '/devices/sensor');
  const expired = await reaches('expired', `/orders/${upcoming.id}`);

  expect(expired).toMatchObject({ item: 'chair', dueAt: upcoming.dueAt });
  for (const [dueAt, at] of [
    [device.dueAt, offline.offlineAt],
    [upcoming.dueAt, expired.expiredAt],
  ]) {
    expect(Date.parse(at)).toBeGreaterThanOrEqual(Math.max(Date.parse(dueAt), killedAtMs));
    expect(Date.parse(at)).toBeLessThan(Math.max(Date.parse(dueAt), upAtMs) + 2000);
  }
  expect(await app.get(`/orders/${paid.id}`)).toMatchObject({ item: 'desk', status: 'paid' });
  await expect(app.post(`/orders/${upcoming.id}/pay`)).rejects.toThrow('has expired');
}, 90_000);

test('while Redis is down, it reports ill health and answers 503; then it recovers', async () => {
  app = await startExample({ REDIS_URL: redis.url });
  const statusOf = async (path, method?) => (await fetch(app.url + path, { method })).status;
  await redis.kill();
  try {
    expect(await statusOf('/devices/sensor/heartbeat', 'POST')).toBe(503);
    expect(await statusOf('/health')).toBe(503);
  } finally {
    await redis.start();
  }
  await until(async () => (await statusOf('/health')) === 200);
  expect(await statusOf('/devices/sensor/heartbeat', 'POST')).toBe(200);
}, 90_000);

test('it listens on loopback unless told otherwise', async () => {
  app = await startExample({ REDIS_URL: '' });
  expect(new URL(app.url).hostname).toBe('127.0.0.1');
});

test('the demo runs without Redis', async () => {
  const stdout = await node('scripts/demo.mjs', { REDIS_URL: '' });
  expect(stdout).toMatch(/tea: expired, \d+ ms after it was due/);
  expect(stdout).toMatch(/offline, \d+ ms after it was due/);
  expect(stdout.match(QUIET_SHOP_SERVED)).toHaveLength(3);
  expect(stdout).toMatch(/try 1: no answer.*try 3: .*Ticket 1:.*Ticket 2:/s);
  expect(stdout).not.toContain('started again');
}, 90_000);

test('with Redis, the demo shows the recovery', async () => {
  const stdout = await node('scripts/demo.mjs', { REDIS_URL: redis.url });
  expect(stdout.match(QUIET_SHOP_SERVED)).toHaveLength(3);
  expect(stdout).toMatch(/SIGKILL.*started again.*chair: expired, \d+ ms.*desk: still paid/s);
}, 90_000);
