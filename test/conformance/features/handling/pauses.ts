import { NonRetryableError, RetryAfterError } from 'nestjs-delay-queue';
import { handler } from '../../../support/app.js';
import { boom, listen, starter } from '../support.js';
import { HOUR_MS, startWith } from './support.js';

/** A handler's body that throws these in turn. */
const throwing =
  (...errors) =>
  () => {
    throw errors.shift();
  };

export function pauseSuite(options) {
  const start = starter(options);

  describe('RetryAfterError', () => {
    it('changes only the next pause', async () => {
      const errors = throwing(new RetryAfterError('5ms'), new Error('again'));
      const { queue } = await start(handler('t', errors, { retry: ['1h', '2h'] }));
      const retries = listen(queue, 'retrying');
      await queue.schedule('t', 1);
      expect(await retries.next()).toMatchObject({ attempt: 1, delayMs: 5 });
      expect(await retries.next()).toMatchObject({ attempt: 2, delayMs: 2 * HOUR_MS });
    });

    it('waits until exactly a Date, and not at all for one that has passed', async () => {
      const dueAt = new Date(Date.now() + HOUR_MS);
      const errors = throwing(new RetryAfterError(new Date(0)), new RetryAfterError(dueAt));
      const { queue } = await start(handler('t', errors, { retry: ['9h', '9h'] }));
      const retries = listen(queue, 'retrying');
      await queue.schedule('t', 1, { id: 'a' });
      expect(await retries.next()).toMatchObject({ delayMs: 0 });
      await retries.next();
      expect(await queue.get('t', 'a')).toMatchObject({ state: 'pending', attempt: 2, dueAt });
    });

    it('uses an attempt, so a permanent one ends dead with its cause', async () => {
      const tooMany = () => Promise.reject(new RetryAfterError(0, { cause: new Error('429') }));
      const { queue } = await start(handler('t', tooMany, { retry: { attempts: 3, delay: '1h' } }));
      const deaths = listen(queue, 'dead');
      await queue.schedule('t', 1, { id: 'a' });
      expect(await deaths.next()).toMatchObject({ attempt: 3, error: { code: 'RETRY_AFTER' } });
      expect((await queue.get('t', 'a')).lastError).toBe(
        'The handler asked for a retry after 0 ms: 429',
      );
    });

    it('works for `take`', async () => {
      const { queue } = await start();
      const dueAt = new Date(Date.now() + HOUR_MS);
      await queue.schedule('t', 1, { id: 'a' });
      await (await queue.take('t')).fail(new RetryAfterError(dueAt));
      expect(await queue.get('t', 'a')).toMatchObject({ attempt: 1, dueAt });
    });
  });

  describe('a `retry` function', () => {
    it('gets each attempt and its error, and chooses the pause or the end', async () => {
      const errors = [new Error('a'), new RetryAfterError(2), new RetryAfterError(2)];
      const asked = [];
      const retry = (attempt, error) => (asked.push([attempt, error]), attempt < 3 && '7ms');
      const { queue } = await start(handler('t', throwing(...errors), { retry }));
      const [retries, deaths] = [listen(queue, 'retrying'), listen(queue, 'dead')];
      await queue.schedule('t', 1);
      expect(await deaths.next()).toMatchObject({ attempt: 3 });
      expect(retries.items.map(({ delayMs }) => delayMs)).toEqual([7, 2]);
      expect(asked).toEqual(errors.map((error, at) => [at + 1, error]));
    });

    it('cannot save a message from a NonRetryableError', async () => {
      const { queue } = await start(
        handler('t', throwing(new NonRetryableError()), { retry: () => 0 }),
      );
      const deaths = listen(queue, 'dead');
      await queue.schedule('t', 1);
      expect(await deaths.next()).toMatchObject({ attempt: 1 });
    });

    it.each([
      ['throws', () => throwing(new Error('oops'))(), 'oops'],
      ['returns nothing', () => {}, 'but is undefined'],
      ['is async', () => Promise.reject(new Error('late')), 'but is an object'],
    ])('gives way to the default if it %s', async (_, retry, reason) => {
      const more = { handlerDefaults: { retry: [3] } };
      const { queue, logs } = await startWith(options, more, handler('t', boom, { retry }));
      const [retries, deaths] = [listen(queue, 'retrying'), listen(queue, 'dead')];
      await queue.schedule('t', 1, { id: 'a' });
      expect(await deaths.next()).toMatchObject({ attempt: 2, error: { message: 'boom' } });
      expect(retries.items).toMatchObject([{ delayMs: 3 }]);
      expect(logs.find(({ text }) => text.includes('`retry` function')).text).toContain(reason);
    });
  });
}
