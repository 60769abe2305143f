import { InvalidArgumentError } from 'nestjs-delay-queue';
import { handler } from '../../../support/app.js';
import { inbox, sleep } from '../../../support/waiting.js';
import { starter } from '../support.js';
import { HOUR_MS, PLACEMENTS } from './support.js';

export function waitingSuite(options) {
  const start = starter(options);

  describe('a message with no delay', () => {
    it('is due now, and keeps call order', async () => {
      const seen = inbox();
      const { queue } = await start(handler('t', (payload) => seen.push(payload)));
      expect(await queue.schedule('t', 1)).toMatchObject({ status: 'created' });
      await queue.schedule('t', 2, {});
      await queue.schedule('t', 3, { id: 'z' });
      await queue.scheduleMany('t', [{ payload: 4 }, { payload: 5, id: 'a' }]);
      for (let n = 1; n <= 5; n++) expect(await seen.next()).toBe(n);
    });

    it('is refused if it names a time that is undefined, and so is a reschedule with none', async () => {
      const { queue, admin } = await start();
      for (const call of [
        queue.schedule('t', 1, { delay: undefined }),
        queue.schedule('t', 1, { id: 'a', at: undefined }),
        queue.scheduleMany('t', [{ payload: 1 }, { payload: 2, delay: undefined }]),
        queue.reschedule('t', 'a', {}),
      ].map((promise) => promise.catch((error) => error.message))) {
        expect(await call).toMatch('exactly one of `delay` and `at`');
      }
      expect(await admin.counts('t')).toMatchObject({ pending: 0 });
    });
  });

  describe.each(PLACEMENTS)('maxWait, %s,', (_, placement) => {
    async function startDebouncing() {
      const app = await start();
      const push = async (delay, maxWait, payload = 'p') => {
        const result = await app.queue.schedule('t', payload, {
          id: 'a',
          delay,
          maxWait,
          ...placement,
        });
        expect(await app.queue.get('t', 'a')).toMatchObject({ payload, dueAt: result.dueAt });
        return result.dueAt.getTime();
      };
      /** Whether a cap holds a call back from the ten hours that it asks for. */
      const isCapped = async () => (await push('10h', '10h')) < Date.now() + 9 * HOUR_MS;
      return { ...app, push, isCapped };
    }

    it("pushes the time forward, but never past the first call's cap", async () => {
      const { push, admin } = await startDebouncing();
      const firstMs = await push('1h', '2h', 'first');
      await sleep(3);
      expect(await push('1h', '2h', 'second')).toBeGreaterThan(firstMs);
      expect(await push('2h', '2h', 'third')).toBe(firstMs + HOUR_MS);
      expect(await push('5h', '9h', 'fourth')).toBe(firstMs + HOUR_MS);
      expect(await push('1m', '1m')).toBeLessThan(firstMs);
      expect(await push('5h', '5h')).toBe(firstMs + HOUR_MS);
      expect(await admin.counts('t')).toMatchObject({ pending: 1 });
    });

    it('caps the calls of one tick and of one list', async () => {
      const { queue } = await startDebouncing();
      const item = (delay, id = 'a') => ({
        payload: delay,
        id,
        delay,
        maxWait: delay,
        ...placement,
      });
      const plain = { payload: 0, id: 'b', delay: '3h' };
      const kept = { ...plain, ifExists: 'keep' };
      const results = await queue.scheduleMany('t', [
        item('1h'),
        plain,
        kept,
        item('2h'),
        item('2h', 'c'),
      ]);
      const hours = results.map(({ dueAt }) => Math.round((dueAt - Date.now()) / HOUR_MS));
      expect(hours).toEqual([1, 3, 3, 1, 2]);
      expect(results[3]).toEqual({ ...results[0], status: 'replaced' });
    });

    it('runs the last payload at the cap, although the calls never stop', async () => {
      const seen = inbox();
      const { queue } = await start(
        handler('t', (payload, { dueAt }) => seen.push({ payload, dueAt })),
      );
      const push = (n) =>
        queue.schedule('t', n, { id: 'a', delay: 150, maxWait: 150, ...placement });
      const first = await push(0);
      const capped = [0];
      for (let n = 1; seen.items.length === 0; n++) {
        if (+(await push(n)).dueAt === +first.dueAt) capped.push(n);
        await sleep(2);
      }
      expect(seen.items[0]).toEqual({ payload: capped.at(-1), dueAt: first.dueAt });
    });

    it.each([
      ['a reschedule', ({ queue }) => queue.reschedule('t', 'a', { delay: '1h' })],
      ['a reschedule to the same time', ({ queue }, at) => queue.reschedule('t', 'a', { at })],
      ['a call without it', ({ push }) => push('1h', undefined)],
      ['a cancel', ({ queue }) => queue.cancel('t', 'a')],
    ])('loses its cap to %s', async (_, clear) => {
      const app = await startDebouncing();
      await app.push('1h', '2h');
      expect(await app.isCapped()).toBe(true);
      await clear(app, (await app.queue.get('t', 'a')).dueAt);
      expect(await app.isCapped()).toBe(false);
    });

    it('loses its cap at the first claim, and a successor gets its own', async () => {
      const { queue, push, isCapped } = await startDebouncing();
      await push(0, '1h');
      await (await queue.take('t')).fail();
      expect(await isCapped()).toBe(false);

      await queue.cancel('t', 'a');
      await push(0, '1h');
      const running = await queue.take('t');
      const successorMs = await push('3h', '4h');
      expect(successorMs).toBeGreaterThan(Date.now() + 2 * HOUR_MS);
      expect(await push('9h', '9h')).toBe(successorMs + HOUR_MS);
      await running.ack();
      expect(await push('9h', '9h')).toBe(successorMs + HOUR_MS);
    });
  });

  it.each([
    [{ delay: '1s' }, /`maxWait` needs an `id`/],
    [{ id: 'a', at: new Date() }, /`maxWait` goes with `delay`/],
    [{ id: 'a', delay: '1s', ifExists: 'keep' }, /`maxWait` cannot go with ifExists: 'keep'/],
    [{ id: 'a', delay: '61s' }, /`maxWait` must be no shorter than `delay`/],
    [{ id: 'a', delay: '1s', maxWait: 'soon' }, /`maxWait` must be milliseconds/],
    [{ id: 'a', delay: '1s', maxWait: Date.now() }, /`maxWait` must be a duration/],
  ])('a maxWait that cannot work is refused (%#)', async (given, message) => {
    const { queue, admin } = await start();
    const call = queue.schedule('t', 1, { maxWait: '1m', ...given });
    await expect(call).rejects.toThrow(InvalidArgumentError);
    await expect(call).rejects.toThrow(message);
    expect(await admin.counts('t')).toMatchObject({ pending: 0 });
  });
}
