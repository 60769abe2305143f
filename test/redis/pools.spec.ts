import { expectWindows, hourly, startPool } from '../conformance/features/pools/support.js';
import { range } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { sleep, until } from '../support/waiting.js';

const redis = useRedis();

const start = (limits, topics, more?) => startPool(redis.options, limits, topics, more);
const callsOf = (apps) => apps.flatMap(({ calls }) => calls.items);

describe('over several processes, a pool', () => {
  it('has one rate', async () => {
    const rateLimit = { max: 4, per: 80 };
    const apps = await Promise.all(range(3).map(() => start({ rateLimit }, { a: {}, b: {} })));
    for (const { open } of apps) open();
    const fromMs = Date.now();
    await apps[0].fill(10);
    await until(() => callsOf(apps).length === 20);
    expectWindows(callsOf(apps), fromMs, rateLimit);
  });

  it('has its concurrency in each, where alone `setConcurrency` changes it', async () => {
    const [one, other] = await Promise.all(
      range(2).map(() => start({ concurrency: 2 }, { a: {} })),
    );
    one.queue.setConcurrency({ pool: 'p' }, 3);
    await one.fill(10);
    await Promise.all([one.stopsAt(3), other.stopsAt(2)]);
    expect(await redis.keys('*pool*')).toEqual([]);
  });

  it('gives permits to each, when they handle different topics', async () => {
    const limits = { rateLimit: { max: 1, per: 20 } };
    const apps = await Promise.all([...'abc'].map((topic) => start(limits, { [topic]: {} })));
    for (const { open, fill } of apps) {
      open();
      await fill(200);
    }
    await Promise.all(apps.map(({ started }) => started(5)));
    // A process that had to wait for another's backlog would have found it gone.
    for (const { total } of apps) expect(await total('due')).toBeGreaterThan(100);
  });

  it('does not wait for a process that was refused, and has gone', async () => {
    const limits = { rateLimit: { max: 1, per: 200 } };
    const [staying, leaving] = [await start(limits, { a: {} }), await start(limits, { b: {} })];
    await staying.fill(1);
    await staying.started(1);
    await leaving.fill(50);
    await until(() => redis.client.zcard('dq:{p}:pool:line'));
    await leaving.close();
    await staying.queue.schedule('a', 1);
    await staying.stopsAt(2);
  });

  it('is apart under another prefix', async () => {
    for (const prefix of ['one', 'other']) {
      const { fill, stopsAt } = await start(hourly(2), { a: {} }, { prefix });
      await fill(3);
      await stopsAt(2);
    }
  });
});

it('a pool with no permit left sends Redis nothing while messages wait', async () => {
  const quiet = { heartbeat: '1h' };
  const apps = [await start(hourly(1), { a: {} }, quiet), await start(hourly(1), { b: {} }, quiet)];
  for (const { fill } of apps) await fill(5);
  await until(() => callsOf(apps).length === 1);
  const isSilent = async () => {
    await redis.resetCounts();
    await sleep(250);
    return !(await redis.counts()).evalsha;
  };
  expect(await until(isSilent, 4000)).toBe(true);
});

describe('a rolling deploy', () => {
  it('that restarts a process keeps the window', async () => {
    const old = await start(hourly(3), { a: {} });
    old.open();
    await old.fill(2);
    await old.stopsAt(2);
    await old.close();
    const next = await start(hourly(3), { a: {} });
    await next.fill(5);
    await next.stopsAt(1);
  });

  it('that adds or drops `pool` holds only the processes that have it', async () => {
    const pooled = await start(hourly(2), { a: {} });
    await pooled.fill(8);
    await pooled.stopsAt(2);
    const free = await start(hourly(2), { a: { pool: undefined } });
    await free.stopsAt(6);
    await pooled.stopsAt(2);
  });

  it('that changes the rate holds each process to its own, over the starts of all', async () => {
    const old = await start(hourly(3), { a: {} });
    await old.fill(20);
    await old.stopsAt(3);
    const lowered = await start(hourly(2), { a: {} });
    await lowered.stopsAt(0);
    const raised = await start(hourly(7), { a: {} });
    await raised.stopsAt(4);
    await Promise.all([old.stopsAt(3), lowered.stopsAt(0)]);
  });

  it("that shortens the window does not forget the longer one's starts", async () => {
    const old = await start(hourly(3), { a: {} });
    await old.fill(1);
    await old.stopsAt(1);
    const next = await start({ rateLimit: { max: 1, per: 20 } }, { b: {} });
    await next.fill(2);
    await next.stopsAt(2);
    await old.queue.schedule('a', 1);
    await old.stopsAt(1);
  });
});
