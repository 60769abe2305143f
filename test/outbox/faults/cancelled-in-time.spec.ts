// Timers that are withdrawn before they are due, while the relay cannot tell Redis.
import { jest } from '@jest/globals';
import { startRig, TIMEOUT_MS } from '../../faults/support/rig.js';
import { handler, startApp } from '../../support/app.js';
import { sleep, until } from '../../support/waiting.js';
import { forEachDialect } from '../support/databases.js';
import {
  DURABLE,
  ending,
  HOUR_MS,
  idsOf,
  LATER,
  REDIS_OUTAGES,
  useScenes,
} from './support/scene.js';

const WAYS = {
  cancel: (outbox, tx, id) => outbox.cancel(tx, 'jobs', id),
  reschedule: (outbox, tx, id) => outbox.reschedule(tx, 'jobs', id, LATER),
};
const EACH = 1000;
/** More than the relay reads at once. */
const BETWEEN = idsOf('between', 1500).map((id) => ({ id, ...LATER }));
const PENDING = BETWEEN.length + EACH;

/** 3,000 timers, half of them with `at`, and behind them one that nothing withdraws. */
function timersDueIn(delay, nowMs = Date.now()) {
  const at = nowMs + delay;
  const ids = [...Object.keys(WAYS), 'group'].flatMap((way) => idsOf(way, EACH));
  const timers = ids.map((id, n) => ({
    ...{ id, group: id.startsWith('group') ? 'g' : null },
    ...(n % 2 ? { at } : { delay }),
  }));
  return [...timers, { id: 'spared', delay: delay + 100 }];
}

afterEach(() => jest.restoreAllMocks());

forEachDialect((dialect) => {
  const { database } = useScenes(dialect);

  function recording() {
    const handled = [];
    const jobs = handler('jobs', (_, { id }) => void handled.push(id), { concurrency: 100 });
    return { handled, providers: [jobs] };
  }

  async function withdrawAll({ outbox }) {
    await database.commit((tx) => outbox.scheduleMany(tx, 'jobs', BETWEEN));
    await database.commit(async (tx) => {
      for (const [way, write] of Object.entries(WAYS)) {
        for (const id of idsOf(way, EACH)) await write(outbox, tx, id);
      }
      await outbox.cancelAll(tx, 'jobs', { group: 'g' });
    });
  }

  async function expectOnlySparedToRun({ outbox, admin }, handled) {
    await until(() => handled.length > 0, 60_000);
    await outbox.flush();
    await until(() => handled.includes('spared'));
    expect({ count: handled.length, first: handled[0] }).toEqual({ count: 1, first: 'spared' });
    expect(await admin.counts('jobs')).toMatchObject({ pending: PENDING, due: 0 });
  }

  it.each([
    ['down', 'right', 0],
    ['frozen', 'right', 0],
    ['down', 'an hour slow', -HOUR_MS],
  ])(
    "none in the table starts in any process after Redis was %s, with the app's clock %s",
    async (how, _, offsetMs) => {
      const { redis, direct } = await startRig();
      const { now } = Date;
      jest.spyOn(Date, 'now').mockImplementation(() => now() + offsetMs);
      const { handled, providers } = recording();
      await startApp(direct, providers);
      const app = await database.startApp(direct);
      await REDIS_OUTAGES[how].begin(redis);
      const end = ending(() => REDIS_OUTAGES[how].end(redis));

      const timers = timersDueIn(TIMEOUT_MS, now());
      await database.commit((tx) => app.outbox.scheduleMany(tx, 'jobs', timers));
      await withdrawAll(app);
      // By then they are due, and a script that was sent before they were withdrawn is too late.
      await sleep(TIMEOUT_MS + 300);
      await end();

      await expectOnlySparedToRun(app, handled);
    },
  );

  it.each([
    ['down', 'relays', TIMEOUT_MS],
    ['down', 'does not relay', TIMEOUT_MS],
    ['frozen', 'relays', TIMEOUT_MS],
    ['frozen', 'relays, and whose claim outlasts the outage', 60_000],
  ])(
    'none in Redis starts after it was %s, in a process that %s',
    async (how, role, commandTimeout) => {
      const { redis, direct } = await startRig(DURABLE);
      const options = { ...direct, commandTimeout };
      const { handled, providers } = recording();
      const relay = role !== 'does not relay';
      if (!relay) await database.startApp(options);
      const app = await database.startApp(options, providers, { outbox: { relay } });
      const dueMs = Date.now() + 2500;
      await app.queue.scheduleMany('jobs', timersDueIn(2500));
      await REDIS_OUTAGES[how].begin(redis);
      const end = ending(() => REDIS_OUTAGES[how].end(redis));

      await withdrawAll(app);
      await sleep(Math.max(0, dueMs - Date.now()) + TIMEOUT_MS + 500);
      await end();

      await expectOnlySparedToRun(app, handled);
    },
  );

  it.each([
    ['down', 'a claim waits for the connection', 1000],
    ['frozen', 'a claim waits for its reply', 1000],
    ['frozen', 'they have only just fallen due', 60],
  ])('none of a few starts after Redis was %s, when %s', async (how, _, afterDueMs) => {
    const { redis, direct } = await startRig(DURABLE);
    const { handled, providers } = recording();
    const app = await database.startApp({ ...direct, commandTimeout: '60s' }, providers);
    const at = Date.now() + 2500;
    const ids = ['reschedule', 'cancel'];
    await app.queue.scheduleMany(
      'jobs',
      [...ids, 'spared'].map((id) => ({ id, at })),
    );
    await REDIS_OUTAGES[how].begin(redis);
    const end = ending(() => REDIS_OUTAGES[how].end(redis));

    await database.commit(async (tx) => {
      for (const id of ids) await WAYS[id](app.outbox, tx, id);
    });
    await sleep(Math.max(500, at + afterDueMs - Date.now()));
    await end();

    await until(() => handled.includes('spared'));
    await until(async () => (await app.admin.counts('jobs')).running === 0);
    expect(handled).toEqual(['spared']);
    expect(await app.admin.counts('jobs')).toMatchObject({ pending: 1, due: 0 });
  });

  it('none in Redis starts in a process that boots while the rows wait', async () => {
    const { direct } = await startRig();
    const writer = await database.startApp(direct, [], { outbox: { relay: false } });
    await writer.queue.scheduleMany('jobs', timersDueIn(0));
    await withdrawAll(writer);
    const { handled, providers } = recording();

    const app = await database.startApp(direct, providers);

    await expectOnlySparedToRun(app, handled);
  });

  it('messages start after the head start, although nothing relays', async () => {
    const { direct } = await startRig();
    const outbox = { relay: false };
    const writer = await database.startApp(direct, [], { outbox });
    await writer.queue.schedule('jobs', null, { id: 'due' });
    await database.commit((tx) => writer.outbox.cancel(tx, 'jobs', 'other'));
    const { handled, providers } = recording();

    await database.startApp(direct, providers, { outbox });

    await until(() => handled.length > 0, 10_000);
    expect([handled, (await writer.outbox.backlog()).rows]).toEqual([['due'], 1]);
  });
});
