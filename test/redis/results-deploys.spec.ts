// Rolling deploys that change `history`, while messages run and others wait for them.
import {
  invalid,
  KEEP_ALL,
  startKeeping,
  startWaiting,
} from '../conformance/features/results/support.js';
import { startApp } from '../support/app.js';
import { LATER, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { ageDeclarations, HISTORY, keyOf } from './tracked.js';

const redis = useRedis();
const NONE = { history: undefined };
const start = (settings) => startKeeping(redis.options({ recheck: 50 }), settings);
const startProducer = () => startApp(redis.options());

/** Closes the old replica, and resolves once what only it declared has lapsed. */
async function retire(old) {
  const stored = () => redis.client.hget(keyOf('meta'), 'settings');
  const before = await stored();
  await old.close();
  await until(async () => (await ageDeclarations(redis.client), (await stored()) !== before));
}

describe('a deploy that adds `history`', () => {
  it("ends a wait that began before it, even by the old replica's call", async () => {
    const old = await start(NONE);
    const call = await old.begin('a');
    const { ended } = await startWaiting(await startProducer(), 'a');
    await start(KEEP_ALL);
    call.resolve('done');
    expect(await ended).toMatchObject({
      outcome: 'completed',
      startedAt: expect.any(Date),
      payload: 'given',
    });
  });

  it("serves the old replica's waits too", async () => {
    const [old, added] = [await start(NONE), await start(KEEP_ALL)];
    old.queue.setConcurrency(TOPIC, 0);
    const call = await added.begin('a');
    const { ended } = await startWaiting(old, 'a');
    call.resolve('done');
    expect(await ended).toMatchObject({ result: 'done' });
  });
});

describe('a deploy that drops `history`', () => {
  it('keeps what was recorded readable, and rejects a wait when its message ends', async () => {
    const old = await start(KEEP_ALL);
    const entry = await old.end('a', 'first');
    old.queue.setConcurrency(TOPIC, 0);
    const [dropped, producer] = [await start(NONE), await startProducer()];
    const call = await dropped.begin('a');
    const { ended } = await startWaiting(producer, 'a');
    await retire(old);
    expect(await producer.admin.endings(TOPIC)).toEqual([{ id: 'a', ...entry }]);
    call.resolve('second');
    expect(await ended).toMatchObject(invalid('`history`'));
  });

  it('and one that adds it again give no ending from before the gap', async () => {
    const old = await start(KEEP_ALL);
    await old.end('a', 'first');
    const dropped = await start(NONE);
    await retire(old);
    await dropped.end('a', 'unrecorded');
    await dropped.close();

    const { queue, end } = await start(KEEP_ALL);
    expect(await queue.wait(TOPIC, 'a')).toBeUndefined();
    await end('a', 'third');
    expect(await queue.wait(TOPIC, 'a')).toMatchObject({ result: 'third' });
  });
});

it.each([
  ['result', 'done'],
  ['payload', 'given'],
])('deploys that add and drop `%s` change only later entries', async (field, value) => {
  const shown = async ({ queue }, ids) =>
    (await Promise.all(ids.map((id) => queue.wait(TOPIC, id)))).map((entry) => entry[field]);
  let app;
  for (const [id, kept] of [
    ['before', false],
    ['with', true],
    ['after', false],
  ]) {
    const old = app;
    app = await start({ history: { ...HISTORY.history, [field]: kept } });
    await old?.close();
    await app.end(id, 'done');
  }
  expect(await shown(app, ['before', 'with', 'after'])).toEqual([undefined, value, undefined]);
});

it("a producer's cancel keeps the payload once a deploy has added that", async () => {
  const { queue } = await startProducer();
  await (await start(HISTORY)).close();
  await queue.schedule(TOPIC, 'given', { id: 'a', ...LATER });
  await start(KEEP_ALL);
  await queue.cancel(TOPIC, 'a');
  expect(await queue.wait(TOPIC, 'a')).toMatchObject({ outcome: 'cancelled', payload: 'given' });
});
