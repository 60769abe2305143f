import { RetryAfterError } from 'nestjs-delay-queue';
import { freeze, HOUR_MS, range } from '../../../support/scripted.js';
import { sleep, until } from '../../../support/waiting.js';
import { listen, longAgo } from '../support.js';
import { itemsOf, startBatches } from './support.js';

const LATER = { delay: '1h' };
const AGAIN = new Error('again');
const hourly = (max) => ({ max, per: '1h' });

export function digestSuite(options) {
  async function start(settings?) {
    const app = await startBatches(options, { digest: true, ...settings });
    return {
      ...app,
      /** Ends a call, and resolves once the store has heard. Nothing else may start meanwhile. */
      async finish({ end }, error?) {
        end(error);
        await until(async () => (await app.admin.counts('t')).running === 0);
      },
      dueAtOf: async (id) => (await app.queue.get('t', id)).dueAt,
    };
  }

  describe('a digest', () => {
    it("is one group's messages, and brings early ones once the first is due", async () => {
      const { add, batches, onlyRunning } = await start();
      const [early] = await add('a2 a3 b1', LATER);
      expect(await onlyRunning()).toBe('');
      const [{ dueAt }] = await add('a1', { delay: 30 });
      const { ids, messages } = await batches.next();
      expect(Date.now()).toBeGreaterThanOrEqual(dueAt.getTime());
      expect([ids, await onlyRunning()]).toEqual(['a1 a2 a3', 'a1 a2 a3']);
      expect(messages.slice(0, 2)).toMatchObject([
        { dueAt, group: 'a', attempt: 1 },
        { dueAt: early.dueAt, group: 'a', attempt: 1 },
      ]);
    });

    it('has the due messages first, and each kind by priority and then time', async () => {
      const { queue, batches } = await start();
      await queue.scheduleMany('t', [
        ...itemsOf('a6', { delay: '2h' }),
        ...itemsOf('a5', LATER),
        ...itemsOf('a4', { delay: '3h', priority: 1 }),
        ...itemsOf('a3', { at: longAgo(2), priority: 5 }),
        ...itemsOf('a2', { at: longAgo(1), priority: 5 }),
        ...itemsOf('a1', { at: longAgo(3), priority: 2 }),
      ]);
      expect((await batches.next()).ids).toBe('a1 a2 a3 a4 a5 a6');
    });

    it('brings no retry, snoozed message or series early, and takes them when due', async () => {
      const { queue, admin, add, batches, finish } = await start();
      await add('a1 a2');
      const first = await batches.next();
      first.messages[0].fail(AGAIN);
      first.messages[1].snooze('1h');
      await finish(first);
      await queue.repeat('t', null, { id: 'a3', every: '1h', group: 'a' });
      await add('a5', { delay: '2h' });
      await add('a4');
      const second = await batches.next();
      expect(second.ids).toBe('a4 a5');
      await finish(second);

      await admin.pause('t');
      for (const id of ['a1', 'a2', 'a3']) await queue.reschedule('t', id, { delay: 0 });
      await add('a6', LATER);
      await admin.resume('t');
      expect((await batches.next()).ids).toBe('a1 a2 a3 a6');
    });

    it('runs one call for a group at a time, whatever `perGroup` allows', async () => {
      const { add, batches, onlyRunning } = await start({ perGroup: { concurrency: 5 } });
      await add('a1 a2');
      const first = await batches.next();
      await add('a3 b1 b2');
      expect([(await batches.next()).ids, await onlyRunning()]).toEqual(['b1 b2', 'a1 a2 b1 b2']);
      first.end();
      expect((await batches.next()).ids).toBe('a3');
    });

    it('lets groups take turns, one call each', async () => {
      const { add, batches } = await start({ maxSize: 2, concurrency: 1 });
      await add('a1 a2 a3 a4 a5 b1 b2 b3');
      for (const ids of ['a1 a2', 'b1 b2', 'a3 a4', 'b3', 'a5']) {
        const batch = await batches.next();
        expect(batch.ids).toBe(ids);
        batch.end();
      }
    });

    it.each([
      ["the topic's rate limit", { rateLimit: hourly(2) }, undefined],
      ["its group's limits", { perGroup: { concurrency: 1, rateLimit: hourly(2) } }, undefined],
      ['`limitGroup`', {}, { concurrency: 1, rateLimit: hourly(2) }],
    ])('counts as one start and one attempt under %s', async (_, settings, own) => {
      const { queue, admin, add, batches, finish } = await start(settings);
      if (own) await admin.limitGroup('t', 'a', own);
      for (const ids of ['a1 a2 a3', 'a4 a5 a6']) {
        await add(ids);
        const batch = await batches.next();
        expect(batch.ids).toBe(ids);
        await finish(batch);
      }
      await add('a7');

      await sleep(20);
      expect(await queue.get('t', 'a7')).toMatchObject({ state: 'pending', attempt: 0 });
    });

    it('leaves its own time to what does not fit, or arrives during the call', async () => {
      const { add, batches, finish, onlyRunning, dueAtOf } = await start({ maxSize: 2 });
      const [, unfit] = await add('a2 a3', LATER);
      await add('a1');
      const first = await batches.next();
      const [late] = await add('a4', { delay: '2h' });
      await finish(first);
      expect([first.ids, await onlyRunning()]).toEqual(['a1 a2', '']);
      expect([await dueAtOf('a3'), await dueAtOf('a4')]).toEqual([unfit.dueAt, late.dueAt]);
    });

    it('gives 300 messages that fail together one pause, in spite of jitter', async () => {
      const retry = { attempts: 2, delay: 100 };
      const { add, batches } = await start({ maxSize: 500, retry });
      const early = range(299).map((n) => `a${n}`);
      await add(early.join(' '), LATER);
      await add('a-first');
      const first = await batches.next();
      first.end(AGAIN);
      const { messages } = await batches.next();
      expect([first.messages.length, messages.length]).toEqual([300, 300]);
      expect(new Set(messages.map(({ dueAt }) => dueAt.getTime())).size).toBe(1);
      expect(new Set(messages.map(({ attempt }) => attempt))).toEqual(new Set([2]));
    });

    it('gives one pause to messages that fail together on different attempts', async () => {
      const { add, batches, finish, dueAtOf } = await start({ retry: [0, '1h'] });
      await add('a1');
      const first = await batches.next();
      await add('a2', LATER);
      first.end(AGAIN);
      const second = await batches.next();
      expect(second.messages.map(({ attempt }) => attempt)).toEqual([2, 1]);
      await finish(second, AGAIN);
      expect(await dueAtOf('a2')).toEqual(await dueAtOf('a1'));
    });

    it.each([
      ['a `RetryAfterError`', ['1h'], {}, () => new RetryAfterError('3h')],
      [
        'a `RetryAfterError` with a date',
        ['1h'],
        {},
        () => new RetryAfterError(new Date(Date.now() + 3 * HOUR_MS)),
      ],
      ['its own `retry`', ['1h'], { retry: ['3h'] }, () => AGAIN],
      [
        'a function, by its error',
        (_, error) => (error === AGAIN ? '1h' : '3h'),
        {},
        () => new Error('other'),
      ],
    ])('gives a message the pause that it has from %s', async (_, retry, own, errorOf) => {
      const { add, batches, finish, dueAtOf } = await start({ retry });
      await add('a2', { ...LATER, ...own });
      await add('a3', { delay: '2h' });
      await add('a1');
      const batch = await batches.next();
      batch.messages[1].fail(errorOf());
      await finish(batch, AGAIN);
      const dueAts = await Promise.all(['a1', 'a2', 'a3'].map(dueAtOf));
      expect(dueAts.map((at) => Math.round((at - Date.now()) / HOUR_MS))).toEqual([1, 3, 1]);
      expect(dueAts[2]).toEqual(dueAts[0]);
    });

    it('retries only the messages that `fail`, together', async () => {
      const { queue, add, batches } = await start({ retry: { attempts: 2, delay: 40 } });
      const completed = listen(queue, 'completed');
      await add('a1 a2 a3');
      const { messages, end } = await batches.next();
      messages[0].fail(AGAIN);
      messages[2].fail(AGAIN);
      end();
      expect([(await completed.next()).id, (await batches.next()).ids]).toEqual(['a2', 'a1 a3']);
    });

    it('comes again whole after a lost lease', async () => {
      const { add, batches } = await start({ lease: 200 });
      await add('a2 a3', LATER);
      await add('a1');
      await batches.next();
      freeze(220);
      expect((await batches.next()).ids).toBe('a1 a2 a3');
    });

    it('gives ungrouped messages singly, one at a time and never early', async () => {
      const { add, batches, finish, onlyRunning } = await start();
      await add('_3', LATER);
      await add('_1 _2');
      const first = await batches.next();
      expect([first.ids, await onlyRunning()]).toEqual(['_1', '_1']);
      first.end();
      const second = await batches.next();
      await finish(second);
      expect([second.ids, await onlyRunning()]).toEqual(['_2', '']);
    });

    it('gives `take` single messages, one of a group at a time and never early', async () => {
      const { queue, add, batches, onlyRunning } = await start({ concurrency: 1 });
      await add('b1');
      await batches.next();
      await add('a3', LATER);
      await add('a1 a2');
      for (const id of ['a1', 'a2']) {
        const message = await queue.take('t');
        const running = await onlyRunning().finally(message.ack);
        expect([message.id, running]).toEqual([id, `${id} b1`]);
      }
      expect(await onlyRunning()).toBe('b1');
    });

    it('is the one exception: another batch mixes groups, and is never early', async () => {
      const { add, batches, onlyRunning } = await start({ digest: false });
      await add('a2', LATER);
      await add('a1 b1');
      expect([(await batches.next()).ids, await onlyRunning()]).toEqual(['a1 b1', 'a1 b1']);
    });
  });
}
