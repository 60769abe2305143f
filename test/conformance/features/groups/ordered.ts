import { NonRetryableError } from 'nestjs-delay-queue';
import { freeze } from '../../../support/scripted.js';
import { CONSUMERS, startSteps } from './support.js';

const AGAIN = new Error('again');
const NEVER = new NonRetryableError('never');
const SERIES = { id: 'a1', every: '1d', group: 'a' };

export function orderedSuite(options) {
  describe.each(CONSUMERS)('for %s, an ordered group', (consumer) => {
    const start = (handlerDefaults?, more?) =>
      startSteps(options, {
        consumer,
        settings: { perGroup: { ordered: true, ...more } },
        handlerDefaults,
      });

    /** `a1` runs, and `a2` is due with a better priority, so only a hold can keep it back. */
    async function startRunning({ isSeries = false, ...handlerDefaults } = {}) {
      const app = await start(handlerDefaults);
      if (isSeries) {
        await app.queue.repeat('t', null, SERIES);
        await app.queue.reschedule('t', 'a1', { delay: 0 });
      } else await app.add('a1');
      expect((await app.next()).id).toBe('a1');
      await app.add('a2', { priority: 1 });
      return app;
    }

    /** The same, once `a1` has failed and waits an hour for its retry. */
    async function startHeld(more?) {
      const app = await startRunning(more);
      await app.end('a1', AGAIN);
      expect(await app.started()).toBe('');
      return app;
    }

    it('runs one at a time and keeps 1, 2, 3 through retries, beside other groups', async () => {
      const { add, started, next, end } = await start({ retry: [10] });
      await add('a1 a2 a3 b1 _1 _2');
      expect(await started()).toBe('a1 b1 _1');
      for (const [id, error, following] of [
        ['a1', AGAIN, 'a1'],
        ['a1', undefined, 'a2'],
        ['_1', AGAIN, '_1'],
        ['a2', undefined, 'a3'],
        ['_1', undefined, '_2'],
      ]) {
        await end(id, error);
        expect((await next()).id).toBe(following);
      }
    });

    it('is not held by a message that has not started', async () => {
      const { add, started } = await start();
      await add('a1', { delay: '1h', priority: 1 });
      await add('a2');
      expect(await started()).toBe('a2');
    });

    it('is held through a retry, a snooze and `reschedule`, until a success', async () => {
      const { queue, add, started, end, snooze } = await startHeld();
      const move = (delay) => queue.reschedule('t', 'a1', { delay });
      for (const [step, ids] of [
        [() => move('2h'), ''],
        [() => add('a1', { ifExists: 'keep' }), ''],
        [() => add('b1'), 'b1'],
        [() => move(0), 'a1'],
        [() => snooze('a1', '1h'), ''],
        [() => move(0), 'a1'],
        [() => end('a1'), 'a2'],
      ]) {
        await step();
        expect([String(step), await started()]).toEqual([String(step), ids]);
      }
    });

    it('is held through a snooze of the first attempt', async () => {
      const { started, snooze } = await startRunning();
      await snooze('a1', '1h');
      expect(await started()).toBe('');
    });

    it('is held through a lost lease', async () => {
      const { next } = await startRunning({ lease: 200 });
      freeze(220);
      expect(await next()).toMatchObject({ id: 'a1', attempt: 1 });
    });

    it('stays held when its other messages go', async () => {
      const { queue, add, started } = await startHeld();
      await queue.cancel('t', 'a2');
      await add('a3');
      expect(await started()).toBe('');
    });

    it('is let go by a death, and a replay queues anew', async () => {
      const { queue, admin, add, started, end } = await startHeld();
      await queue.reschedule('t', 'a1', { delay: 0 });
      await end(await started(), AGAIN);
      expect(await started()).toBe('a2');
      await add('a3');
      expect(await admin.replay('t', 'a1')).toBe('replayed');
      await end('a2');
      expect(await started()).toBe('a3');
      await end('a3');
      expect(await started()).toBe('a1');
    });

    it.each([
      ['cancelled', ({ queue }) => queue.cancel('t', 'a1')],
      ['cancelled with others', ({ queue }) => queue.cancelAll('t', { idPrefix: 'a1' })],
      ['replaced', ({ add }) => add('a1')],
      ['replaced in another group', ({ add }) => add('a1', { group: 'b', delay: '1h' })],
      ['replaced by a series', ({ queue }) => queue.repeat('t', null, SERIES)],
    ])('is let go when its holder is %s, and wakes a waiting consumer', async (_, letGo) => {
      const app = await startHeld();
      const waiting = app.next();
      await letGo(app);
      expect([(await waiting).id, await app.started()]).toEqual(['a2', '']);
    });

    it('is let go by a purge', async () => {
      const { admin, add, started } = await startHeld();
      expect(await admin.purge('t', { state: 'pending' })).toBe(2);
      await add('a3');
      expect(await started()).toBe('a3');
    });

    it.each([
      ['cancelled', ({ queue }) => queue.cancel('t', 'a1')],
      ['replaced, and the successor queues anew', ({ add }) => add('a1')],
      ['replaced in another group', ({ add }) => add('a1', { group: 'b', delay: '1h' })],
    ])('is let go only once the attempt ends, if a running message is %s', async (_, letGo) => {
      const app = await startRunning();
      await letGo(app);
      expect(await app.started()).toBe('');
      await app.end('a1', AGAIN);
      expect(await app.started()).toBe('a2');
    });

    it('is not let go by a purge while an attempt runs', async () => {
      const { admin, add, started, end } = await startRunning();
      expect(await admin.purge('t', { state: 'pending' })).toBe(1);
      await add('a3');
      expect(await started()).toBe('');
      await end('a1', AGAIN);
      expect(await started()).toBe('');
    });

    it.each([
      ['succeeds', undefined],
      ['fails for good', NEVER],
    ])('is held by the retry of an occurrence, and let go when that %s', async (_, error) => {
      const { queue, started, end } = await startHeld({ isSeries: true });
      expect((await queue.repeat('t', 'new', SERIES)).status).toBe('kept');
      expect(await started()).toBe('');
      await queue.reschedule('t', 'a1', { delay: 0 });
      expect(await started()).toBe('a1');
      await end('a1', error);
      expect(await started()).toBe('a2');
      expect(await queue.get('t', 'a1')).toMatchObject({ state: 'pending', attempt: 0 });
    });

    it('is let go when `repeat` moves its holder to another group', async () => {
      const { queue, add, started } = await startHeld({ isSeries: true });
      await queue.repeat('t', null, { ...SERIES, group: 'b' });
      await add('b1');
      expect(await started()).toBe('a2 b1');
    });

    it('obeys its rate limit too, holder included', async () => {
      const rateLimit = { max: 2, per: '1h' };
      const { add, started, end } = await start({ retry: [0, 0] }, { rateLimit });
      await add('a1 a2');
      for (const id of ['a1', 'a1']) {
        expect(await started()).toBe(id);
        await end(id, AGAIN);
      }
      expect(await started()).toBe('');
    });
  });
}
