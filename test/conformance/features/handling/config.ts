import { batchHandler, handler } from '../../../support/app.js';
import { deferred, inbox, until } from '../../../support/waiting.js';
import { boom, dueItems, listen } from '../support.js';
import { startWith } from './support.js';

/** A handler of `t` whose calls each end when the test says so. */
function gated(settings) {
  const [calls, all] = [inbox(), deferred()];
  const count = { running: 0 };
  const handle = async () => {
    count.running++;
    await Promise.race([all.promise, new Promise((end) => calls.push(end))]);
    count.running--;
  };
  return { provider: handler('t', handle, settings), calls, count, endAll: all.resolve };
}

export function configSuite(options) {
  describe("the module's `handlers`", () => {
    it('override the decorator option by option, and the decorator the defaults', async () => {
      const more = {
        handlerDefaults: { retry: false, history: { for: '1h' } },
        handlers: { t: { retry: [0, 0], keepDead: undefined }, u: { history: false } },
      };
      const { queue, admin } = await startWith(
        options,
        more,
        handler('t', boom, { retry: ['1h'], keepDead: false }),
        handler('u', boom),
      );
      const deaths = listen(queue, 'dead');
      await queue.schedule('t', 1, { id: 'a' });
      expect(await deaths.next()).toMatchObject({ topic: 't', attempt: 3 });
      await queue.schedule('u', 1, { id: 'a' });
      expect(await deaths.next()).toMatchObject({ topic: 'u', attempt: 1 });
      expect(await queue.get('t', 'a')).toBeUndefined();
      expect(await admin.history('t', 'a')).toMatchObject({ outcome: 'dead' });
      expect(await queue.get('u', 'a')).toMatchObject({ state: 'dead' });
      expect(await admin.history('u', 'a')).toBeUndefined();
    });

    it('can lift a default `keepDead` with `{}`', async () => {
      const more = {
        handlerDefaults: { retry: false, keepDead: false },
        handlers: { t: { keepDead: {} } },
      };
      const { queue } = await startWith(options, more, handler('t', boom), handler('u', boom));
      const deaths = listen(queue, 'dead');
      for (const topic of ['t', 'u']) {
        await queue.schedule(topic, 1, { id: 'a' });
        await deaths.next();
      }
      expect(await queue.get('t', 'a')).toMatchObject({ state: 'dead' });
      expect(await queue.get('u', 'a')).toBeUndefined();
    });

    it('take numbers as environment variables give them, for a batch too', async () => {
      const sizes = inbox();
      const provider = batchHandler('t', ({ length }) => sizes.push(length), { maxSize: 100 });
      const { queue } = await startWith(options, { handlers: { t: { maxSize: '2' } } }, provider);
      await queue.scheduleMany('t', dueItems(3));
      expect([await sizes.next(), await sizes.next()]).toEqual([2, 1]);
    });
  });

  describe('setConcurrency', () => {
    it('starts more calls at once, and lets running ones finish when it is lowered', async () => {
      const { provider, calls, count, endAll } = gated({ concurrency: 1 });
      const { queue, admin } = await startWith(options, {}, provider);
      const completed = listen(queue, 'completed');
      await queue.scheduleMany('t', dueItems(10));
      const ends = [await calls.next()];
      queue.setConcurrency('t', 3);
      ends.push(await calls.next(), await calls.next());
      expect(await admin.counts('t')).toMatchObject({ running: 3, pending: 7 });

      queue.setConcurrency('t', 1);
      for (const end of ends.splice(1)) {
        end();
        await completed.next();
      }
      expect(await admin.counts('t')).toMatchObject({ running: 1, pending: 7 });
      ends[0]();
      await calls.next();
      expect(count.running).toBe(1);
      endAll();
    });

    it('holds for a claim that is already on its way', async () => {
      const { provider, calls, count, endAll } = gated({ concurrency: 1 });
      const { queue, admin } = await startWith(options, {}, provider);
      await queue.scheduleMany('t', dueItems(10));
      await calls.next();
      // The second call then follows the claim in the same turn of the event loop.
      await new Promise(setImmediate);
      queue.setConcurrency('t', 8);
      await new Promise(setImmediate);
      queue.setConcurrency('t', 2);
      await calls.next();
      await until(async () => (await admin.counts('t')).running === 2);
      expect(count.running).toBe(2);
      expect(await admin.list('t', { state: 'pending' })).toMatchObject(
        Array(8).fill({ attempt: 0 }),
      );
      endAll();
    });
  });
}
