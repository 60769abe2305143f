import { hourly, startPool } from '../conformance/features/pools/support.js';
import { startApp } from '../support/app.js';
import { until } from '../support/waiting.js';
import { startChild } from './support/child.js';
import { cleanUpAfterEach, startRig } from './support/rig.js';

cleanUpAfterEach();

const HOLDS = 'dq:{p}:pool:holds';
const HOLD_MS = 5000;
const LIMITS = { rateLimit: { max: 1, per: 200 } };
const PATIENT = { commandTimeout: '30s', heartbeat: '1h' };

const start = (options, limits, topics) => startPool(() => options, limits, topics);

/** For the proxy: matches the first claim on 'jobs' that has a permit. */
function claimWithPermit() {
  let hasAsked = false;
  return (_, request) => (hasAsked ||= request.includes(HOLDS)) && request.includes('{jobs}:meta');
}

describe("a pool's permits", () => {
  it('of a process that died count as used, and then come back', async () => {
    const { proxy, client, direct, proxied } = await startRig();
    await (await startApp(direct)).queue.schedule('jobs', 1, { id: 'a' });
    const stall = proxy.stallRequests(claimWithPermit());
    const options = { pools: { p: LIMITS }, handlers: { jobs: { pool: 'p' } } };
    const child = await startChild({ ...proxied, ...PATIENT, ...options });
    await stall.hit;
    await child.kill();

    const [hold] = await client.zrange(HOLDS, 0, -1);
    const lapseAtMs = Date.now() + 200;
    await client.zadd(HOLDS, (lapseAtMs - HOLD_MS) * 1000, hold);
    const { calls } = await start(direct, LIMITS, { jobs: {} });
    const { atMs, messages } = await calls.next();
    expect(messages).toMatchObject([{ id: 'a', attempt: 1 }]);
    expect(atMs + 2).toBeGreaterThanOrEqual(lapseAtMs + LIMITS.rateLimit.per);
  });

  it('of a process that stalls go to another, and its late message waits for a new one', async () => {
    const { proxy, direct, proxied } = await startRig();
    await (await startApp(direct)).queue.schedule('jobs', 1, { id: 'a' });
    const stall = proxy.holdReplies(claimWithPermit());
    const fromMs = Date.now();
    const stalled = await start({ ...proxied, ...PATIENT }, LIMITS, { jobs: {} });
    await stall.hit;

    const other = await start(direct, LIMITS, { b: {} });
    await other.fill(1);
    const first = await other.calls.next();
    expect(first.atMs + 2).toBeGreaterThanOrEqual(fromMs + HOLD_MS);
    stall.release();
    const late = await stalled.calls.next();
    expect(late.messages).toMatchObject([{ id: 'a', attempt: 1 }]);
    expect(late.atMs - first.atMs).toBeGreaterThanOrEqual(LIMITS.rateLimit.per / 2);
  });

  it('are neither exceeded nor lost when the reply that grants them is', async () => {
    const { proxy, proxied } = await startRig();
    const { queue, fill, stopsAt } = await start(proxied, hourly(4), { a: {} });
    await stopsAt(0);
    queue.setConcurrency('a', 0);
    await fill(9);
    const cut = proxy.cutAtReply(HOLDS, { once: true });
    queue.setConcurrency('a', 9);
    await cut.hit;
    await stopsAt(4);
  });

  it('flow again after an outage, with every slot', async () => {
    const { proxy, direct, proxied } = await startRig();
    const limits = { concurrency: 4, rateLimit: { max: 100, per: '1s' } };
    const { admin, stopsAt } = await start(proxied, limits, { a: {}, b: {} });
    const producer = await startApp(direct);
    await stopsAt(0);
    proxy.refuse();
    proxy.cut();
    for (const topic of 'ab')
      await producer.queue.scheduleMany(topic, Array(5).fill({ payload: 1 }));
    await until(async () => (await admin.health()).status === 'down');
    proxy.heal();
    await stopsAt(4);
    await until(async () => (await admin.health()).status === 'up');
  });
});
