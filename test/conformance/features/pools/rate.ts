import { until } from '../../../support/waiting.js';
import { boom, dueItems, listen } from '../support.js';
import { expectWindows, hourly, startPool } from './support.js';

export function poolRateSuite(options) {
  const start = (limits, topics, more?) => startPool(options, limits, topics, more);

  describe("a pool's rate", () => {
    it('counts the starts of all its topics, `max` to a window', async () => {
      const rateLimit = { max: 4, per: 60 };
      const { fill, calls, stopsAt, open } = await start({ rateLimit }, { a: {}, b: {}, c: {} });
      open();
      const fromMs = Date.now();
      await fill(5);
      await stopsAt(15);
      expectWindows(calls.items, fromMs, rateLimit);
    });

    it('claims nothing only to wait, so a cancel is in time', async () => {
      const { queue, fill, stopsAt, total } = await start(hourly(3), { a: {}, b: {} });
      await fill(5);
      await stopsAt(3);
      expect([await total('running'), await total('due')]).toEqual([3, 7]);
      for (const topic of ['a', 'b']) expect(await queue.cancel(topic, 4)).toBe('cancelled');
    });

    it('loses no permit to a claim that finds less than it asked for', async () => {
      const { queue, fill, calls, stopsAt } = await start(hourly(6), { a: {}, b: {}, c: {} });
      for (const topic of 'ababa') {
        await queue.schedule(topic, null);
        await calls.next();
      }
      await fill(3, ['c']);
      await stopsAt(6);
    });

    it('goes to topics in turn', async () => {
      const limits = { rateLimit: { max: 1, per: 10 } };
      const { queue, fill, calls, started, stopsAt, open } = await start(limits, { a: {}, b: {} });
      queue.setConcurrency({ pool: 'p' }, 0);
      await fill(20);
      await stopsAt(0);
      open();
      queue.setConcurrency({ pool: 'p' }, 10);
      await started(12);
      const turns = calls.items.slice(0, 12).map(({ topic }) => topic);
      expect(turns.join('')).not.toMatch(/aaaa|bbbb/);
    });

    it('is not wasted on a topic whose calls hang', async () => {
      const limits = { rateLimit: { max: 10, per: 50 } };
      const { queue, fill, stopsAt } = await start(limits, { a: { concurrency: 1 } });
      await fill(5);
      await stopsAt(1);
      let count = 0;
      await queue.handle('b', () => count++, { pool: 'p' });
      await fill(40, ['b']);
      await until(() => count === 40);
      await stopsAt(1);
    });

    it.each([
      ['has no more', ({ open }) => open(), 3],
      ['is set to 0', ({ queue }) => queue.setConcurrency('a', 0), 1],
    ])('keeps starts for a busy topic until that %s', async (_, end, calls) => {
      const app = await start(hourly(100), { a: { concurrency: 1 } });
      const seen = [];
      await app.fill(3);
      await app.stopsAt(1);
      await app.queue.handle('b', (_, { id }) => seen.push(id), { pool: 'p', concurrency: 5 });
      await app.fill(90, ['b']);
      // Its own share it gets at once.
      await until(() => seen.length >= 50);
      await app.stopsAt(1);
      expect(seen.length).toBeLessThanOrEqual(60);
      end(app);
      await until(() => seen.length === 90);
      await app.stopsAt(calls);
    });

    it('counts retries', async () => {
      const { queue, fill, stopsAt } = await start(hourly(4), { a: {} });
      const deaths = listen(queue, 'dead');
      await queue.handle('fails', boom, { pool: 'p', retry: [0, 0] });
      await queue.schedule('fails', null);
      await deaths.next();
      await fill(3);
      await stopsAt(1);
    });

    it.each([
      [10, {}],
      [3, { handlerDefaults: { concurrency: 3 } }],
    ])('alone leaves a handler the default concurrency, of %i', async (expected, more) => {
      const { fill, stopsAt } = await start(hourly(100), { a: {} }, more);
      await fill(20);
      await stopsAt(expected);
    });

    it("applies together with the pool's concurrency", async () => {
      const limits = { concurrency: 2, ...hourly(5) };
      const { fill, stopsAt, load, open } = await start(limits, { a: {}, b: {} });
      await fill(5);
      await stopsAt(2);
      open();
      await stopsAt(5);
      expect(load.peak).toBe(2);
    });

    it("applies together with a handler's own, which wastes none of it", async () => {
      const { fill, stopsAt, callsOf } = await start(hourly(5), { a: hourly(2), b: hourly(9) });
      await fill(9, ['a']);
      await stopsAt(2);
      await fill(9, ['b']);
      await stopsAt(5);
      expect(callsOf('b')).toBe(3);
    });

    it('is apart from that of a topic with its name, and outlives that topic', async () => {
      const { queue, admin, hold, fill, stopsAt, open } = await start(hourly(2), { a: {} });
      const namesake = await queue.handle('p', hold, hourly(3));
      open();
      await fill(5, ['a', 'p']);
      await stopsAt(5);
      await namesake.close();
      await admin.purge('p', { state: 'pending' });
      expect(await admin.removeTopic('p')).toBe('removed');
      await queue.handle('b', hold, { pool: 'p' });
      await queue.scheduleMany('b', dueItems(1));
      await stopsAt(5);
    });
  });
}
