import { defineTopic } from 'nestjs-delay-queue';
import { handler } from '../../../support/app.js';
import { LATER, range, TOPIC } from '../../../support/scripted.js';
import { PLACEMENTS } from '../handling/support.js';
import { dueItems, starter } from '../support.js';
import { KEEP_ALL, LARGE, startKeeping, startWaiting } from './support.js';

export function waitSuite(options) {
  const start = async (settings?) => startKeeping(await options(), settings);
  const startEcho = (history?) =>
    starter(options)(
      handler(TOPIC, (payload) => payload, { history: { ...KEEP_ALL.history, ...history } }),
    );

  describe.each(PLACEMENTS)('`wait`, %s,', (_, placement) => {
    it.each([
      ['a success', 'resolve', 'done', { outcome: 'completed', result: 'done' }],
      ['a large result', 'resolve', LARGE, { outcome: 'completed', result: LARGE }],
      ['a death', 'reject', new Error('boom'), { outcome: 'dead', error: 'boom' }],
    ])('gives the entry of %s, before and after the end', async (_, how, value, fields) => {
      const app = await start();
      const id = 'an id: 订单 1';
      const call = await app.begin(id, placement);
      const { ended } = await startWaiting(app, id);
      call[how](value);
      const entry = await ended;
      expect(entry).toMatchObject({ ...fields, ...placement, payload: 'given' });
      expect(await app.admin.history(TOPIC, id)).toEqual(entry);
      expect(await app.queue.wait(defineTopic(TOPIC), id)).toEqual(entry);
    });

    it('outlasts a retry and a snooze', async () => {
      const app = await start({ retry: [1] });
      const first = await app.begin('a', placement);
      const { ended } = await startWaiting(app, 'a');
      first.reject(new Error('boom'));
      const second = await app.calls.next();
      second.resolve(second.message.snooze(1));
      (await app.calls.next()).resolve('third');
      expect(await ended).toMatchObject({ outcome: 'completed', attempt: 2, result: 'third' });
    });

    it('outlasts an attempt that has a successor', async () => {
      const app = await start();
      const first = await app.begin('a', placement);
      const before = await startWaiting(app, 'a');
      await app.queue.schedule(TOPIC, 'next', { id: 'a', ...LATER, ...placement });
      first.resolve('first');
      await app.settled();
      const after = await startWaiting(app, 'a');
      await app.queue.reschedule(TOPIC, 'a', { delay: 0 });
      (await app.calls.next()).resolve('second');
      for (const { ended } of [before, after]) {
        expect(await ended).toMatchObject({ payload: 'next', result: 'second' });
      }
    });

    it.each([
      ['`cancel`', ({ queue }) => queue.cancel(TOPIC, 'a')],
      ['`cancelAll`', ({ queue }) => queue.cancelAll(TOPIC, { idPrefix: 'a' })],
      ['a purge', ({ admin }) => admin.purge(TOPIC, { state: 'pending' })],
    ])('ends as cancelled by %s', async (_, remove) => {
      const app = await start();
      const { dueAt } = await app.queue.schedule(TOPIC, 1, { id: 'a', ...LATER, ...placement });
      const { ended } = await startWaiting(app, 'a');
      await remove(app);
      expect(await ended).toMatchObject({ outcome: 'cancelled', dueAt, attempt: 0, payload: 1 });
      expect(await app.admin.history(TOPIC, 'a')).toEqual(await ended);
    });

    it('ends at the cancel of a message that is still running', async () => {
      const app = await start();
      await app.begin('a', placement);
      const { ended } = await startWaiting(app, 'a');
      await app.queue.cancel(TOPIC, 'a');
      expect(await ended).toMatchObject({ outcome: 'cancelled', attempt: 1 });
      expect(await app.queue.wait(TOPIC, 'a')).toEqual(await ended);
    });

    it('outlasts the occurrences of a series', async () => {
      const app = await start();
      await app.queue.repeat(TOPIC, 1, { id: 's', every: '1h', ...placement });
      const { ended } = await startWaiting(app, 's');
      for (const how of ['resolve', 'reject']) {
        await app.queue.reschedule(TOPIC, 's', { delay: 0 });
        (await app.calls.next())[how](new Error('boom'));
        await app.settled();
      }
      await app.queue.cancel(TOPIC, 's');
      expect(await ended).toMatchObject({ outcome: 'cancelled', attempt: 0 });
    });

    it("never gives an earlier run's ending for a later `schedule`, awaited or not", async () => {
      const { queue } = await startEcho();
      for (const n of range(20)) {
        const scheduled = queue.schedule(TOPIC, n, { id: 'a', ...placement });
        if (n % 2) await scheduled;
        expect(await queue.wait(TOPIC, 'a')).toMatchObject({ result: n });
      }
    });
  });

  describe('`wait`', () => {
    it('is undefined for an id with no message and no ending', async () => {
      const { queue } = await start();
      expect(await queue.wait(TOPIC, 'a')).toBeUndefined();
    });

    it('joins a message that was kept', async () => {
      const app = await start();
      const call = await app.begin('a');
      const { status } = await app.queue.schedule(TOPIC, 'other', { id: 'a', ifExists: 'keep' });
      const { ended } = await startWaiting(app, 'a');
      call.resolve('done');
      expect([status, await ended]).toMatchObject(['kept', { payload: 'given', result: 'done' }]);
    });

    it('follows a dead letter that is replayed', async () => {
      const app = await start();
      await app.end('a', new Error('boom'));
      await app.admin.replay(TOPIC, 'a');
      const { ended } = await startWaiting(app, 'a');
      (await app.calls.next()).resolve('done');
      expect(await ended).toMatchObject({ outcome: 'completed', result: 'done' });
    });

    it('does not take news of an earlier run, which another call waits for, as its own', async () => {
      const { queue } = await startEcho();
      await queue.schedule(TOPIC, 'first', { id: 'a', ...LATER });
      const [, , , second] = await Promise.all([
        queue.wait(TOPIC, 'a'),
        queue.cancel(TOPIC, 'a'),
        queue.schedule(TOPIC, 'second', { id: 'a' }),
        queue.wait(TOPIC, 'a'),
      ]);
      expect(second).toMatchObject({ outcome: 'completed', result: 'second' });
    });

    it('gives each of many waiters its own copy, although one has left', async () => {
      const app = await start();
      const call = await app.begin('a');
      const waits = range(300).map(() => app.queue.wait(TOPIC, 'a'));
      const { ended } = await startWaiting(app, 'a', { timeout: 1 });
      expect(await ended).toMatchObject({ code: 'WAIT_TIMED_OUT' });
      call.resolve({ n: 1 });
      const results = (await Promise.all(waits)).map(({ result }) => result);
      expect([results, new Set(results).size]).toEqual([waits.map(() => ({ n: 1 })), 300]);
    });

    it('gives each of many ids its own ending, although `max` keeps only one', async () => {
      const { queue, admin } = await startEcho({ max: 1 });
      await admin.pause(TOPIC);
      await queue.scheduleMany(TOPIC, dueItems(200));
      const waits = Promise.all(range(200).map((id) => queue.wait(TOPIC, id)));
      await Promise.all(range(200).map((id) => queue.get(TOPIC, id)));
      await admin.resume(TOPIC);
      expect((await waits).map(({ result }) => result)).toEqual(range(200));
    });
  });
}
