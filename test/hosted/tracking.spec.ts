import { noticeQueueOf, readNotice } from '../../libs/delay-queue/src/store/notices.js';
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
import { LATER, TOPIC } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { DECLARED_KEYS_ONLY, fullAfter, SUBSCRIBERS_ELSEWHERE } from './support/rules.js';
import { useService } from './support/use-service.js';

const { redis, host } = useService();

const STORED_HISTORY = { history: { forMs: 3_600_000, max: 100_000 } };
const RETRY = { kind: 'retry', delayMs: 3_600_000, error: 'again' };
const FORMATS = [
  [1, {}],
  [2, { group: 'shop' }],
];

it.each(FORMATS)(
  'shards that want every key declared serve a tracked topic in format %i',
  async (_format, placement) => {
    const { options } = await host({ shards: 128, preamble: DECLARED_KEYS_ONLY });
    const { notices, provider } = mourner(TOPIC, boom);
    const failing = handler(TOPIC, (id) => id !== 'good' && boom(), {
      ...HISTORY,
      retry: false,
      keepDead: { max: 1 },
    });
    const { queue, admin } = await startApp({ ...options, handlerDefaults: { retry: [0] } }, [
      failing,
      provider,
    ]);
    const add = (id, more?) => queue.schedule(TOPIC, id, { id, ...placement, ...more });
    for (const id of ['good', 'bad', 'worse']) await add(id);
    await add('later', { delay: '1h', maxWait: '2h' });
    await queue.cancelAll(TOPIC, { idPrefix: 'l' });
    await until(() => notices.items.length === 4);
    await until(async () => !(await redis.client.exists(keyOf('notices:data'))));

    const endings = ['good', 'bad', 'later'].map((id) => admin.history(TOPIC, id));
    expect((await Promise.all(endings)).map(({ outcome }) => outcome)).toEqual([
      'completed',
      'dead',
      'cancelled',
    ]);
    expect(await admin.purge(TOPIC, { state: 'dead' })).toBe(1);
    expect(await partsOf(redis.client)).toEqual(['ended', 'history', 'meta', 'notices:meta']);
    expect(await redis.client.smembers('undeclared')).toEqual([]);
  },
);

it("a handler's boot leaves notices on for an `@OnDead` that listens on another shard", async () => {
  const { options } = await host({ preamble: SUBSCRIBERS_ELSEWHERE });
  await startApp(options, [mourner().provider]);
  const monitor = await redis.monitor();
  const commands = [];
  monitor.on('monitor', (_, words) => commands.push(words.join(' ')));

  await startApp(options, [handler(TOPIC, boom)]);
  await redis.client.echo('booted');
  await until(() => commands.includes('echo booted')).finally(() => monitor.disconnect());
  expect(commands.filter((one) => /^HDEL \S+ onDead$/.test(one))).toEqual([]);
});

