import pg from 'pg';
import { startExample } from '../../scripts/support/example-process.mjs';
import { outputOf } from '../support/owned-process.mjs';
import { startPostgres } from '../support/postgres-server.mjs';
import { startRedis } from '../support/redis-server.js';
import { sleep, until } from '../support/waiting.js';

const node = (script, env?, ...args) =>
  outputOf(process.execPath, [script, ...args], { env: { ...process.env, ...env } });

const QUIET_SHOP_SERVED = /corner: receipt sent \d+ ms .* megastore has [1-9]\d* to go/g;
const EXPORT_SHOWN = /progress: \d of 4 months.*gets "month,sales.*4,400"/s;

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

test('it prints the address of its dashboard', async () => {
  app = await startExample({ REDIS_URL: redis.url });
  const [, address] = await until(() => /The dashboard is at (\S+)/.exec(app.output()));
  expect(await (await fetch(address)).text()).toContain('order.expire');
});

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

test('the demo runs without Redis, and ignores a DATABASE_URL that it inherits', async () => {
  const stdout = await node('scripts/demo.mjs', { REDIS_URL: '', DATABASE_URL: 'not a URL' });
  expect(stdout).toMatch(/tea: expired, \d+ ms after it was due/);
  expect(stdout).toMatch(/offline, \d+ ms after it was due/);
  expect(stdout.match(QUIET_SHOP_SERVED)).toHaveLength(3);
  expect(stdout).toMatch(EXPORT_SHOWN);
  expect(stdout).toMatch(/try 1: no answer.*try 3: .*Ticket 1:.*Ticket 2:/s);
  expect(stdout).not.toContain('started again');
}, 90_000);

test('with Redis, the demo shows the recovery', async () => {
  const stdout = await node('scripts/demo.mjs', { REDIS_URL: redis.url });
  expect(stdout.match(QUIET_SHOP_SERVED)).toHaveLength(3);
  expect(stdout).toMatch(EXPORT_SHOWN);
  expect(stdout).toMatch(/SIGKILL.*started again.*chair: expired, \d+ ms.*desk: still paid/s);
}, 90_000);

describe('with DATABASE_URL', () => {
  let postgres, env;
  beforeAll(async () => {
    postgres = await startPostgres();
    env = { REDIS_URL: redis.url, DATABASE_URL: postgres.url };
  });
  afterAll(() => postgres.stop());

  const place = (item, payWithin) => app.post('/orders', { item, payWithin });

  test('orders that are taken while Redis is down get their timers, even after SIGKILL', async () => {
    app = await startExample(env);
    await redis.kill();
    let unpaid, paid, extended, shortened;
    try {
      unpaid = await place('kettle', '1ms');
      paid = await place('desk', '1ms');
      await app.post(`/orders/${paid.id}/pay`);
      extended = await place('lamp', '1ms');
      extended = await app.post(`/orders/${extended.id}/extend`, { payWithin: '1h' });
      shortened = await place('chair', '1h');
      await app.post(`/orders/${shortened.id}/extend`, { payWithin: '1ms' });
      expect(await app.get(`/orders/${unpaid.id}`)).toEqual(unpaid);
      await app.stop('SIGKILL');
    } finally {
      await redis.start();
    }

    app = await startExample(env);
    expect(await reaches('expired', `/orders/${unpaid.id}`)).toMatchObject({ dueAt: unpaid.dueAt });
    await reaches('expired', `/orders/${shortened.id}`);
    const timers = await until(async () => {
      const text = await (await fetch(`${app.url}/metrics`)).text();
      const gauges = text.matchAll(
        /^delay_queue_backlog{.*"order.expire".*state="(\w+)".*} (\d+)/gm,
      );
      const counts = Object.fromEntries([...gauges].map(([, state, count]) => [state, +count]));
      return counts.delayed > 0 && counts.running + counts.due === 0 && counts;
    });
    expect(timers).toMatchObject({ delayed: 1, dead: 0 });
    expect(await app.get(`/orders/${paid.id}`)).toMatchObject({ status: 'paid' });
    expect(await app.get(`/orders/${extended.id}`)).toEqual(extended);
  }, 120_000);

  test('it outlives a crash of PostgreSQL, and reports ill health meanwhile', async () => {
    app = await startExample(env);
    const order = await place('kettle', '1h');
    await postgres.kill();
    try {
      await expect(place('desk', '1h')).rejects.toThrow('Internal server error');
      expect((await fetch(`${app.url}/health`)).status).toBe(503);
    } finally {
      await postgres.start();
    }
    await app.post(`/orders/${order.id}/extend`, { payWithin: '1ms' });
    await reaches('expired', `/orders/${order.id}`);
    await until(async () => (await fetch(`${app.url}/health`)).ok);
  }, 120_000);

  test('with --postgres, the demo keeps its orders there and shows the recovery', async () => {
    const stdout = await node('scripts/demo.mjs', env, '--postgres');
    expect(stdout).toMatch(/SIGKILL.*started again.*chair: expired, \d+ ms.*desk: still paid/s);
    const client = new pg.Client(postgres.url);
    await client.connect();
    const { rows } = await client.query("SELECT status FROM example_orders WHERE item = 'book'");
    await client.end();
    expect(rows).toEqual([{ status: 'paid' }]);
  }, 120_000);
});
