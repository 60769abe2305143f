import { abortCode, range } from '../../../support/scripted.js';
import { until } from '../../../support/waiting.js';
import { listen, longAgo } from '../support.js';
import { hourly, startPool } from './support.js';

/** `count` due messages for each letter's group, with ids such as `x0`. */
const inGroups = (letters, count) =>
  [...letters].flatMap((group) =>
    range(count).map((n) => ({ payload: n, id: `${group}${n}`, group, at: longAgo(n) })),
  );
const idsOf = ({ items }) => items.map(({ messages }) => messages.map(({ id }) => id).join(' '));

export function combinationSuite(options) {
  const start = (limits, topics) => startPool(options, limits, topics);

  describe('a pool', () => {
    it("lets a topic's groups take turns", async () => {
      const { queue, calls, stopsAt, open } = await start({ concurrency: 1 }, { a: {} });
      await queue.scheduleMany('a', inGroups('xy', 3));
      open();
      await stopsAt(6);
      expect(idsOf(calls).join(' ')).toBe('x0 y0 x1 y1 x2 y2');
    });

    it.each([
      ['slots', { concurrency: 5 }],
      ['permits', hourly(5)],
    ])('gives other topics the %s that `perGroup` leaves', async (_, limits) => {
      const topics = { a: { perGroup: { concurrency: 1 } }, b: {} };
      const { queue, fill, calls, stopsAt, callsOf } = await start(limits, topics);
      await queue.scheduleMany('a', inGroups('xy', 4));
      await stopsAt(2);
      expect(idsOf(calls)).toEqual(['x0', 'y0']);
      await fill(9, ['b']);
      await stopsAt(5);
      expect(callsOf('b')).toBe(3);
    });

    it('counts a batch as one call', async () => {
      const topics = { a: { maxSize: 4 }, b: {} };
      const { fill, calls, stopsAt, total } = await start({ concurrency: 3 }, topics);
      await fill(6, ['a']);
      await stopsAt(2);
      await fill(6, ['b']);
      await stopsAt(3);
      expect(idsOf(calls)).toEqual(['0 1 2 3', '4 5', '0']);
      expect(await total('running')).toBe(7);
    });

    it('counts each message of a batch as a start', async () => {
      const { fill, calls, stopsAt, total } = await start(hourly(6), { a: { maxSize: 4 }, b: {} });
      // The boot's claims have given their permits back by then.
      await stopsAt(0);
      await fill(10, ['a']);
      await stopsAt(2);
      await fill(1, ['b']);
      await stopsAt(2);
      expect(idsOf(calls)).toEqual(['0 1 2 3', '4 5']);
      expect(await total('due')).toBe(5);
    });

    it.each([
      ['call', { concurrency: 2 }],
      ['start', hourly(2)],
    ])('counts a digest as one %s, and does not split it', async (_, limits) => {
      const app = await start(limits, { a: { maxSize: 10, digest: true } });
      await app.queue.scheduleMany('a', inGroups('xyz', 3));
      await app.stopsAt(2);
      expect(idsOf(app.calls)).toEqual(['x0 x1 x2', 'y0 y1 y2']);
      expect(await app.total('pending')).toBe(3);
    });

    it('does not count `take`, which has no pool', async () => {
      const { queue, fill, stopsAt } = await start({ concurrency: 1, ...hourly(1) }, { a: {} });
      await fill(2);
      await stopsAt(1);
      expect(await (await queue.take('a')).ack()).toBe(true);
    });

    it('keeps the slot of a call past its timeout, and is down while all are stuck', async () => {
      const late = { timeout: 20, retry: false };
      const app = await start({ concurrency: 2 }, { a: late, b: late, c: {} });
      const { queue, admin, fill, calls, stopsAt } = app;
      const deaths = listen(queue, 'dead');
      const health = () => admin.health();
      await fill(1, ['a']);
      await deaths.next();
      await stopsAt(1);
      expect(await health()).toEqual({ status: 'up', reasons: [] });

      await fill(1, ['b']);
      await deaths.next();
      await fill(1, ['c']);
      await until(async () => (await health()).status === 'down');
      expect((await health()).reasons.join()).toMatch('Every slot of the pool "p" is held');
      await stopsAt(2);
      expect(await abortCode(calls.items[0].messages[0].signal)).toBe('TIMED_OUT');

      calls.items[0].end();
      await stopsAt(3);
      expect(await health()).toEqual({ status: 'up', reasons: [] });
    });

    it('starts nothing that waits for it once the app drains', async () => {
      const { queue, fill, calls, stopsAt, total, open } = await startPool(
        options,
        { concurrency: 1 },
        { a: {}, b: {} },
        { shutdownTimeout: '20s' },
      );
      await fill(2);
      await stopsAt(1);
      const drained = queue.drain();
      open();
      await drained;
      expect([calls.items.length, await total('due')]).toEqual([1, 3]);
    });
  });
}
