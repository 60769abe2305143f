import { handler } from '../../support/app.js';
import { abortCode, freeze } from '../../support/scripted.js';
import { until } from '../../support/waiting.js';
import { boom, listen, starter } from './support.js';

export function eventSuite(options) {
  const start = starter(options);

  describe('events', () => {
    it('tell of a success once the store has it, and not of a snooze', async () => {
      let calls = 0;
      const { queue } = await start(handler('t', (_, { snooze }) => calls++ || snooze(0)));
      const completed = listen(queue, 'completed');
      await queue.schedule('t', null, { id: 7, delay: 0 });
      const event = { topic: 't', id: '7', attempt: 1, durationMs: expect.any(Number) };
      expect(await completed.next()).toEqual(event);
      expect(calls).toBe(2);
      expect(await queue.get('t', 7)).toBeUndefined();
    });

    it('tell of each retry and of the dead letter, with what was thrown', async () => {
      const error = new Error('no');
      const { queue } = await start(handler('t', () => Promise.reject(error), { retry: [5] }));
      const [retrying, dead] = [listen(queue, 'retrying'), listen(queue, 'dead')];
      await queue.schedule('t', null, { id: 'a', delay: 0 });
      expect(await dead.next()).toEqual({ topic: 't', id: 'a', attempt: 2, error });
      expect(dead.items[0].error).toBe(error);
      expect(retrying.items).toEqual([{ topic: 't', id: 'a', attempt: 1, error, delayMs: 5 }]);
      expect(await queue.get('t', 'a')).toMatchObject({ state: 'dead' });
    });

    it('tell of a lease that a blocked event loop lost', async () => {
      let calls = 0;
      const blockOnce = (_, { signal }) => calls++ || (freeze(320), abortCode(signal));
      const { queue } = await start(handler('t', blockOnce, { lease: 300 }));
      const [lost, completed] = [listen(queue, 'leaseLost'), listen(queue, 'completed')];
      await queue.schedule('t', null, { id: 'a', delay: 0 });
      expect(await lost.next()).toEqual({ topic: 't', id: 'a', attempt: 1 });
      expect(await completed.next()).toMatchObject({ id: 'a', attempt: 1 });
    });

    it('tell of taken messages too', async () => {
      const { queue } = await start();
      const [retrying, completed] = [listen(queue, 'retrying'), listen(queue, 'completed')];
      await queue.scheduleMany('t', [
        { delay: 0, id: 'a' },
        { delay: 0, id: 'b' },
      ]);
      await (await queue.take('t')).ack();
      await (await queue.take('t')).fail(new Error('no'));
      expect([completed.items, retrying.items]).toMatchObject([[{ id: 'a' }], [{ id: 'b' }]]);
    });

    it('are not harmed by a listener that throws, rejects, hangs or has left', async () => {
      const { queue, logs } = await start(handler('t', () => {}));
      const left = [];
      queue.on('completed', boom);
      queue.on('completed', async () => boom());
      queue.on('completed', () => new Promise(() => {}));
      const stop = queue.on('completed', ({ id }) => (left.push(id), stop()));
      const completed = listen(queue, 'completed');
      for (const id of ['a', 'b']) {
        await queue.schedule('t', null, { id, delay: 0 });
        expect(await completed.next()).toMatchObject({ id });
      }
      expect(left).toEqual(['a']);
      const complaints = () => logs.filter(({ text }) => text.includes('listener threw "boom"'));
      await until(() => complaints().length === 4);
    });

    it('refuse a mistyped name', async () => {
      const { queue } = await start();
      expect(() => queue.on('failed', () => {})).toThrow(/'retrying' or 'dead'/);
      expect(() => queue.on('dead')).toThrow('`listener`');
    });
  });
}
