// `wait` and `progress` between processes, and what they leave behind.
import { LARGE, startKeeping, startWaiting } from '../conformance/features/results/support.js';
import { PLACEMENTS } from '../conformance/features/handling/support.js';
import { startAppProcess } from '../support/app-process.mjs';
import { startApp } from '../support/app.js';
import { freeze, LATER, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { keyOf, partsOf } from './tracked.js';

const redis = useRedis();
// With no `recheck`, news that does not arrive fails the test.
const options = () => redis.options({ recheck: false });
const channels = async () => (await redis.client.pubsub('CHANNELS')).sort();
const has = async (part) => (await partsOf(redis.client)).includes(part);

it('one process shows the progress and gets the results of another, which leaves no timer of its own waits', async () => {
  const child = startAppProcess('exporting', { options: options() });
  try {
    await child.reported('ready');
    const app = await startApp(options());
    for (const [id, result] of [
      ['small', { url: '订单' }],
      ['large', LARGE],
    ]) {
      await app.queue.schedule(TOPIC, 1, { id });
      const { ended } = await startWaiting(app, id);
      await child.reported('started', { id });
      await child.call('progress', id, { done: 3 });
      expect((await app.queue.get(TOPIC, id)).progress).toEqual({ done: 3 });
      await child.call('finish', id, result);
      expect(await ended).toMatchObject({ outcome: 'completed', result });
    }

    await app.queue.schedule(TOPIC, 1, { id: 'later', ...LATER });
    expect(await child.call('wait', 'later', 1)).toBe('WAIT_TIMED_OUT');
    expect(await child.call('closeWhileWaiting', 'later')).toMatchObject({
      code: 'QUEUE_CLOSED',
      left: [],
    });
  } finally {
    await child.kill();
  }
});

it('a waiter that was blocked past its timeout gets an ending that came in time', async () => {
  const app = await startKeeping(options());
  // The waiter's own app would hold the cancel back while a look at the id is under way.
  const other = await startApp(options());
  await other.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });
  const { ended } = await startWaiting(app, 'a', { timeout: 1000 });
  await until(async () => (await redis.client.pubsub('CHANNELS', keyOf('wake:0:*'))).length > 0);
  void other.queue.cancel(TOPIC, 'a');
  // From here the event loop goes to its timers before it reads.
  await new Promise((resolve) => setImmediate(() => resolve(freeze(1000))));
  expect(await ended).toMatchObject({ outcome: 'cancelled' });
});

it('a waiter that is blocked from its call until past its timeout gets an ending that was there', async () => {
  const app = await startKeeping(options());
  await app.end('a', 'done');
  // From here the event loop goes to its timers before it reads.
  await new Promise(setImmediate);
  const ended = app.queue.wait(TOPIC, 'a', { timeout: 20 });
  freeze(30);
  // Redis cannot answer before the process has come to its timers.
  process.kill(redis.server.pid, 'SIGSTOP');
  setTimeout(() => process.kill(redis.server.pid, 'SIGCONT'), 5);
  expect(await ended).toMatchObject({ result: 'done' });
});

it('each app that waits for an id is told, although one of them has left', async () => {
  const worker = await startKeeping(options());
  const call = await worker.begin('a');
  const controller = new AbortController();
  const waits = [];
  for (const more of [{}, { signal: controller.signal }, {}]) {
    waits.push(await startWaiting(await startApp(options()), 'a', more));
  }
  controller.abort('left');
  await until(async () => (await redis.client.hget(keyOf('waiters'), 'a')).split(' ').length === 2);
  call.resolve('done');
  const endings = await Promise.all(waits.map(({ ended }) => ended));
  expect(endings).toMatchObject([{ result: 'done' }, 'left', { result: 'done' }]);
  expect(await has('waiters')).toBe(false);
});

