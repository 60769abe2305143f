import { isDeepStrictEqual } from 'node:util';
import { NonRetryableError } from 'nestjs-delay-queue';
import { listen } from '../conformance/features/support.js';
import { handler, startApp } from '../support/app.js';
import { LATER, range, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { ageDeclarations, HISTORY, keyOf, mourner, partsOf } from './tracked.js';

const redis = useRedis();
// Some tests restart the server under this client.
beforeAll(() => void redis.client.on('error', () => {}));

const ALL = { ...HISTORY, keepDead: { max: 2 }, onDead: true };
const ALL_STORED = { history: { forMs: 3_600_000, max: 100_000 }, keepDead: { max: 2 } };

// With no `recheck`, news that does not arrive fails the test.
const options = (more?) => redis.options({ recheck: false, ...more });
const startProducer = () => startApp(options());
const fatal = () => new NonRetryableError('broken');
const handle = (payload) => (payload === 'bad' ? Promise.reject(fatal()) : undefined);

/** A replica with a handler, which fails the payload 'bad' for good. */
async function start({ onDead = false, ...handlerOptions } = {}, more?) {
  const { notices, provider } = mourner();
  const providers = [handler(TOPIC, handle, handlerOptions), ...(onDead ? [provider] : [])];
  return { ...(await startApp(options(more), providers)), notices };
}

/** An app with an `@OnDead` and no handler. */
async function startMourner(more?) {
  const { notices, provider } = mourner();
  return { ...(await startApp(options(more), [provider])), notices };
}

const deploy = async (settings?) => (await start(settings)).close();

/** Has the app's handler kill an id. */
async function kill({ queue }, id, more?) {
  const deaths = listen(queue, 'dead');
  await queue.schedule(TOPIC, 'bad', { id, ...more });
  await deaths.next();
}

async function killByTake({ queue }, id) {
  await queue.schedule(TOPIC, id, { id });
  await (await queue.take(TOPIC)).fail(fatal());
}

const meta = (field) => redis.client.hget(keyOf('meta'), field);
async function stored() {
  const { settings = '{}', onDead, tracked } = await redis.client.hgetall(keyOf('meta'));
  return { ...JSON.parse(settings), ...(onDead && { onDead: true }), isTracked: !!tracked };
}
const ON = { ...ALL_STORED, onDead: true, isTracked: true };
const OFF = { isTracked: false };
const DAY_MS = 86_400_000;
const settlesOn = (wanted) => until(async () => isDeepStrictEqual(await stored(), wanted));

async function expectAllInForce(app) {
  for (const id of ['x', 'y', 'z']) {
    await kill(app, id);
    expect(await app.notices.next()).toMatchObject({ id });
  }
  expect(await app.admin.history(TOPIC, 'x')).toMatchObject({ outcome: 'dead' });
  expect(await redis.client.zrange(keyOf('dead'), 0, -1)).toEqual(['y', 'z']);
}

describe("a handler's settings bind other processes", () => {
  it('such as a producer that used the topic before it had any', async () => {
    const { queue, admin } = await startProducer();
    const items = ['before', 'one', 'all'].map((id) => ({ id, payload: 1, ...LATER }));
    await queue.scheduleMany(TOPIC, items);
    await queue.cancel(TOPIC, 'before');
    await deploy(HISTORY);

    await queue.cancel(TOPIC, 'one');
    await (await startProducer()).queue.cancelAll(TOPIC, { idPrefix: 'a' });
    const endings = await Promise.all(items.map(({ id }) => admin.history(TOPIC, id)));
    expect(endings.map((one) => one?.outcome)).toEqual([undefined, 'cancelled', 'cancelled']);
  });

  it('such as one that calls `take`, and the topic stays in format 1', async () => {
    await deploy(ALL);
    const taker = await startProducer();
    await taker.queue.schedule(TOPIC, 1, { id: 'done' });
    await (await taker.queue.take(TOPIC)).ack();
    for (const id of ['a', 'b', 'c']) await killByTake(taker, id);

    expect(await taker.admin.history(TOPIC, 'done')).toMatchObject({ outcome: 'completed' });
    expect(await redis.client.zrange(keyOf('dead'), 0, -1)).toEqual(['b', 'c']);
    const { notices } = await startMourner();
    await until(() => notices.items.length === 3);
    expect(notices.items.map(({ payload }) => payload)).toEqual(['a', 'b', 'c']);
    expect(await meta('format')).toBe('1');
  });

  it.each([
    ['none', {}],
    ['others', { history: { for: 1 }, keepDead: false }],
  ])('such as an admin with `consume: false`, whose own code has %s', async (_, own) => {
    const app = await start({ ...ALL, keepDead: { for: '1h' } });
    for (const id of ['old', 'new']) await kill(app, id);
    await app.close();
    await redis.client.zadd(keyOf('dead'), 1, 'old');

    const { admin } = await start(own, { consume: false });
    expect(await admin.list(TOPIC, { state: 'dead' })).toMatchObject([{ id: 'new' }]);
    expect(await admin.replay(TOPIC, 'old')).toBe('missing');
    expect(await admin.history(TOPIC, 'old')).toMatchObject({ outcome: 'dead' });
    expect(await meta('onDead')).toBe('1');
  });

  it.each([
    ['in format 1', {}],
    ['and in format 2 as well', { group: 'shop' }],
  ])('whose calls on an id keep their order once it is tracked, %s', async (_, how) => {
    const { queue, admin } = await startProducer();
    await deploy(HISTORY);
    await (await startProducer()).queue.schedule(TOPIC, 1, { ...how, ...LATER });
    const inTurn = (id) =>
      Promise.all([
        queue.cancel(TOPIC, id),
        queue.schedule(TOPIC, 'first', { id, ...LATER }),
        queue.cancel(TOPIC, id),
        admin.history(TOPIC, id),
        queue.schedule(TOPIC, 'second', { id, ...LATER }),
        queue.get(TOPIC, id),
      ]);
    const created = { status: 'created' };
    const ended = { outcome: 'cancelled' };
    const inOrder = ['missing', created, 'cancelled', ended, created, { payload: 'second' }];
    expect(await Promise.all(range(200).map(inTurn))).toMatchObject(range(200).map(() => inOrder));
  });
});

describe('a setting that is left out lapses', () => {
  async function redeploy(change, goneForMs?) {
    const old = await start(ALL);
    await kill(old, 'a');
    await old.notices.next();
    await old.close();
    const app = await start({ ...ALL, ...change }, { recheck: 50 });
    await ageDeclarations(redis.client, goneForMs);
    return app;
  }

  it('`keepDead`', async () => {
    const app = await redeploy({ keepDead: undefined });
    await settlesOn({ history: ALL_STORED.history, onDead: true, isTracked: true });
    for (const id of ['b', 'c']) await kill(app, id);
    expect(await app.admin.counts(TOPIC)).toMatchObject({ dead: 3 });
  });

  it('`history`, and what was recorded stays until its own `for` has passed', async () => {
    const app = await redeploy({ history: undefined });
    await settlesOn({ keepDead: ALL_STORED.keepDead, onDead: true, isTracked: true });
    await kill(app, 'b');
    expect(await app.admin.history(TOPIC, 'a')).toMatchObject({ outcome: 'dead' });
    expect(await app.admin.history(TOPIC, 'b')).toBeUndefined();

    await redis.client.zincrby(keyOf('ended'), -3_600_000_000, 'a');
    expect(await app.admin.history(TOPIC, 'a')).toBeUndefined();
    await until(async () => !(await redis.client.exists(keyOf('history'), keyOf('ended'))));
  });

  it('`@OnDead`, after a day', async () => {
    const app = await redeploy({ onDead: false, keepDead: undefined }, DAY_MS - 60_000);
    await settlesOn({ history: ALL_STORED.history, onDead: true, isTracked: true });
    await kill(app, 'b');
    await ageDeclarations(redis.client, DAY_MS);
    await settlesOn({ history: ALL_STORED.history, isTracked: true });
    await kill(app, 'c');
    expect(await redis.client.hkeys(keyOf('notices:data'))).toEqual([expect.stringMatching(/ b$/)]);
  });

  it('and with the last, the topic is no longer tracked', async () => {
    await redeploy({ history: undefined, keepDead: undefined, onDead: false }, DAY_MS);
    await settlesOn({ isTracked: true });
    await redis.client.zadd(keyOf('ended'), 1, 'a');
    await settlesOn(OFF);
    expect(await partsOf(redis.client)).toEqual(['data', 'dead', 'meta', 'notices:meta', 'state']);
  });
});

describe("the settings settle on the running code's", () => {
  it('in a deploy that brings them in, and bind the old replica too', async () => {
    const old = await start();
    const app = await start(ALL);
    await app.queue.drain();
    await ageDeclarations(redis.client, DAY_MS);
    await kill(old, 'a');
    expect(await old.admin.history(TOPIC, 'a')).toMatchObject({ outcome: 'dead' });
    expect(await (await start(ALL)).notices.next()).toMatchObject({ id: 'a' });
    expect(await stored()).toEqual(ON);
  });

  it('in a deploy that leaves them out, once the old replica has gone', async () => {
    const old = await start(ALL);
    await start({}, { recheck: 50 });
    await ageDeclarations(redis.client, DAY_MS);
    expect(await stored()).toEqual(ON);
    await old.close();
    await ageDeclarations(redis.client, DAY_MS);
    await settlesOn(OFF);
  });

  it('option by option', async () => {
    await start({ ...HISTORY, keepDead: { max: 9 } });
    await start({ keepDead: { max: 2 }, onDead: true });
    expect(await stored()).toEqual(ON);
  });

  it('after Redis has restarted empty, before any message arrives', async () => {
    const app = await start(ALL);
    await redis.restartEmpty(app);
    await settlesOn(ON);
    await expectAllInForce(app);
  });

  it('after Redis was emptied with no connection broken, before any message ends', async () => {
    const app = await start(ALL);
    await redis.client.flushall();
    await expectAllInForce(app);
    expect(await meta('format')).toBe('1');
  });

  it('when the topic moves to format 2, with its history and its letters', async () => {
    const app = await start(ALL);
    await kill(app, 'before');
    await app.notices.next();
    await kill(app, 'grouped', { group: 'shop' });
    expect(await app.notices.next()).toMatchObject({ id: 'grouped', group: 'shop' });
    expect([await meta('format'), await stored()]).toEqual(['2', ON]);

    await expectAllInForce(app);
    expect(await app.admin.history(TOPIC, 'before')).toMatchObject({ outcome: 'dead' });
    await app.admin.purge(TOPIC, { state: 'dead' });
    await app.queue.drain();
    expect(await partsOf(redis.client)).toEqual(['ended', 'history', 'meta', 'notices:meta']);
  });
});

describe('an `@OnDead` in another app than the handler', () => {
  it("gets every notice across the handler's restarts", async () => {
    const { notices } = await startMourner();
    for (const id of ['a', 'b', 'c']) {
      const app = await start();
      await kill(app, id);
      expect(await notices.next()).toMatchObject({ id });
      await app.close();
    }
  });

  it('gets a notice of a death that came hours after it had stopped', async () => {
    await (await startMourner()).close();
    await ageDeclarations(redis.client, DAY_MS / 2);
    await kill(await start(), 'a');
    expect(await (await startMourner()).notices.next()).toMatchObject({ id: 'a' });
  });

  it("turns notices on again after a restart of an empty Redis, and leaves the handler's settings", async () => {
    const app = await start({ ...ALL, onDead: false });
    const other = await startMourner();
    await redis.restartEmpty(other);
    await until(async () => (await meta('onDead')) && meta('settings'));
    await expectAllInForce({ ...app, notices: other.notices });
  });

  it('turns notices on again at its `recheck`, after Redis was emptied', async () => {
    const app = await start();
    const { notices } = await startMourner({ recheck: 50 });
    await redis.client.flushall();
    await until(() => meta('onDead'));
    await kill(app, 'a');
    expect(await notices.next()).toMatchObject({ id: 'a' });
  });
});
