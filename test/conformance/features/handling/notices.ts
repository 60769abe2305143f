import { defineTopic } from 'nestjs-delay-queue';
import { z } from 'zod';
import { batchHandler, deadHandler, handler } from '../../../support/app.js';
import { deferred, inbox, until } from '../../../support/waiting.js';
import { mourner } from '../../../redis/tracked.js';
import { boom, listen, starter } from '../support.js';
import { loseLease, PLACEMENTS, startEndings, startWith } from './support.js';

export function noticeSuite(options) {
  const start = starter(options);

  describe('@OnDead', () => {
    it.each(PLACEMENTS)('gets the payload and how it died, %s', async (_, placement) => {
      const calls = inbox();
      const fail = () => Promise.reject(new Error('no "way"', { cause: '网络/\0' }));
      const { queue, admin } = await start(
        handler('t', fail, { retry: [0] }),
        deadHandler('t', (...args) => calls.push(args)),
      );
      const [id, payload] = ['\ufeffa b|订单', { at: new Date(5), big: 1n }];
      await queue.schedule('t', payload, { id, ...placement });
      const error = 'no "way": 网络/\0';
      expect(await calls.next()).toEqual([
        payload,
        { id, topic: 't', attempt: 2, error, ...placement },
      ]);
      expect(await queue.get('t', id)).toMatchObject({ state: 'dead', lastError: error });
      expect(await admin.topics()).toEqual(['t']);
    });

    it('hears of a death by lost leases', async () => {
      const { notices, provider } = mourner('t');
      const { queue } = await start(handler('t', loseLease, { lease: 100 }), provider);
      await queue.schedule('t', 'poison', { id: 'a' });
      const error = expect.stringContaining('lease was lost 5 times');
      expect(await notices.next()).toEqual({
        payload: 'poison',
        id: 'a',
        topic: 't',
        attempt: 1,
        error,
      });
    });

    it('gets every death of an id, whatever is done to the id meanwhile', async () => {
      const [ids, blocked] = [inbox(), deferred()];
      const slow = deadHandler(
        't',
        (payload, { id }) => (ids.push(`${id} ${payload}`), blocked.promise),
      );
      const oneAtATime = async () => ({
        ...(await options()),
        handlerDefaults: { concurrency: 1 },
      });
      const { queue, admin, die, succeed, deaths } = await startEndings(oneAtATime, {}, slow);
      await die('first');
      await die('a');
      await admin.replay('t', 'a');
      await deaths.next();
      await queue.cancel('t', 'a');
      await die('a');
      await succeed('a');
      await die('b');
      await admin.purge('t', { state: 'dead' });
      await queue.cancelAll('t', { group: null });
      await admin.pause('t');
      blocked.resolve();
      await until(() => ids.items.length === 5);
      expect(ids.items).toEqual(['first die', 'a die', 'a die', 'a die', 'b die']);
    });

    it('hears nothing of a retry, or of an attempt that was cancelled or superseded', async () => {
      const { notices, provider } = mourner('t');
      const { queue } = await startWith(options, { handlerDefaults: { retry: [0] } }, provider);
      for (const [id, disturb] of [
        ['cancelled', () => queue.cancel('t', 'cancelled')],
        ['superseded', () => queue.schedule('t', 1, { id: 'superseded', delay: '1h' })],
        ['taken', () => {}],
      ]) {
        await queue.schedule('t', 1, { id });
        await (await queue.take('t')).fail();
        const last = await queue.take('t');
        await disturb();
        await last.fail('gone');
      }
      expect(await notices.next()).toMatchObject({ id: 'taken', attempt: 2, error: 'gone' });
      expect(notices.items).toHaveLength(1);
    });

    it('is retried by the default policy, then logged and dropped, with no event', async () => {
      const attempts = [];
      const { queue, logs } = await startWith(
        options,
        { handlerDefaults: { retry: [0, 0] } },
        handler('t', boom, { retry: false }),
        deadHandler(
          't',
          (_, { attempt }) => (attempts.push(attempt), Promise.reject(new Error('down'))),
        ),
      );
      const events = ['dead', 'retrying', 'completed'].map((name) => listen(queue, name));
      await queue.schedule('t', 'secret', { id: 'a' });
      const { level, text } = await until(() => logs.find((line) => line.text.includes('dropped')));
      expect([level, text]).toEqual([
        'error',
        'The @OnDead notice for message "a" of topic "t" failed on attempt 3 with "down". It is dropped.',
      ]);
      expect(attempts).toEqual([1, 1, 1]);
      expect(events.map(({ items }) => items.length)).toEqual([1, 0, 0]);
    });

    it("reports each failed occurrence under its series' id", async () => {
      const { notices, provider } = mourner('t');
      const repeat = { every: 30, id: 's', payload: 'p' };
      await start(handler('t', boom, { retry: false, repeat }), provider);
      const expected = { payload: 'p', id: 's', topic: 't', attempt: 1, error: 'boom' };
      expect([await notices.next(), await notices.next()]).toEqual([expected, expected]);
    });

    it('gets one notice for each message of a batch that dies, although no letter is kept', async () => {
      const { notices, provider } = mourner('t');
      const failOdd = (messages) => messages.forEach((one) => one.payload % 2 && one.fail('odd'));
      const settings = { maxSize: 10, retry: false, keepDead: false };
      const { queue, admin } = await start(batchHandler('t', failOdd, settings), provider);
      await queue.scheduleMany(
        't',
        [1, 2, 3].map((payload) => ({ payload })),
      );
      expect([(await notices.next()).payload, (await notices.next()).payload].sort()).toEqual([
        1, 3,
      ]);
      expect(await admin.counts('t')).toMatchObject({ dead: 0 });
    });

    it("gets the schema's output, or the payload as it is if that is what killed it", async () => {
      const topic = defineTopic('t', { schema: z.string().transform((text) => text.length) });
      const { notices, provider } = mourner('t');
      const { queue } = await start(handler(topic, boom, { retry: false }), provider);
      await queue.schedule(topic, 'four');
      expect(await notices.next()).toMatchObject({ payload: 4, error: 'boom' });
      await queue.schedule('t', true);
      expect(await notices.next()).toMatchObject({
        payload: true,
        error: expect.stringContaining('schema'),
      });
    });

    it('gets no payload for a message that could not be decoded', async () => {
      const { notices, provider } = mourner('t');
      const serializer = { serialize: () => Buffer.from('x'), deserialize: boom };
      const { queue } = await startWith(
        options,
        { serializer },
        handler('t', boom, { retry: false }),
        provider,
      );
      await queue.schedule('t', 1, { id: 'a' });
      expect(await notices.next()).toMatchObject({
        id: 'a',
        payload: undefined,
        error: expect.stringContaining('decoded'),
      });
    });
  });
}
