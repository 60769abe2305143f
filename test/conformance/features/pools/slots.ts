import { range } from '../../../support/scripted.js';
import { until } from '../../../support/waiting.js';
import { boom, dueItems, listen } from '../support.js';
import { startPool } from './support.js';

export function slotSuite(options) {
  const start = (concurrency, topics, more?) => startPool(options, { concurrency }, topics, more);

  describe("a pool's concurrency", () => {
    it('holds twelve topics to ten calls, and runs each message once', async () => {
      const twelve = Object.fromEntries(range(12).map((n) => [`t${n}`, {}]));
      const { fill, calls, load, stopsAt, total } = await start(10, twelve);
      await fill(10);
      await stopsAt(10);
      expect([await total('running'), await total('pending')]).toEqual([10, 110]);
      for (let n = 0; n < 120; n++) (await calls.next()).end();
      await until(async () => (await total('running')) === 0);
      expect(new Set(calls.items.map(({ topic, id }) => `${topic} ${id}`)).size).toBe(120);
      expect([load.peak, calls.items.length]).toEqual([10, 120]);
    });

    it.each([
      ['the whole pool, with no concurrency of its own', {}, {}, 25],
      ['the whole pool, whatever the default', {}, { handlerDefaults: { concurrency: 2 } }, 25],
      ['no more than its own concurrency', { concurrency: 3 }, {}, 3],
      ['no more than `handlers` gives it', {}, { handlers: { a: { concurrency: 4 } } }, 4],
      ['no more than the pool', { concurrency: 28 }, {}, 25],
      ['a pool that `handlers` names', { pool: undefined }, { handlers: { a: { pool: 'p' } } }, 25],
    ])('lets a handler fill %s', async (_, own, more, expected) => {
      const { fill, stopsAt, total } = await start(25, { a: own }, more);
      await fill(30);
      await stopsAt(expected);
      expect(await total('running')).toBe(expected);
    });

    it('leaves other pools, and topics with none, alone', async () => {
      const topics = { a: {}, b: { pool: 'q' }, c: { pool: undefined } };
      const { fill, stopsAt, callsOf } = await start(1, topics, {
        pools: { q: { concurrency: 2 } },
      });
      await fill(12);
      await stopsAt(13);
      expect(['a', 'b', 'c'].map(callsOf)).toEqual([1, 2, 10]);
    });

    it('goes to topics in turn, and one that was idle gets no credit for that', async () => {
      const { fill, calls, stopsAt } = await start(1, { a: {}, b: {}, c: {} });
      await fill(30, ['a']);
      for (let n = 0; n < 10; n++) (await calls.next()).end();
      await stopsAt(11);
      await fill(30, ['b', 'c']);
      await stopsAt(11);
      for (let n = 0; n < 31; n++) (await calls.next()).end();
      const turns = calls.items.slice(11, 41).map(({ topic }) => topic);
      for (let at = 0; at + 6 <= turns.length; at++)
        expect(new Set(turns.slice(at, at + 6))).toEqual(new Set('abc'));
    });

    it('is split between topics that wait when it opens', async () => {
      const { queue, fill, stopsAt, callsOf } = await start(10, { a: {}, b: {} });
      queue.setConcurrency({ pool: 'p' }, 0);
      await fill(20);
      await stopsAt(0);
      queue.setConcurrency({ pool: 'p' }, 10);
      await stopsAt(10);
      expect(['a', 'b'].map(callsOf)).toEqual([5, 5]);
    });

    it('claims nothing only to wait, so a cancel is in time', async () => {
      const { queue, fill, calls, stopsAt, open } = await start(1, { a: {}, b: {} });
      await fill(1, ['a']);
      await calls.next();
      await fill(2, ['b']);
      await stopsAt(1);
      expect(await queue.get('b', 0)).toMatchObject({ state: 'pending', attempt: 0 });
      expect(await queue.cancel('b', 0)).toBe('cancelled');
      open();
      expect(await calls.next()).toMatchObject({ topic: 'b', id: '1' });
      await stopsAt(2);
    });

    it('gets its slot back from a failure, a snooze and a paused topic', async () => {
      const { queue, admin, fill, stopsAt } = await start(1, { a: {}, paused: {} });
      const [retries, completed] = [listen(queue, 'retrying'), listen(queue, 'completed')];
      await admin.pause('paused');
      await fill(1, ['paused']);
      await queue.handle('fails', boom, { pool: 'p', retry: ['1h'] });
      await queue.handle('snoozes', (_, { snooze }) => snooze('1h'), { pool: 'p' });
      await queue.handle('succeeds', () => {}, { pool: 'p' });
      for (const topic of ['snoozes', 'fails', 'succeeds'])
        await queue.scheduleMany(topic, dueItems(1));
      await Promise.all([retries.next(), completed.next()]);
      await fill(2, ['a']);
      await stopsAt(1);
    });
  });

  describe('setConcurrency', () => {
    it('raises a pool at once, and lowers it as calls end', async () => {
      const { queue, fill, calls, stopsAt, load } = await start(2, { a: {}, b: {} });
      await fill(20, ['a']);
      await stopsAt(2);
      queue.setConcurrency({ pool: 'p' }, 12);
      await stopsAt(12);
      await fill(20, ['b']);
      queue.setConcurrency({ pool: 'p' }, 1);
      for (const { end } of calls.items.slice(1)) end();
      await stopsAt(12);
      calls.items[0].end();
      await stopsAt(13);
      expect(load.now).toBe(1);
    });

    it.each([
      ['a pool', { pool: 'p' }, {}],
      ['a topic in a pool', 'a', {}],
      ['a topic with no pool', 'a', { pool: undefined, concurrency: 1 }],
    ])('at 0 stops the claims of %s until it is raised', async (_, target, own) => {
      const app = await start(1, { a: { timeout: '1h', ...own } });
      const { queue, admin, fill, calls, stopsAt } = app;
      const completed = listen(queue, 'completed');
      await fill(3);
      const running = await calls.next();
      queue.setConcurrency(target, 0);
      running.end();
      await completed.next();
      await stopsAt(1);
      expect(await admin.counts('a')).toMatchObject({ due: 2, running: 0 });
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
      queue.setConcurrency(target, 1);
      expect((await calls.next()).messages).toMatchObject([{ id: '1', attempt: 1 }]);
    });

    it("at 0 for a topic gives up its place in the pool's line", async () => {
      const { queue, fill, calls, stopsAt, callsOf, open } = await start(1, { a: {}, b: {} });
      await fill(3, ['a']);
      await calls.next();
      await fill(3, ['b']);
      await stopsAt(1);
      queue.setConcurrency('b', 0);
      open();
      await stopsAt(3);
      expect(callsOf('b')).toBe(0);
    });

    it('holds for a claim that is already on its way', async () => {
      const { queue, admin, fill, stopsAt, total } = await start(8, { a: {}, b: {} });
      queue.setConcurrency({ pool: 'p' }, 0);
      await fill(10);
      await stopsAt(0);
      queue.setConcurrency({ pool: 'p' }, 8);
      // The claims leave earlier in the same turn of the event loop.
      await new Promise(setImmediate);
      queue.setConcurrency({ pool: 'p' }, 4);
      await stopsAt(4);
      await until(async () => (await total('running')) === 4);
      for (const topic of ['a', 'b'])
        for (const { attempt } of await admin.list(topic, { state: 'pending' }))
          expect(attempt).toBe(0);
    });
  });
}
