import { jest } from '@jest/globals';
import { handler, startApp } from '../support/app.js';
import { LATER, NOW, range, startScripted, TOPIC } from '../support/scripted.js';
import { useSteppingClock } from '../support/stepping-clock.js';
import { useRedis } from '../support/use-redis.js';
import { inbox, until } from '../support/waiting.js';

const HOUR = 3600;
const redis = useRedis();
const stepRedis = useSteppingClock();

const realNow = Date.now;
let localOffsetMs;
beforeEach(() => {
  localOffsetMs = 0;
  jest.spyOn(Date, 'now').mockImplementation(() => realNow() + localOffsetMs);
});
afterEach(() => Date.now.mockRestore());

const QUIET = { recheck: false, heartbeat: false };
const onRedis = (more?) => redis.options({ ...QUIET, ...more });

describe.each([
  ['Redis', onRedis, stepRedis],
  ['memory', () => ({ store: 'memory', ...QUIET }), (seconds) => (localOffsetMs += seconds * 1000)],
])('when the clock of %s steps', (_, options, step) => {
  async function startCollecting(handlerOptions?) {
    const started = inbox();
    const collect = (payload, { id, dueAt }) =>
      started.push({ id, dueAt, atMs: performance.now() });
    return { started, ...(await startApp(options(), [handler(TOPIC, collect, handlerOptions)])) };
  }

  it('forward, what has become due runs, and so does a new message', async () => {
    const { queue, started } = await startCollecting();
    await queue.schedule(TOPIC, null, { id: 'old', delay: '30m' });
    await queue.schedule(TOPIC, null, { id: 'not yet', delay: '2h' });
    await queue.schedule(TOPIC, null, { id: 'first', ...NOW });
    await until(async () => !(await queue.get(TOPIC, 'first')));

    step(HOUR);
    await queue.schedule(TOPIC, null, { id: 'new', ...NOW });

    await until(() => started.items.length === 3, 5000);
    expect(started.items.map(({ id }) => id)).toEqual(['first', 'old', 'new']);
  });

  it.each([
    ["a topic's", (rateLimit) => ({ rateLimit })],
    ["a group's", (rateLimit) => ({ perGroup: { rateLimit } })],
  ])('back, %s rate limit goes on at its pace', async (_whose, optionsWith) => {
    const { queue, started } = await startCollecting(optionsWith({ max: 2, per: 100 }));
    const two = range(2).map(() => ({ payload: null, ...NOW }));
    const fromMs = performance.now();
    await queue.scheduleMany(TOPIC, two);
    await until(() => started.items.length === 2);

    step(-HOUR);
    await queue.scheduleMany(TOPIC, [...two, ...two]);

    await until(() => started.items.length === 6, 5000);
    started.items.forEach(({ atMs }, n) =>
      expect(atMs - fromMs + 2).toBeGreaterThanOrEqual(Math.floor(n / 2) * 100),
    );
  });

  it.each([
    ['with no delay', (queue, at) => queue.schedule(TOPIC, at, { group: 'shop' })],
    ['with one delay', (queue, at) => queue.schedule(TOPIC, at, { group: 'shop', delay: 50 })],
    [
      'for one time',
      (queue, at) =>
        queue.schedule(TOPIC, at, { id: 9 - at, group: 'shop', at: '2020-01-01T00:00Z' }),
    ],
    ['that move messages', (queue, at) => queue.reschedule(TOPIC, `later ${at}`, NOW)],
  ])('back, awaited calls %s keep their order in an ordered group', async (_how, call) => {
    const order = [];
    const { queue, admin } = await startApp(options(), [
      handler(TOPIC, (payload) => order.push(payload), { perGroup: { ordered: true } }),
    ]);
    await admin.pause(TOPIC);
    for (const at of range(6)) {
      await queue.schedule(TOPIC, at, { id: `later ${at}`, group: 'shop', ...LATER });
    }

    for (const at of range(6)) {
      if (at === 3) step(-2);
      await call(queue, at);
    }
    const idle = await queue.schedule(TOPIC, 'idle', { group: 'other' });
    await queue.cancel(TOPIC, idle.id);
    expect(idle.dueAt - (await admin.describe(TOPIC)).readAt).toBeLessThan(1000);
    step(2);
    await admin.resume(TOPIC);

    await until(() => order.length === 6);
    expect(order).toEqual(range(6));
  });

  it('back, a group that was waiting for its turn is served', async () => {
    const { queue } = await startApp(options());
    await queue.schedule(TOPIC, 'overdue', { at: '2020-01-01T00:00Z', group: 'shop' });

    step(-HOUR);

    const message = await queue.take(TOPIC, { wait: '5s' });
    expect([message.payload, await message.ack()]).toEqual(['overdue', true]);
  });

  it.each([{ every: 100 }, { cron: '* * * * * *' }])('back, a series %j goes on', async (rule) => {
    const { queue, started } = await startCollecting();
    // More than one page of other messages, which are due sooner by the new time.
    await queue.scheduleMany(
      TOPIC,
      range(450).map(() => ({ payload: null, delay: '30m' })),
    );
    await queue.repeat(TOPIC, null, { id: 's', ...rule });
    const { dueAt } = await started.next();

    step(-HOUR);
    await queue.scheduleMany(
      TOPIC,
      range(450).map(() => ({ payload: null, delay: '30m' })),
    );

    await until(() => started.items.some((one) => dueAt - one.dueAt > 1_800_000), 5000);
    expect(new Set(started.items.map(({ id }) => id))).toEqual(new Set(['s']));
  });

  it('back, a series that is running goes on', async () => {
    const { queue, calls, run } = await startScripted(options(), { lease: '1d' });
    await queue.repeat(TOPIC, null, { id: 's', every: 100 });
    const running = await calls.next();

    step(-HOUR);
    (await run('shows the step')).resolve();
    await until(async () => !(await queue.get(TOPIC, 'shows the step')));
    running.resolve();

    await until(() => calls.items.length === 3, 5000);
    expect(running.message.dueAt - calls.items[2].message.dueAt).toBeGreaterThan(1_800_000);
  });

  it('back, messages, rare series and postponed series keep their times', async () => {
    const { queue, started } = await startCollecting();
    await queue.schedule(TOPIC, null, { id: 'message', delay: '10m' });
    await queue.repeat(TOPIC, null, { id: 'rare', every: '61m' });
    await queue.repeat(TOPIC, null, { id: 'postponed', every: '1m' });
    await queue.reschedule(TOPIC, 'postponed', { delay: '20m' });
    await queue.repeat(TOPIC, null, { id: 'frequent', every: 100 });
    const times = () =>
      Promise.all(['message', 'rare', 'postponed'].map((id) => queue.get(TOPIC, id)));
    const before = await times();
    const { dueAt } = await started.next();

    step(-HOUR);

    await until(() => started.items.some((one) => dueAt - one.dueAt > 1_800_000), 5000);
    expect(await times()).toEqual(before);
  });
});

