import * as today from 'nestjs-delay-queue';
import { HISTORY, keyOf, mourner, partsOf } from '../redis/tracked.js';
import { LATER, NOW, range, TOPIC } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { handlerProvider, RELEASED, useApps } from './support.js';

const { redis, start, startConsumer } = useApps();

/** Boots a handler of today's code with these options, and lets it go. */
const deploy = async (options) => (await startConsumer(today, options)).close();

async function end(app, id, error?) {
  await app.queue.schedule(TOPIC, id, { id, ...NOW });
  const call = await app.calls.next();
  if (error) call.reject(error);
  else call.resolve();
  await app.reaches(id, error ? 'dead' : undefined);
}

async function leaveLetters(release, count) {
  const old = await startConsumer(release, { retry: false });
  for (const n of range(count)) await end(old, `m${n}`, new Error('broken'));
  await old.close();
}

describe.each(RELEASED)('beside %s', (_name, release) => {
  it('a tracked topic works for the release, which leaves no notice and no ending', async () => {
    const { notices, provider } = mourner();
    await deploy(HISTORY);
    const app = await start(today, {}, [provider]);
    const old = await startConsumer(release, { retry: false });
    await end(old, 'done');
    await end(old, 'dead', new Error('broken'));
    await old.queue.schedule(TOPIC, 1, { id: 'cancelled', ...LATER });
    expect(await old.queue.cancel(TOPIC, 'cancelled')).toBe('cancelled');
    expect(await partsOf(redis.client)).toEqual(['data', 'dead', 'meta', 'notices:meta', 'state']);
    await old.queue.drain();

    // The release's boot has cleared nothing.
    expect(await old.admin.replay(TOPIC, 'dead')).toBe('replayed');
    await (await app.queue.take(TOPIC)).fail(new today.NonRetryableError('again'));
    await notices.next();
    expect(notices.items).toMatchObject([{ id: 'dead', error: expect.stringMatching(/again/) }]);
    expect(await app.admin.history(TOPIC, 'dead')).toMatchObject({ outcome: 'dead' });
    expect(await old.queue.get(TOPIC, 'dead')).toMatchObject({ state: 'dead', payload: 'dead' });
    expect(await old.admin.topics()).toEqual([TOPIC]);
  });

  it("the release's letters expire, and today's consumer removes them", async () => {
    const keepDead = { for: '1h', max: 3 };
    await deploy({ keepDead });
    await leaveLetters(release, 4);
    await redis.client.zadd(keyOf('dead'), 1, 'm0', 2, 'm1');

    const { admin } = await start(today);
    expect(await admin.list(TOPIC, { state: 'dead' })).toMatchObject([{ id: 'm2' }, { id: 'm3' }]);
    await startConsumer(today, { keepDead });
    expect((await redis.client.hkeys(keyOf('data'))).sort()).toEqual(['m2', 'm3']);
  });

  it.each([
    ['purged', ({ admin }) => admin.purge(TOPIC, { state: 'dead' })],
    ['replayed', ({ admin }) => admin.replayAll(TOPIC)],
    ['cancelled', ({ queue }) => Promise.all(['m3', 'm4'].map((id) => queue.cancel(TOPIC, id)))],
  ])(
    "the release's letters beyond `max` stay expired once the newest are %s",
    async (_, remove) => {
      await deploy({ keepDead: { max: 2 } });
      await leaveLetters(release, 5);
      const app = await start(today);
      const ids = async () => (await app.admin.list(TOPIC, { state: 'dead' })).map(({ id }) => id);
      expect(await ids()).toEqual(['m3', 'm4']);
      await remove(app);
      expect(await ids()).toEqual([]);
    },
  );

  it('a topic that uses none of this is sent the same keys, and runs no command for it', async () => {
    async function trace(library) {
      const { queue, admin, close } = await start(library);
      const store = queue.context.backend.queue;
      const steps = {
        schedule: () => queue.schedule(TOPIC, 1, { id: 'a', ...NOW }),
        get: () => queue.get(TOPIC, 'a'),
        counts: () => admin.counts(TOPIC),
        claim: async () => (token = (await store.claim(TOPIC, { max: 1, leaseMs: 60_000 })).token),
        die: () => store.settle(TOPIC, 'a', token, { kind: 'dead', error: 'no' }),
        replay: () => admin.replay(TOPIC, 'a'),
        claimAgain: () => steps.claim(),
        ack: () => store.settle(TOPIC, 'a', token, { kind: 'done' }),
        scheduleAgain: () => steps.schedule(),
        cancel: () => queue.cancel(TOPIC, 'a'),
      };
      let token;
      // The first round makes the topic, and loads the scripts.
      for (const step of Object.values(steps)) await step();

      const seen = [];
      const monitor = await redis.monitor();
      monitor.on('monitor', (_, [name, ...args]) => {
        seen.push(name === 'evalsha' ? args.slice(2, 2 + Number(args[1])).join() : name);
      });
      for (const step of Object.values(steps)) await step();
      await redis.client.echo('end');
      await until(() => seen.includes('echo')).finally(() => monitor.disconnect());
      await close();
      await redis.client.flushall();
      const count = (name) => seen.filter((one) => one === name).length;
      return Object.fromEntries(seen.map((name) => [name, count(name)]));
    }
    const before = await trace(release);
    // Every topic has these few more, whatever it uses.
    const added = { HDEL: before.HDEL + 3, ZSCORE: before.ZSCORE + 1 };
    // A lone `schedule` reads its state entry with the other command.
    const swapped = { HGET: before.HGET + 2, HMGET: before.HMGET - 2 };
    expect(await trace(today)).toEqual({ ...before, ...added, ...swapped });
  });

  it('the boot of a handler that uses none of this names none of its keys', async () => {
    await (await start(release)).queue.schedule(TOPIC, 1, NOW);
    const monitor = await redis.monitor();
    const keys = new Set();
    monitor.on('monitor', (_, words) => words.forEach((word) => keys.add(word)));
    await start(today, {}, [handlerProvider(today, () => {})]);
    await until(() => keys.has('ZREM')).finally(() => monitor.disconnect());
    expect([...keys].filter((word) => /^dq:.*(history|ended$|notices)/.test(word))).toEqual([]);
    expect((await redis.client.hkeys(keyOf('meta'))).sort()).toEqual(['format', 'stamp']);
  });
});
