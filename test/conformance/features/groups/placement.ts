import { NonRetryableError } from 'nestjs-delay-queue';
import { collect, CONSUMERS, groupsOf, startBatches, startSteps } from './support.js';

const placeOf = ({ group, priority }) => [group, priority];

export function placementSuite(options) {
  async function start(more?) {
    const app = await startSteps(options, more);
    return { ...app, placeOf: async (id) => placeOf(await app.queue.get('t', id)) };
  }

  describe("a message's group and priority", () => {
    it('are taken by `schedule`, `scheduleMany` and `repeat`, and shown by each read', async () => {
      const { queue, admin } = await start();
      await queue.schedule('t', null, { id: 1, delay: '1h', group: 'a', priority: 1 });
      await queue.scheduleMany('t', [
        { payload: null, id: 2, delay: '2h', group: 'b' },
        { payload: null, id: 3, delay: '3h', priority: 5 },
      ]);
      await queue.repeat('t', null, { id: 4, every: '4h', group: 'c', priority: 2 });
      const found = await Promise.all([1, 2, 3, 4].map((id) => queue.get('t', id)));
      expect(found.map(placeOf)).toEqual([
        ['a', 1],
        ['b', 3],
        [undefined, 5],
        ['c', 2],
      ]);
      expect(found[2]).not.toHaveProperty('group');
      expect(await admin.list('t', { state: 'pending' })).toEqual(found);
      expect(await collect(admin.scan('t'))).toEqual(expect.arrayContaining(found));
    });

    it('are absent from a message that has only the defaults', async () => {
      const { queue, add, next } = await start();
      await add('a1', { delay: '1h' });
      await add('_1', { group: null, priority: 3 });
      await add('_2', { group: undefined, priority: undefined });
      for (const message of [await queue.get('t', '_1'), await next(), await next()]) {
        expect(['group' in message, 'priority' in message]).toEqual([false, false]);
      }
    });

    it.each(CONSUMERS)('reach %s, and are listed when running and dead', async (consumer) => {
      const { admin, add, next, end, started } = await start({ consumer });
      await add('a1 b1', { priority: 2 });
      expect([await next(), await next()].map(placeOf)).toEqual([
        ['a', 2],
        ['b', 2],
      ]);
      await end('b1', new NonRetryableError('never'));
      expect(await started()).toBe('');
      expect((await admin.list('t', { state: 'running' })).map(placeOf)).toEqual([['a', 2]]);
      expect((await admin.list('t', { state: 'dead' })).map(placeOf)).toEqual([['b', 2]]);
    });

    it('reach a batch handler', async () => {
      const { add, batches } = await startBatches(options, {});
      await add('a1', { priority: 4 });
      expect((await batches.next()).messages.map(placeOf)).toEqual([['a', 4]]);
    });

    it('name one group by a number, a bigint or its digits', async () => {
      const { admin, add } = await start();
      for (const [n, group] of [7, 7n, '7', 0].entries()) await add(`_${n}`, { group });
      expect(await groupsOf(admin)).toEqual([
        { group: '0', pending: 1, running: 0 },
        { group: '7', pending: 3, running: 0 },
      ]);
    });

    it("are the new call's after a replacement, as an id is unique in its topic", async () => {
      const { admin, add, placeOf, started } = await start();
      await add('_1');
      for (const [more, place] of [
        [{ group: 'a', priority: 1 }, ['a', 1]],
        [{ group: 'b' }, ['b', 3]],
        [{ priority: 5 }, [undefined, 5]],
        [{}, [undefined, undefined]],
      ]) {
        expect(await add('_1', more)).toMatchObject([{ status: 'replaced' }]);
        expect(await placeOf('_1')).toEqual(place);
        expect(await groupsOf(admin)).toEqual([
          { group: place[0] ?? null, pending: 1, running: 0 },
        ]);
      }
      expect(await started()).toBe('_1');
    });

    it("stay under `ifExists: 'keep'`", async () => {
      const { add, placeOf } = await start();
      await add('a1', { priority: 1 });
      const other = { group: 'b', priority: 5, ifExists: 'keep' };
      expect(await add('a1', other)).toMatchObject([{ status: 'kept' }]);
      expect(await placeOf('a1')).toEqual(['a', 1]);
    });

    it("are the new call's for a successor, and over a dead letter", async () => {
      const { add, started, end, next, placeOf: stored } = await start();
      await add('a1 a2', { priority: 1 });
      expect(await started()).toBe('a1 a2');
      await end('a2', new NonRetryableError('never'));
      await add('a1', { group: 'b', priority: 5 });
      await add('a2', { group: null, delay: '1h' });
      expect(await stored('a1')).toEqual(['b', 5]);
      expect(await stored('a2')).toEqual([undefined, undefined]);
      await end('a1');
      expect(await next()).toMatchObject({ id: 'a1', group: 'b', priority: 5 });
    });

    it("are the new call's after a `repeat`, even one that is kept", async () => {
      const { queue, admin, placeOf } = await start();
      const repeat = (more) => queue.repeat('t', null, { id: 's', every: '1h', ...more });
      const { dueAt } = await repeat({});
      for (const [more, place] of [
        [{ group: 'a', priority: 1 }, ['a', 1]],
        [{}, [undefined, undefined]],
        [{ group: 'b' }, ['b', 3]],
      ]) {
        expect(await repeat(more)).toEqual({ id: 's', dueAt, status: 'kept' });
        expect(await placeOf('s')).toEqual(place);
      }
      expect(await repeat({ every: '2h', group: 'c' })).toMatchObject({ status: 'replaced' });
      expect(await groupsOf(admin)).toEqual([{ group: 'c', pending: 1, running: 0 }]);
    });

    it('change for the next occurrence when a running series is kept', async () => {
      const { queue, admin, started, end } = await start();
      await queue.repeat('t', null, { id: 's', every: '1h', group: 'a' });
      await queue.reschedule('t', 's', { delay: 0 });
      expect(await started()).toBe('s');
      const again = await queue.repeat('t', null, { id: 's', every: '1h', group: 'b' });
      expect(again.status).toBe('kept');
      await end('s');
      expect(await groupsOf(admin)).toEqual([{ group: 'b', pending: 1, running: 0 }]);
    });

    it('are kept by `reschedule`, a snooze, a retry, `replay` and `replayAll`', async () => {
      const { queue, admin, add, next, end, snooze } = await start({
        handlerDefaults: { retry: [0] },
      });
      const never = new NonRetryableError('never');
      await add('a1', { priority: 5, delay: '1h' });
      for (const step of [
        () => queue.reschedule('t', 'a1', { delay: 0 }),
        () => snooze('a1', 0),
        () => end('a1', new Error('again')),
        () => end('a1', never).then(() => admin.replay('t', 'a1')),
        () => end('a1', never).then(() => admin.replayAll('t')),
      ]) {
        await step();
        expect(await groupsOf(admin)).toEqual([{ group: 'a', pending: 1, running: 0 }]);
        expect(placeOf(await next())).toEqual(['a', 5]);
      }
    });

    it("are kept by a series' next occurrence, and by its dead letter", async () => {
      const { queue, admin, next, end, placeOf } = await start();
      await queue.repeat('t', null, { id: 's', every: '1h', group: 'a', priority: 2 });
      await queue.reschedule('t', 's', { delay: 0 });
      await end((await next()).id, new NonRetryableError('never'));
      expect(await placeOf('s')).toEqual(['a', 2]);
      await admin.replay('t', 's:failed');
      expect(await next()).toMatchObject({ id: 's:failed', group: 'a', priority: 2 });
    });
  });
}