it.each([
  ['an ordered group', { group: 'shop' }],
  ['a plain topic', {}],
])(
  'awaited calls keep their order on %s, although the clock counts coarsely',
  async (_, placement) => {
    const { queue, admin } = await startApp(onRedis());
    // Far coarser than the whole milliseconds of some servers, so that many calls share a tick.
    stepRedis(0, 100_000);
    const ids = range(40).map((at) => String(99 - at));
    for (const id of ids) await queue.schedule(TOPIC, null, { id, ...placement, ...LATER });
    expect(await admin.listIds(TOPIC, { state: 'pending' })).toEqual(ids);

    for (const id of ids) await queue.reschedule(TOPIC, id, { delay: '2h' });
    expect(await admin.listIds(TOPIC, { state: 'pending' })).toEqual(ids);
  },
);

it("a step back of Redis's clock reads no message of a topic that has no series", async () => {
  const { queue, calls, run } = await startScripted(onRedis(), { concurrency: 1 });
  const first = await run('first');
  await queue.scheduleMany(
    TOPIC,
    range(2000).map(() => ({ payload: null, delay: '1s' })),
  );

  stepRedis(-2);
  await redis.resetCounts();
  first.resolve();
  (await run('second')).resolve();
  await run('third');

  expect(calls.items).toHaveLength(3);
  expect((await redis.counts()).hget ?? 0).toBeLessThan(10);
});

describe("when Redis's clock steps forward", () => {
  it.each([
    ['a call on another topic', {}, (queue) => queue.get('other', 'none')],
    ['a heartbeat', { heartbeat: 100 }, () => {}],
  ])('%s is enough to show it', async (_, options, call) => {
    const { queue, calls, run, settled } = await startScripted(onRedis(options), { lease: '1d' });
    await queue.schedule(TOPIC, 'due by now', { delay: '30m' });
    (await run('first')).resolve();
    await settled();

    stepRedis(HOUR);
    await call(queue);

    await until(() => calls.items[1]?.payload === 'due by now', 5000);
  });

  it('a process that hears of it keeps the messages that it is running', async () => {
    const { queue, calls, run } = await startScripted(onRedis());
    await queue.schedule(TOPIC, 'due by now', LATER);
    const { message } = await run('running');
    const { signal } = message;

    stepRedis(2 * HOUR);
    await queue.get('other', 'none');

    await until(() => calls.items.length > 1, 5000);
    expect([calls.items[1].payload, signal.aborted]).toEqual(['due by now', false]);
  });
});