describe('a waiter that gives up leaves no key, field or channel', () => {
  const snapshot = async () => ({
    keys: await redis.keys(),
    meta: (await redis.client.hkeys(keyOf('meta'))).sort(),
  });

  it.each([
    ['with a history', true],
    ['with none', false],
  ])('on a topic %s', async (_, keepsHistory) => {
    if (keepsHistory) await (await startKeeping(options())).close();
    const app = await startApp(options());
    for (const id of ['a', 'b']) await app.queue.schedule(TOPIC, 1, { id, ...LATER });
    await until(() => redis.client.exists('dq:topics'));
    const [before, channelsBefore] = [await snapshot(), await channels()];

    const controller = new AbortController();
    const aborted = await startWaiting(app, 'a', { signal: controller.signal });
    expect(await has('waiters')).toBe(true);
    await until(async () => (await channels()).length > channelsBefore.length);
    const timedOut = await startWaiting(app, 'b', { timeout: 20 });
    controller.abort();
    await Promise.all([aborted.ended, timedOut.ended]);

    await until(async () => (await channels()).length === channelsBefore.length);
    expect(await snapshot()).toEqual(before);
  });

  it('when its app closes', async () => {
    const app = await startApp(options());
    await app.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });
    await until(() => redis.client.exists('dq:topics'));
    const before = await snapshot();
    await startWaiting(app, 'a');
    await app.close();
    expect(await snapshot()).toEqual(before);
  });

  it('on a topic that does not exist', async () => {
    const { ended } = await startWaiting(await startApp(options()), 'a');
    expect([(await ended).code, await redis.keys()]).toEqual(['INVALID_ARGUMENT', []]);
  });
});

it("a dead process's mark goes when the message ends", async () => {
  const { begin, settled } = await startKeeping(options());
  const call = await begin('a');
  await redis.client.hset(keyOf('waiters'), 'a', 'gone:1');
  call.resolve();
  await settled();
  expect(await has('waiters')).toBe(false);
});

describe.each(PLACEMENTS)('stored progress, %s, goes when the attempt', (_, placement) => {
  it.each([
    ['succeeds', (_, call) => call.resolve()],
    ['fails', (_, call) => call.reject(new Error('boom'))],
    ['snoozes', (_, call) => call.resolve(call.message.snooze('1h'))],
    ['is cancelled', ({ queue }, call) => queue.cancel(TOPIC, 'a').then(call.resolve)],
    [
      'is superseded',
      ({ queue }, call) => queue.schedule(TOPIC, 1, { id: 'a', ...LATER }).then(call.resolve),
    ],
  ])('%s, with others or alone', async (_, end) => {
    const app = await startKeeping(options(), { history: false });
    const calls = [];
    for (const id of ['a', 'b', 'c', 'd']) calls.push(await app.begin(id, placement));
    await Promise.all(calls.map(({ message }) => message.progress(1)));
    const stored = async () => (await redis.client.hkeys(keyOf('progress'))).sort();

    await end(app, calls[0]);
    await until(
      async () => (await app.admin.counts(TOPIC)).running === 3 && (await stored()).length < 4,
    );
    expect(await stored()).toEqual(['b', 'c', 'd']);
    for (const { resolve } of calls) resolve();
    await app.settled();
    expect(await stored()).toEqual([]);
  });
});

it('ids that nobody waits for send no news and leave no mark, although another has a waiter', async () => {
  const app = await startKeeping(options());
  await app.queue.schedule(TOPIC, 1, { id: 'awaited', ...LATER });
  const { ended } = await startWaiting(app, 'awaited');
  const monitor = await redis.monitor();
  const spent = [];
  monitor.on('monitor', (_, [name, key]) => {
    const isNews = name === 'PUBLISH' && key.startsWith(keyOf('wake:0:'));
    if (isNews || (key === keyOf('waiters') && ['HSET', 'HDEL'].includes(name))) spent.push(name);
  });
  try {
    for (const id of ['a', 'b', 'c']) await app.end(id, 'done');
    await app.queue.cancel(TOPIC, 'awaited');
    await ended;
    await until(() => spent.includes('HDEL'));
  } finally {
    monitor.disconnect();
  }
  expect(spent).toEqual(['PUBLISH', 'HDEL']);
});

it('a burst of progress is coalesced', async () => {
  const { message } = await (await startKeeping(options())).begin('a');
  await redis.resetCounts();
  await Promise.all(Array.from({ length: 1000 }, (_, n) => message.progress(n)));
  expect((await redis.counts()).hset).toBeLessThan(20);
});