describe.each(FORMATS)('a server that fills up at any write, in format %i,', (_format, how) => {
  /**
   * Runs `prepare`, then the step that it returns on a server with room for 0 writes, then for 1, and
   * so on until the step passes. `check` gets each aftermath, with a way to repeat the step.
   */
  async function atEachWrite(prepare, check) {
    const { service, options } = await host();
    const app = await startApp(options);
    for (let room = 0, isRefused = true; isRefused; room++) {
      await redis.client.flushall();
      await configure(app, STORED_HISTORY, true);
      const add = (id, more?) => app.queue.schedule(TOPIC, id, { id, ...how, ...more });
      const claim = (more?) => storeOf(app).claim(TOPIC, { max: 10, leaseMs: 60_000, ...more });
      const settle = (id, token, outcome) => storeOf(app).settle(TOPIC, id, token, outcome);
      const step = await prepare({ app, add, claim, settle });

      service.inScripts = fullAfter(room);
      isRefused = await step().then(
        () => false,
        ({ message }) => (expect(message).toContain('Out of memory'), true),
      );
      service.inScripts = undefined;
      await check({ app, room, step });
    }
  }

  const noticeIds = async () =>
    (await redis.client.zrange(keyOf('notices:due'), 0, -1)).map((id) => id.split(' ')[1]);
  const isDead = async (id) => (await redis.client.zscore(keyOf('dead'), id)) !== null;

  const DEATHS = {
    'a failure': async ({ add, claim, settle }) => {
      await add('a');
      const { token } = await claim();
      return () => settle('a', token, DEAD);
    },
    'a failed occurrence': async ({ add, claim, settle }) => {
      await add('a');
      const { token } = await claim();
      return () => settle('a', token, { kind: 'next', atMs: Date.now() + 60_000, error: 'no' });
    },
    'lost leases': async ({ add, claim }) => {
      await add('a');
      for (let losses = 0; losses < MAX_LOST_LEASES; losses++) await claim({ leaseMs: 0 });
      return () => claim({ max: 0 });
    },
  };

  it.each(Object.keys(DEATHS))('stores one notice of %s, and no death without it', async (kind) => {
    await atEachWrite(DEATHS[kind], async ({ room, step }) => {
      const hasDied = async () => (await isDead('a')) || isDead('a:failed');
      if (await hasDied()) expect([room, await noticeIds()]).toEqual([room, ['a']]);
      await step();
      expect([room, await hasDied(), await noticeIds()]).toEqual([room, true, ['a']]);
      expect(await redis.client.hlen(keyOf('notices:data'))).toBe(1);
    });
  });

  it('leaves no hollow notice if a death is sent again while its notice is being handled', async () => {
    await atEachWrite(DEATHS['a failure'], async ({ app, room, step }) => {
      const [store, notices] = [storeOf(app), noticeQueueOf(TOPIC)];
      const claim = () => store.claim(notices, { max: 10, leaseMs: 60_000 });
      const { messages, token } = await claim();
      await step();
      for (const { id } of messages) await store.settle(notices, id, token, DONE);

      const errors = [...messages, ...(await claim()).messages].map((one) => readNotice(one).error);
      expect([room, new Set(errors)]).toEqual([room, new Set([DEAD.error])]);
    });
  });

  it('announces a notice whose script is refused after the death', async () => {
    const subscriber = redis.client.duplicate();
    let heard = 0;
    subscriber.on('message', () => heard++);
    await subscriber.subscribe(keyOf('wake:0:notices'));
    const prepare = async ({ add, claim, settle }) => {
      await Promise.all([add('a'), add('b')]);
      const { token } = await claim();
      await subscriber.ping();
      heard = 0;
      return () => Promise.all([settle('a', token, DEAD), settle('b', token, RETRY)]);
    };
    await atEachWrite(prepare, async ({ room, step }) => {
      await step();
      await subscriber.ping();
      expect([room, await noticeIds(), heard > 0]).toEqual([room, ['a'], true]);
    }).finally(() => subscriber.disconnect());
  });

  const ENDINGS = {
    'an ack': async ({ claim, settle }) => {
      const { token } = await claim();
      return () => settle('a', token, DONE);
    },
    'an ack that rides on a claim': async ({ add, claim }) => {
      const { token } = await claim();
      await add('b');
      return () => claim({ acks: [{ id: 'a', token }] });
    },
    'an ack beside a retry': async ({ add, claim, settle }) => {
      await add('b');
      const { token } = await claim();
      return () => Promise.all([settle('a', token, DONE), settle('b', token, RETRY)]);
    },
    'a cancel': ({ app }) => {
      return () => app.queue.cancel(TOPIC, 'a');
    },
  };

  it.each(Object.keys(ENDINGS))('shows no earlier ending in place of %s', async (kind) => {
    const prepare = async (steps) => {
      await endAll(steps.app, ['a'], DEAD, how);
      await steps.add('a');
      return ENDINGS[kind](steps);
    };
    await atEachWrite(prepare, async ({ app, room, step }) => {
      await step();
      expect(await app.queue.get(TOPIC, 'a')).toBeUndefined();
      expect([room, (await app.admin.history(TOPIC, 'a'))?.outcome]).not.toEqual([room, 'dead']);
    });
  });
});

it('a server that is full still cancels on a tracked topic, and removes what has expired', async () => {
  const { service, options } = await host();
  const app = await startApp(options);
  await configure(app, { ...STORED_HISTORY, keepDead: { forMs: 3_600_000 } }, true);
  await endAll(app, ['expired'], DEAD);
  await redis.client.zadd(keyOf('dead'), 1, 'expired');
  await app.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });

  service.inScripts = fullAfter(0);
  expect(await app.queue.cancel(TOPIC, 'a')).toBe('cancelled');
  expect(await redis.client.exists(keyOf('dead'), keyOf('data'), keyOf('state'))).toBe(0);
});
