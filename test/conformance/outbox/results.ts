import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { tablesOf } from '../../outbox/support/databases.js';
import { handler } from '../../support/app.js';
import { LATER, range, rejection, TOPIC } from '../../support/scripted.js';
import { START } from '../../support/virtual-app.js';
import { until } from '../../support/waiting.js';
import { KEEP_ALL } from '../features/results/support.js';
import { boom } from '../features/support.js';

const echo = () =>
  handler(TOPIC, (payload) => (payload === 'die' ? boom() : payload), {
    retry: ['1h'],
    ...KEEP_ALL,
  });

/** `wait`, and a message's own `retry`, for what is written through the outbox. */
export function resultsSuite(database, options) {
  const start = (outbox?) =>
    database.startApp(options(), [echo()], { outbox: { recheck: '1h', ...outbox } });

  describe('`wait`', () => {
    it("right after a commit gives that message's ending, and never an earlier one", async () => {
      const { queue, outbox } = await start();
      const id = "it's \\ 订单\0";
      for (const n of range(5)) {
        await database.commit((tx) => outbox.schedule(tx, TOPIC, n, { id }));
        expect(await queue.wait(TOPIC, id)).toMatchObject({ result: n });
      }
      await database.commit(async (tx) => {
        await outbox.schedule(tx, TOPIC, 'never', { id, ...LATER });
        await outbox.cancel(tx, TOPIC, id);
      });
      expect(await queue.wait(TOPIC, id)).toMatchObject({ outcome: 'cancelled', payload: 'never' });
    });

    it("is held up only by its own id's committed rows, and says why at its timeout", async () => {
      const { queue, outbox } = await start({ relay: false });
      await database.commit(async (tx) => {
        await outbox.schedule(tx, 'other', 1, { id: 'a' });
        await outbox.schedule(tx, TOPIC, 1, { id: 'stuck' });
      });
      await queue.schedule(TOPIC, 'direct', { id: 'a' });
      await database.rollBack(async (tx) => {
        await outbox.schedule(tx, TOPIC, 'uncommitted', { id: 'a' });
        expect(await queue.wait(TOPIC, 'a')).toMatchObject({ result: 'direct' });
      });
      expect(await rejection(queue.wait(TOPIC, 'stuck', { timeout: 100 }))).toMatchObject({
        code: 'WAIT_TIMED_OUT',
        message: expect.stringMatching(/relay|database|PostgreSQL|MySQL/),
      });
    });

    it('for a row that is not relayed ends with the shutdown', async () => {
      const { queue, outbox, close } = await start({ relay: false });
      await database.commit((tx) => outbox.schedule(tx, TOPIC, 1, { id: 'a' }));
      const failure = rejection(queue.wait(TOPIC, 'a'));
      await close();
      expect(await failure).toMatchObject({ name: 'QueueClosedError' });
    });
  });

  it("a message's own `retry` passes through `schedule` and `scheduleMany`", async () => {
    const { queue, outbox } = await start();
    const retries = [false, [1, 1], { attempts: 2, delay: 1 }];
    await database.commit(async (tx) => {
      for (const [id, retry] of retries.entries())
        await outbox.schedule(tx, TOPIC, 'die', { id, retry });
      await outbox.scheduleMany(
        tx,
        TOPIC,
        retries.map((retry, at) => ({ id: 3 + at, payload: 'die', retry })),
      );
    });
    const entries = await Promise.all(range(6).map((id) => queue.wait(TOPIC, id)));
    expect(entries).toMatchObject(
      [1, 3, 2, 1, 3, 2].map((attempt) => ({ outcome: 'dead', attempt })),
    );
  });
}

export function resultsUnderTestSuite(database) {
  it('under the test clock, `wait` follows a commit, and its timeout is virtual', async () => {
    const { app, queue, outbox } = await database.startApp({ redis: 'redis://unused' }, [echo()], {
      outbox: { recheck: '1h' },
      override: (builder) => withTestQueue(builder, { now: START, patience: '20s' }),
    });
    for (const n of range(2)) {
      await database.commit((tx) => outbox.schedule(tx, TOPIC, n, { id: 'a', delay: '30m' }));
      const waits = ['29m', '31m'].map((timeout) =>
        queue.wait(TOPIC, 'a', { timeout }).catch((error) => error),
      );
      await app.get(DelayQueueTester).advance('1h');
      expect(await Promise.all(waits)).toMatchObject([{ code: 'WAIT_TIMED_OUT' }, { result: n }]);
    }
  });
}

/** Only Redis refuses rows: a topic in a newer format is one that it must not touch. */
export function refusedRowSuite(database, redis) {
  it("`wait` is not held up by another topic's row that Redis has refused", async () => {
    const { queue, outbox } = await database.startApp(redis.options(), [echo()]);
    await redis.client.hset('dq:{newer}:meta', 'format', 99);
    await database.commit(async (tx) => {
      await outbox.schedule(tx, 'newer', 1, { id: 'a' });
      await outbox.schedule(tx, TOPIC, 'done', { id: 'a' });
    });
    expect(await queue.wait(TOPIC, 'a')).toMatchObject({ result: 'done' });
    await until(async () => (await tablesOf(database).refusedIds()).includes('a'));
  });
}
