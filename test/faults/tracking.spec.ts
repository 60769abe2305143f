import { MAX_LOST_LEASES } from '../../libs/delay-queue/src/store/queue-store.js';
import { boom } from '../conformance/features/support.js';
import {
  configure,
  DEAD,
  DONE,
  endAll,
  HISTORY,
  keyOf,
  mourner,
  partsOf,
  storeOf,
} from '../redis/tracked.js';
import { handler, startApp } from '../support/app.js';
import { startProxy } from '../support/proxy.mjs';
import { LATER, NOW, scripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { afterTest, cleanUp, NOT_APPLIED } from './support/rig.js';

afterEach(cleanUp);
const redis = useRedis();

const STORED_HISTORY = { history: { forMs: 3_600_000, max: 100_000 } };
// With no `recheck`, a notice that nothing announces fails the test.
const options = (more?) => redis.options({ recheck: false, shutdownTimeout: 200, ...more });
const outcomeOf = async ({ admin }, id) => (await admin.history(TOPIC, id))?.outcome;
const noticesAreHandled = () =>
  until(async () => !(await redis.client.exists(keyOf('notices:data'))));

async function startWorker(handlerOptions, more?) {
  const [{ calls, provider }, { notices, provider: onDead }] = [
    scripted(handlerOptions),
    mourner(),
  ];
  return { ...(await startApp(options(more), [provider, onDead])), calls, notices };
}

/** Claims the due messages, and loses their leases until the next loss will be their last. */
async function abandon(app, ids) {
  for (let losses = 0; losses < MAX_LOST_LEASES; losses++) {
    await storeOf(app).claim(TOPIC, { max: 0, leaseMs: 0 });
    const { messages } = await storeOf(app).claim(TOPIC, { max: 10, leaseMs: 0 });
    expect(messages.map(({ id }) => id).sort()).toEqual(ids);
  }
}

describe.each([
  [1, {}],
  [2, { group: 'shop' }],
])('a full Redis, on a topic in format %i,', (_format, placement) => {
  const setMaxMemory = (bytes) => redis.client.config('SET', 'maxmemory', bytes);
  afterEach(() => setMaxMemory(0));
  const add = ({ queue }, ids, when = NOW) =>
    queue.scheduleMany(
      TOPIC,
      ids.map((id) => ({ id, payload: id, ...placement, ...when })),
    );

  it('ends messages and stores notices, and shows no earlier ending in place of theirs', async () => {
    const [running, waiting] = [
      ['succeeds', 'dies', 'stopped'],
      ['cancelled', 'selected'],
    ];
    const ids = [...running, ...waiting];
    const app = await startWorker({ ...HISTORY, retry: false });
    const { queue, calls, notices } = app;
    await add(app, [...ids, 'untouched'], LATER);
    await queue.cancelAll(TOPIC, { group: placement.group ?? null });
    await add(app, waiting, LATER);
    await add(app, running);
    const [succeeds, dies, stopped] = [await calls.next(), await calls.next(), await calls.next()];
    await setMaxMemory(1);

    await expect(add(app, ['refused'])).rejects.toMatchObject(NOT_APPLIED);
    expect(await queue.cancel(TOPIC, 'stopped')).toBe('running');
    expect(await queue.cancel(TOPIC, 'cancelled')).toBe('cancelled');
    expect(await queue.cancelAll(TOPIC, { idPrefix: 'sel' })).toMatchObject({ cancelled: 1 });
    succeeds.resolve();
    stopped.resolve();
    dies.reject(new Error('broken'));
    expect(await notices.next()).toMatchObject({ id: 'dies', payload: 'dies', ...placement });
    await noticesAreHandled();
    await until(async () => (await app.admin.counts(TOPIC)).running === 0);

    for (const id of ids) expect([id, await outcomeOf(app, id)]).toEqual([id, undefined]);
    expect(await outcomeOf(app, 'untouched')).toBe('cancelled');
    expect(await app.admin.counts(TOPIC)).toMatchObject({ pending: 0, dead: 1 });
    expect(app.logs.filter(({ text }) => text.includes('OOM'))).toEqual([]);

    await setMaxMemory(0);
    await add(app, ['succeeds']);
    (await calls.next()).resolve();
    await until(async () => (await outcomeOf(app, 'succeeds')) === 'completed');
  });

  it('takes the settings of a boot, whose `keepDead` frees memory', async () => {
    const producer = await startApp(options());
    await endAll(producer, ['a', 'b'], DEAD, placement);
    await add(producer, ['c']);
    await setMaxMemory(1);

    const app = await startWorker({ ...HISTORY, keepDead: false, retry: false });
    (await app.calls.next()).reject(new Error('broken'));
    expect(await app.notices.next()).toMatchObject({ id: 'c' });
    await noticesAreHandled();
    expect(await partsOf(redis.client)).toEqual(['meta', 'notices:meta']);
  });

  it('stores the notice of a death by lost leases', async () => {
    const producer = await startApp(options());
    await configure(producer, STORED_HISTORY, true);
    await add(producer, ['a']);
    await abandon(producer, ['a']);
    await setMaxMemory(1);

    const { notices } = await startWorker(HISTORY);
    expect(await notices.next()).toMatchObject({ id: 'a', error: expect.stringMatching(/lease/) });
  });
});

it('a death by lost leases gives a notice when the boot that finds it is the first with an `@OnDead`', async () => {
  const producer = await startApp(options());
  await producer.queue.schedule(TOPIC, 1, { id: 'a' });
  await abandon(producer, ['a']);

  const app = await startWorker(HISTORY);
  expect(await app.queue.get(TOPIC, 'a')).toMatchObject({ state: 'dead' });
  expect(await outcomeOf(app, 'a')).toBe('dead');
  expect(await app.notices.next()).toMatchObject({ id: 'a' });
});

describe('a lost reply', () => {
  let proxy;
  beforeEach(async () => {
    proxy = await startProxy(redis.server.port);
    afterTest(proxy.stop);
  });

  it.each([
    ['a message', (queue) => queue.schedule(TOPIC, 1, { id: 'a' })],
    [
      'an occurrence',
      (queue) => queue.repeat(TOPIC, 1, { id: 'a', every: '1h', startAt: Date.now() + 100 }),
    ],
  ])('to the death of %s gives one notice, though the first is handled by then', async (_, add) => {
    const { notices, provider } = mourner();
    await startApp(options(), [provider]);
    const { calls, provider: worker } = scripted({ ...HISTORY, retry: false });
    const app = await startApp(options({ redis: proxy.url, commandTimeout: '20s' }), [worker]);
    await add(app.queue);
    const call = await calls.next();
    // An outcome that is refused for an unknown script is sent again, and this must lose a real reply.
    await storeOf(app).settle(TOPIC, 'none', 'token', DONE);

    const lost = proxy.dropReplies('the last straw', { once: true });
    call.reject(new Error('the last straw'));
    await notices.next();
    await noticesAreHandled();
    const ending = await redis.client.zscore(keyOf('ended'), 'a');
    const resent = proxy.delay(0, 'the last straw');
    lost.release();
    await resent.hit;
    await app.queue.drain();

    await noticesAreHandled();
    expect(notices.items).toMatchObject([{ id: 'a', attempt: 1 }]);
    expect(await redis.client.zscore(keyOf('ended'), 'a')).toBe(ending);
  });

  it('to the claim that finds a death by lost leases gives one notice', async () => {
    const { notices, provider } = mourner();
    await startApp(options(), [provider]);
    const app = await startApp(options({ redis: proxy.url, commandTimeout: '20s' }));
    await app.queue.schedule(TOPIC, 1, { id: 'a' });
    await abandon(app, ['a']);

    const lost = proxy.dropReplies(keyOf('leases'), { once: true });
    const claim = storeOf(app).claim(TOPIC, { max: 1, leaseMs: 60_000 });
    await notices.next();
    await noticesAreHandled();
    lost.release();

    expect(await claim).toMatchObject({ messages: [], buried: [] });
    await noticesAreHandled();
    expect(notices.items).toHaveLength(1);
  });
});

describe('damaged data', () => {
  it.each([
    ['unknown flags', Buffer.from('garbage')],
    ['no bytes', Buffer.alloc(0)],
    ['headers cut short', Buffer.of(1, 0, 0)],
    ['headers cut short after one byte', Buffer.of(1, 0)],
    ['headers that are not JSON', Buffer.of(1, 0, 0, 0, 1, 0x7b, 1)],
    ['headers longer than the record', Buffer.of(1, 255, 255, 255, 255, 0x7b, 1)],
    ['a payload cut short', Buffer.of(0, 0xa5, 0x61)],
    ['no record at all', null],
  ])('gives a notice with no payload, for a record with %s', async (_, bytes) => {
    const { queue, notices, admin } = await startWorker({ ...HISTORY, retry: false });
    await queue.schedule(TOPIC, 'x', { id: 'a', ...LATER });
    if (bytes) await redis.client.hset(keyOf('data'), 'a', bytes);
    else await redis.client.hdel(keyOf('data'), 'a');
    await queue.reschedule(TOPIC, 'a', NOW);

    const error = expect.stringMatching(/decoded/);
    expect(await notices.next()).toEqual({ id: 'a', topic: TOPIC, attempt: 1, error });
    expect(await admin.history(TOPIC, 'a')).toMatchObject({ outcome: 'dead' });
  });

  it('in the history reads as no entry, and gives way to the next ending', async () => {
    const app = await startApp(options());
    await configure(app, STORED_HISTORY);
    await endAll(app, ['garbled', 'unscored'], DONE);
    await redis.client.hset(keyOf('history'), 'garbled', 'garbage');
    await redis.client.zrem(keyOf('ended'), 'unscored');
    const outcomes = () => Promise.all(['garbled', 'unscored'].map((id) => outcomeOf(app, id)));
    expect(await outcomes()).toEqual([undefined, undefined]);
    await endAll(app, ['garbled', 'unscored'], DEAD);
    expect(await outcomes()).toEqual(['dead', 'dead']);
  });

  it('in the settings stops no delivery, and a running handler stores them again', async () => {
    const { notices, provider } = mourner();
    const failing = handler(TOPIC, boom, { ...HISTORY, retry: false });
    const { queue } = await startApp(options({ recheck: 50 }), [failing, provider]);
    const settings = () => redis.client.hget(keyOf('meta'), 'settings');
    const sound = await settings();
    await redis.client.hset(keyOf('meta'), 'settings', '{"hist');
    await queue.schedule(TOPIC, 1, { id: 'a' });
    expect(await notices.next()).toMatchObject({ id: 'a' });
    await until(async () => (await settings()) === sound);
  });
});
