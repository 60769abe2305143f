import { NonRetryableError } from 'nestjs-delay-queue';
import { abortCode, range } from '../../../support/scripted.js';
import { groupsOf, NOTHING, scannedIds, startSteps } from './support.js';

/** More than one step of a bulk call on Redis. */
const MANY = 1500;
/** A producer that adds this many at a time outruns those steps. */
const ROUND = 2000;
const MOST_ROUNDS = 50;
const LATER = { delay: '1h' };
const NEVER = new NonRetryableError('never');
const WAYS = [
  ['a', { group: 'a' }],
  ['a', { idPrefix: 'a' }],
  ['_', { group: null }],
  ['_', { idPrefix: '_' }],
];
const idsFrom = (start, count) =>
  range(count)
    .map((n) => start + n)
    .join(' ');

export function cancelAllSuite(options) {
  const start = (more?) => startSteps(options, more);

  describe.each(WAYS)('`cancelAll` of the ids %s… by %j', (letter, filter) => {
    const group = letter === '_' ? null : letter;

    it('cancels each state, series and their dead letters included', async () => {
      const { queue, admin, add, started, end } = await start();
      const [dead, retry, running, series, due, later] = range(6).map((n) => letter + n);
      await queue.repeat('t', null, { id: series, every: '1h', group });
      await queue.reschedule('t', series, { delay: 0 });
      await add(`${dead} ${retry} ${running}`);
      await started();
      await Promise.all([end(dead, NEVER), end(series, NEVER), end(retry, new Error('again'))]);
      await Promise.all([add(due), add(later, LATER)]);

      expect(await queue.cancelAll('t', filter)).toEqual({ cancelled: 6, running: 1 });
      expect(await admin.counts('t')).toMatchObject({ ...NOTHING, running: 1 });
      await end(running, new Error('not retried'));
      expect(await admin.counts('t')).toMatchObject(NOTHING);
      expect([await scannedIds(admin), await groupsOf(admin)]).toEqual([[], []]);
      expect(await queue.cancelAll('t', filter)).toEqual({ cancelled: 0, running: 0 });
    });

    it('ends while a producer keeps scheduling, and leaves none of the earlier', async () => {
      const { queue, admin, add } = await start();
      await add(idsFrom(`${letter}-old`, MANY), LATER);
      let [isCancelling, rounds] = [true, 0];
      async function produce() {
        while (isCancelling && ++rounds < MOST_ROUNDS)
          await add(idsFrom(`${letter}${rounds}-`, ROUND), LATER);
      }
      const producing = produce();
      const { cancelled } = await queue.cancelAll('t', filter);
      const roundsAtEnd = rounds;
      isCancelling = false;
      await producing;

      expect(roundsAtEnd).toBeLessThan(MOST_ROUNDS);
      expect(await scannedIds(admin, { idPrefix: `${letter}-old` })).toEqual([]);
      expect(cancelled + (await admin.counts('t')).pending).toBe(MANY + rounds * ROUND);
    });
  });

  describe('`cancelAll`', () => {
    it('leaves what does not match, in each state and on other topics', async () => {
      const { queue, admin, add, started, end } = await start();
      await add('b1 b2 _1 _2');
      await started();
      await Promise.all([end('b1', NEVER), end('_1', NEVER)]);
      await add('a1 a2 b3 _3');
      await add('a3 a4', { group: 'b' });
      await queue.schedule('other', null, { id: 'a1', group: 'a', ...LATER });
      for (const [filter, result, left] of [
        [{ group: 'a' }, [2, 0], '_1 _2 _3 a3 a4 b1 b2 b3'],
        [{ idPrefix: 'a3' }, [1, 0], '_1 _2 _3 a4 b1 b2 b3'],
        [{ group: 'b', idPrefix: 'a' }, [1, 0], '_1 _2 _3 b1 b2 b3'],
        [{ group: null }, [2, 1], 'b1 b2 b3'],
      ]) {
        const { cancelled, running } = await queue.cancelAll('t', filter);
        expect([cancelled, running]).toEqual(result);
        expect((await scannedIds(admin)).join(' ')).toBe(left);
      }
      expect(await started()).toBe('b3');
      expect(await queue.get('other', 'a1')).toMatchObject({ group: 'a' });
    });

    it("aborts the signals of running attempts, and no other group's", async () => {
      const { queue, add, next } = await start({ consumer: 'a handler' });
      await add('a1 b1');
      const [a1, b1] = [await next(), await next()];
      expect(await queue.cancelAll('t', { group: 'a' })).toEqual({ cancelled: 0, running: 1 });
      expect([await abortCode(a1.signal), b1.signal.aborted]).toEqual(['CANCELLED', false]);
    });

    it("matches a running id by its successor's group, and removes the successor", async () => {
      const { queue, admin, add, started, end } = await start();
      await add('a1');
      await started();
      await add('a1', { group: 'b' });
      expect(await queue.cancelAll('t', { group: 'a' })).toEqual({ cancelled: 0, running: 0 });
      expect(await queue.cancelAll('t', { group: 'b' })).toEqual({ cancelled: 0, running: 1 });
      await end('a1');
      expect(await admin.counts('t')).toMatchObject(NOTHING);
    });

    it('matches and cancels in one step, so it spares what has left the group', async () => {
      const { queue, admin, add } = await start();
      const ids = idsFrom('a', MANY);
      await add(ids, LATER);
      const [{ cancelled }, moves] = await Promise.all([
        queue.cancelAll('t', { group: 'a' }),
        add(ids.split(' ').reverse().join(' '), { group: 'b', ...LATER }),
      ]);
      expect(await groupsOf(admin)).toEqual([{ group: 'b', pending: MANY, running: 0 }]);
      expect(moves.filter(({ status }) => status === 'created')).toHaveLength(cancelled);
    });

    it('misses none that move within the group meanwhile', async () => {
      const { queue, admin, add } = await start();
      const ids = idsFrom('a', MANY);
      await add(ids, LATER);
      const moving = ids.split(' ').slice(-200);
      const [{ cancelled }] = await Promise.all([
        queue.cancelAll('t', { group: 'a' }),
        ...moving.map((id) => queue.reschedule('t', id, { delay: 0 })),
      ]);
      expect(cancelled).toBe(MANY);
      expect(await admin.counts('t')).toMatchObject(NOTHING);
    });

    it('finds nothing in an unknown topic, and does not create it', async () => {
      const { queue, admin } = await start();
      expect(await queue.cancelAll('t', { group: 'a' })).toEqual({ cancelled: 0, running: 0 });
      expect(await admin.topics()).toEqual([]);
    });
  });
}
