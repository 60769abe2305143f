import { Redis } from 'ioredis';
import { handler, startApp } from '../support/app.js';
import { NOW, startScripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { inbox, until } from '../support/waiting.js';

const redis = useRedis();
const CHANNEL = `dq:{${TOPIC}}:wake:0`;

async function redisMs() {
  const [seconds, micros] = await redis.client.time();
  return seconds * 1000 + Math.floor(micros / 1000);
}

let listener, leads;
beforeEach(async () => {
  listener = new Redis(redis.server.url);
  leads = [];
  listener.on('message', (_, text) => text.startsWith('l ') && leads.push(text));
  await listener.subscribe(CHANNEL);
});
afterEach(() => listener.disconnect());

it("announces a lead of 200 ms, by Redis's clock, once it gets message after message", async () => {
  const fromMs = await redisMs();
  const { queue } = await startApp(redis.options(), [handler(TOPIC, () => {})]);

  await until(async () => (await queue.schedule(TOPIC, 1, NOW)) && leads.length > 0);

  const untilMs = /^l (\d+) \S+$/.exec(leads[0])[1] / 1000;
  expect(untilMs).toBeGreaterThan(fromMs + 100);
  expect(untilMs).toBeLessThanOrEqual((await redisMs()) + 201);
});

it.each([
  ['fails', (call) => call.reject(new Error('The pool is broken.'))],
  ['snoozes', (call) => (call.message.snooze('1h'), call.resolve())],
])('does not lead while its handler %s, so other replicas get their share', async (_, end) => {
  const { run, settled } = await startScripted(redis.options(), { retry: ['1h'] });
  for (let n = 0; n < 10; n++) {
    end(await run(`order-${n}`));
    await settled();
  }

  await listener.ping();
  expect(leads).toEqual([]);
});

it('stands by for a leader that claims nothing, and then takes its message', async () => {
  const { run } = await startScripted(redis.options());
  (await run('first')).resolve();
  const fromMs = performance.now();
  // No announcement counts for longer than a lead lasts.
  await redis.client.publish(CHANNEL, `l ${((await redisMs()) + 3_600_000) * 1000} frozen`);

  expect((await run('second')).atMs).toBeGreaterThanOrEqual(fromMs + 200);
});

/** Keeps another's lead in force for as long as `work` takes. */
async function whileAnotherLeads(work) {
  const renew = async () =>
    redis.client.publish(CHANNEL, `l ${((await redisMs()) + 200) * 1000} other`);
  let isDone = false;
  await renew();
  const renewing = until(async () => (await renew(), isDone));
  const result = await work().finally(() => (isDone = true));
  await renewing;
  return result;
}

it('lets `take` claim, whoever leads', async () => {
  const { queue } = await startApp(redis.options());
  const taken = await whileAnotherLeads(async () => {
    await queue.schedule(TOPIC, 'late', { delay: 100 });
    return queue.take(TOPIC);
  });

  expect(taken.payload).toBe('late');
  await taken.ack();
});

it('delivers each message once, among consumers that lead and stand by', async () => {
  const handled = inbox();
  const start = () => startApp(redis.options(), [handler(TOPIC, (n) => handled.push(n))]);
  const apps = [await start(), await start(), await start()];
  const items = Array.from({ length: 60 }, (_, n) => ({ payload: n, delay: 10 * n }));
  await apps[0].queue.scheduleMany(TOPIC, items);

  const seen = [];
  while (seen.length < items.length) {
    seen.push(await handled.next());
    if (seen.length === 20 || seen.length === 40) await apps.shift().close();
  }
  expect(seen.sort((a, b) => a - b)).toEqual(items.map(({ payload }) => payload));
});
