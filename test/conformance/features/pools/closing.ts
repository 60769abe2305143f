import { QueueClosedError } from 'nestjs-delay-queue';
import { abortCode } from '../../../support/scripted.js';
import { until } from '../../../support/waiting.js';
import { dueItems, listen } from '../support.js';
import { hourly, idle, startPool } from './support.js';

export function closingSuite(options) {
  const start = (limits = { concurrency: 1 }, more?) => startPool(options, limits, { a: {} }, more);

  describe("a handler's close()", () => {
    it('stops claiming, and resolves once the running calls have ended', async () => {
      const { queue, admin, hold, fill, calls, stopsAt } = await start();
      const { close } = await queue.handle('t', hold, { concurrency: 2 });
      await fill(5, ['t']);
      await stopsAt(2);
      let isClosed = false;
      const closed = close().then(() => (isClosed = true));
      calls.items[0].end();
      await stopsAt(2);
      expect([isClosed, calls.items[1].messages[0].signal.aborted]).toEqual([false, false]);
      await expect(queue.handle('t', idle)).rejects.toThrow('has a handler already');

      calls.items[1].end();
      await closed;
      expect(await admin.counts('t')).toMatchObject({ running: 0, due: 3 });
      expect(() => queue.setConcurrency('t', 1)).toThrow('runs no handler for the topic "t"');
      await until(async () => (await admin.describe('t')).consumers === 0);
    });

    it('still lets a running call hear of a cancel', async () => {
      const { queue, hold, fill, calls } = await start();
      const { close } = await queue.handle('t', hold);
      await fill(1, ['t']);
      const { messages, end } = await calls.next();
      const closed = close();
      await queue.cancel('t', 0);
      expect(await abortCode(messages[0].signal)).toBe('CANCELLED');
      end();
      await closed;
    });

    it('can be repeated, and then leaves a later handler alone', async () => {
      const { queue, hold, fill, stopsAt } = await start();
      const { close } = await queue.handle('t', idle);
      await Promise.all([close(), close()]);
      await queue.handle('t', hold);
      await close();
      await fill(1, ['t']);
      await stopsAt(1);
      await expect(queue.handle('t', idle)).rejects.toThrow('has a handler already');
    });

    it.each([
      ['slot', { concurrency: 1 }],
      ['permit', hourly(100)],
    ])('loses no message, attempt or %s, whenever it comes', async (_, limits) => {
      const { queue, fill, stopsAt, admin } = await start(limits);
      const seen = [];
      await queue.scheduleMany('t', dueItems(20));
      for (let turns = 0; seen.length < 20; turns++) {
        const note = (_, { id, attempt }) => seen.push(`${id}/${attempt}`);
        const { close } = await queue.handle('t', note, { pool: 'p' });
        for (let n = 0; n < turns; n++) await new Promise(setImmediate);
        await close();
        expect(await admin.counts('t')).toMatchObject({ running: 0, pending: 20 - seen.length });
      }
      expect(new Set(seen)).toEqual(new Set(dueItems(20).map(({ id }) => `${id}/1`)));
      queue.setConcurrency('a', 100);
      await fill(100);
      await stopsAt(limits.concurrency ?? 80);
    });

    it("gives up its place in the pool's line", async () => {
      const { queue, hold, fill, stopsAt, open, callsOf } = await start();
      await fill(3);
      await stopsAt(1);
      const { close } = await queue.handle('t', hold, { pool: 'p' });
      await fill(3, ['t']);
      await close();
      open();
      await stopsAt(3);
      expect(callsOf('t')).toBe(0);
    });
  });

  describe('a topic that is handled anew', () => {
    it('has the new `history`', async () => {
      const { queue, admin } = await start();
      const completed = listen(queue, 'completed');
      const histories = { a: false, b: { for: '1h', result: true }, c: { for: '1h' } };
      for (const [id, history] of Object.entries(histories)) {
        const { close } = await queue.handle('t', () => 'done', { history });
        await queue.schedule('t', 1, { id });
        await completed.next();
        await close();
      }
      const [a, b, c] = await Promise.all([...'abc'].map((id) => admin.history('t', id)));
      expect([a, b.result, c.outcome, c.result]).toEqual([
        undefined,
        'done',
        'completed',
        undefined,
      ]);
    });

    it('has the new `perGroup`', async () => {
      const { queue, hold, stopsAt } = await start();
      await (await queue.handle('t', hold, { perGroup: { concurrency: 1 } })).close();
      await queue.scheduleMany('t', Array(5).fill({ payload: 1, group: 'g' }));
      await queue.handle('t', hold, { perGroup: { concurrency: 3 } });
      await stopsAt(3);
    });

    it('keeps its series under the same `repeat`, and replaces it under another', async () => {
      const { queue } = await start();
      const seriesUnder = async (repeat) => {
        await (await queue.handle('t', idle, { repeat })).close();
        return queue.get('t', 'repeat');
      };
      const first = await seriesUnder({ every: '1h' });
      expect(await seriesUnder({ every: '1h' })).toEqual(first);
      expect(await seriesUnder({ every: 5e6, payload: 'new' })).toMatchObject({
        repeat: { every: 5e6 },
        payload: 'new',
      });
    });
  });

  describe('at shutdown, a handler from `handle`', () => {
    it('is awaited, and no other can be made', async () => {
      const app = await start(undefined, { shutdownTimeout: '20s' });
      const { queue, admin, hold, fill, calls } = app;
      const running = await queue.handle('t', hold, { concurrency: 1 });
      await fill(2, ['t']);
      const { end } = await calls.next();
      const drained = queue.drain();
      await expect(queue.handle('u', idle)).rejects.toThrow(QueueClosedError);
      setTimeout(end, 20);
      await drained;
      expect(await admin.counts('t')).toMatchObject({ running: 0, due: 1 });
      await app.close();
      await expect(queue.handle('u', idle)).rejects.toThrow(QueueClosedError);
      await running.close();
    });

    it('is aborted at `shutdownTimeout`, which ends a close() that it holds up', async () => {
      const { queue, hold, fill, calls, close } = await start(undefined, { shutdownTimeout: 40 });
      const running = await queue.handle('t', hold);
      await fill(1, ['t']);
      const [{ signal }] = (await calls.next()).messages;
      await Promise.all([running.close(), close()]);
      expect(signal.reason.code).toBe('SHUTTING_DOWN');
    });
  });
}
