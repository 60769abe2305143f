import { AsyncLocalStorage } from 'node:async_hooks';
import { InvalidArgumentError } from 'nestjs-delay-queue';
import { batchHandler, deadHandler, handler } from '../../../support/app.js';
import { rejection } from '../../../support/scripted.js';
import { inbox } from '../../../support/waiting.js';
import { boom, listen } from '../support.js';
import { HOUR_MS, PLACEMENTS, startWith } from './support.js';

/** Messages that each die after as many attempts as their id says, if their handler's `retry` is `[0]`. */
const ITEMS = [
  { id: 1, retry: false },
  { id: 2 },
  { id: 3, retry: [0, 0] },
  { id: 4, retry: { attempts: 4, delay: 1 } },
].map((item) => ({ payload: null, ...item }));

export function ownRetrySuite(options) {
  async function start(more, ...providers) {
    const app = await startWith(options, more, ...providers);
    const deaths = listen(app.queue, 'dead');
    return {
      ...app,
      deaths,
      async expectItemsToDie() {
        for (let left = ITEMS.length; left > 0; left--) {
          const { id, attempt } = await deaths.next();
          expect(attempt).toBe(Number(id));
        }
      },
    };
  }
  const startFailing = (retry = [0]) => start({}, handler('t', boom, { retry }));

  describe("a message's own `retry`", () => {
    it.each(PLACEMENTS)("takes the place of the handler's, %s", async (_, placement) => {
      const { queue, expectItemsToDie } = await startFailing();
      for (const { payload, ...own } of ITEMS)
        await queue.schedule('t', payload, { ...own, ...placement });
      await expectItemsToDie();
    });

    it('can differ for each item of `scheduleMany`, and survives a replay', async () => {
      const { queue, admin, expectItemsToDie } = await startFailing();
      await queue.scheduleMany('t', ITEMS);
      await expectItemsToDie();
      for (const { id } of ITEMS) await admin.replay('t', id);
      await expectItemsToDie();
    });

    it.each([
      ['a batch that throws', boom, {}],
      ['a batch that fails each', (all) => all.forEach(({ fail }) => fail(new Error('no'))), {}],
      ['a digest', boom, { digest: true }],
    ])('holds in %s', async (_, handle, more) => {
      const provider = batchHandler('t', handle, { maxSize: 10, retry: [0], ...more });
      const { queue, expectItemsToDie } = await start({}, provider);
      await queue.scheduleMany(
        't',
        ITEMS.map((item) => ({ ...item, group: 'g' })),
      );
      await expectItemsToDie();
    });

    it('holds for `take`', async () => {
      const { queue, expectItemsToDie } = await start({ handlerDefaults: { retry: [0] } });
      await queue.scheduleMany('t', ITEMS);
      for (let left = 1 + 2 + 3 + 4; left > 0; left--) await (await queue.take('t')).fail();
      await expectItemsToDie();
    });

    it("takes the place of the handler's function", async () => {
      const { queue, expectItemsToDie } = await startFailing((attempt) => attempt < 2 && 0);
      await queue.scheduleMany('t', ITEMS);
      await expectItemsToDie();
    });

    it("has the handler's values for the fields that it leaves out", async () => {
      const { queue, deaths } = await startFailing({ attempts: 3, delay: '1h', maxDelay: '2h' });
      const retries = listen(queue, 'retrying');
      for (const [retry, hours] of [
        [{ attempts: Infinity }, 1],
        [{ delay: '9h' }, 9],
        [{ delay: '9h', maxDelay: '3h' }, 3],
      ]) {
        const fromMs = Date.now();
        const { id } = await queue.schedule('t', 1, { retry });
        await retries.next();
        const { dueAt } = await queue.get('t', id);
        expect(dueAt - fromMs).toBeGreaterThanOrEqual(0.75 * hours * HOUR_MS - 2);
        expect(dueAt - Date.now()).toBeLessThanOrEqual(hours * HOUR_MS + 2);
      }
      await queue.schedule('t', 1, { retry: { delay: 1 } });
      expect(await deaths.next()).toMatchObject({ attempt: 3 });
    });

    it.each([
      ['`false`', false, 1],
      ['a ladder', ['1h', '1h'], 3],
    ])('has as many attempts as %s, unless it says otherwise', async (_, retry, attempt) => {
      const { queue, deaths } = await startFailing(retry);
      await queue.schedule('t', 1, { retry: { delay: 1 } });
      expect(await deaths.next()).toMatchObject({ attempt });
    });

    it("begins with a ladder's first pause, unless it says otherwise", async () => {
      const { queue } = await startFailing(['1h', '2h']);
      const retries = listen(queue, 'retrying');
      await queue.schedule('t', 1, { retry: { attempts: 5 } });
      expect((await retries.next()).delayMs).toBeGreaterThanOrEqual(0.75 * HOUR_MS);
    });

    it('is that of the call whose payload stands, and a reschedule keeps it', async () => {
      const { queue, expectItemsToDie } = await startFailing();
      const later = (more) => queue.schedule('t', 1, { delay: '1h', ...more });
      for (const { id, retry } of ITEMS) {
        await later({ id, retry: Array(9).fill(0) });
        await later({ id, retry });
        await later({ id, retry: Array(9).fill(0), ifExists: 'keep' });
        await queue.reschedule('t', id, { delay: 0 });
      }
      await expectItemsToDie();
    });

    it('travels beside `context`, and is no part of it', async () => {
      const storage = new AsyncLocalStorage();
      const context = { capture: () => storage.getStore(), run: (_, next) => next() };
      const seen = [];
      const fail = (_, message) => (seen.push(message.context), boom());
      const { queue, expectItemsToDie } = await start(
        { context },
        handler('t', fail, { retry: [0] }),
      );
      const [{ payload, ...own }, ...rest] = ITEMS;
      await storage.run({ retry: 'mine' }, async () => {
        await queue.schedule('t', payload, own);
        await queue.scheduleMany('t', rest);
      });
      await expectItemsToDie();
      expect(seen).toEqual(Array(10).fill({ retry: 'mine' }));
    });

    it('does not apply to its notice', async () => {
      const notices = inbox();
      const failOnce = (_, { id }) => (notices.push(id), notices.items.length === 1 && boom());
      const { queue } = await start({}, handler('t', boom), deadHandler('t', failOnce));
      await queue.schedule('t', 1, { id: 'a', retry: false });
      expect([await notices.next(), await notices.next()]).toEqual(['a', 'a']);
    });

    it('is named if it is wrong, and nothing is written', async () => {
      const { queue, admin } = await start({});
      for (const [retry, message] of [
        [() => 5, /retry` must be \{ attempts, delay, maxDelay \}, a list of pauses or false/],
        ...[true, 3, '1s', null, new Map()].map((wrong) => [wrong, /retry` must be/]),
        [{ attempts: 0 }, /retry.attempts` must be/],
        [{ delay: 'soon' }, /retry.delay` must be/],
        [{ backoff: 5 }, /Unknown option "backoff"/],
        [['1s', -1], /retry\[1\]` must be/],
        [Array(1001).fill(0), /retry.length` must be/],
      ]) {
        for (const error of [
          await rejection(queue.schedule('t', 1, { retry })),
          await rejection(queue.scheduleMany('t', [{ payload: 1 }, { payload: 2, retry }])),
        ]) {
          expect(error).toBeInstanceOf(InvalidArgumentError);
          expect(error.message).toMatch(message);
        }
      }
      await expect(queue.repeat('t', 1, { id: 's', every: '1h', retry: false })).rejects.toThrow(
        'Unknown option "retry"',
      );
      expect(await admin.topics()).toEqual([]);
      await queue.schedule('t', 1, { retry: Array(1000).fill('1d') });
    });
  });
}
