import { batchHandler } from '../../../support/app.js';
import { LATER, range, TOPIC } from '../../../support/scripted.js';
import { deferred } from '../../../support/waiting.js';
import { PLACEMENTS } from '../handling/support.js';
import { dueItems, starter } from '../support.js';
import { startKeeping, warnings } from './support.js';

export function progressSuite(options) {
  async function start(settings?, more?) {
    const app = await startKeeping(
      { ...(await options()), ...more },
      { history: false, ...settings },
    );
    return { ...app, shown: async (id) => (await app.queue.get(TOPIC, id)).progress };
  }

  describe.each(PLACEMENTS)('`progress`, %s,', (_, placement) => {
    it('shows the last value of each running message, with no history', async () => {
      const { queue, admin, begin, shown } = await start();
      const [a, b] = [await begin('a', placement), await begin('订单 b', placement)];
      expect(await queue.get(TOPIC, 'a')).not.toHaveProperty('progress');
      const { progress } = a.message;
      for (const value of [
        0,
        null,
        'half way',
        { at: new Date(5), bytes: Buffer.of(255, 32) },
        undefined,
        7,
      ]) {
        await Promise.all([progress(value), b.message.progress([value ?? 1])]);
        expect([await shown('a'), await shown('订单 b')]).toEqual([value, [value ?? 1]]);
      }
      expect((await admin.inspect(TOPIC, 'a')).message.progress).toBe(7);
    });

    it('is of one attempt, and one that has ended stores nothing', async () => {
      const { queue, begin, calls, reaches, shown } = await start({ retry: ['1h'] });
      const first = await begin('a', placement);
      await first.message.progress('first');
      first.reject(new Error('boom'));
      expect(await reaches('a', 'pending')).not.toHaveProperty('progress');

      await queue.reschedule(TOPIC, 'a', { delay: 0 });
      const second = await calls.next();
      await first.message.progress('late');
      expect(await shown('a')).toBeUndefined();
      await second.message.progress('second');
      second.reject(new Error('boom'));
      expect(await reaches('a', 'dead')).not.toHaveProperty('progress');
    });

    it('of a cancelled attempt is not shown for the next message of its id', async () => {
      const { queue, begin, shown } = await start();
      const { message } = await begin('a', placement);
      await message.progress('before');
      await queue.cancel(TOPIC, 'a');
      await queue.schedule(TOPIC, 1, { id: 'a', ...LATER, ...placement });
      await message.progress('after');
      expect(await shown('a')).toBeUndefined();
    });
  });

  describe('`progress`', () => {
    it('ends on the last of many calls', async () => {
      const { begin, shown } = await start();
      const { message } = await begin('a');
      await Promise.all(range(1000).map((n) => message.progress(n)));
      expect(await shown('a')).toBe(999);
    });

    it('takes 4 KiB, and warns once for each attempt of values that it cannot store', async () => {
      const serializer = { serialize: (value) => value.toString(), deserialize: String };
      const app = await start({}, { serializer });
      const most = 'x'.repeat(4096);
      for (const [id, values] of [
        ['a', [`${most}x`, null]],
        ['b', [null, `${most}x`]],
      ]) {
        const { message } = await app.begin(id);
        for (const value of [most, ...values]) await message.progress(value);
        expect(await app.shown(id)).toBe(most);
      }
      expect(warnings(app)).toEqual([
        expect.stringMatching(/"a".* progress.*4097 bytes/),
        expect.stringMatching(/"b".* progress.*threw TypeError/),
      ]);
    });

    it('that cannot be decoded leaves the message readable', async () => {
      const serializer = {
        serialize: (value) => (value === 1 ? '{' : JSON.stringify(value)),
        deserialize: JSON.parse,
      };
      const { queue, begin } = await start({}, { serializer });
      await (await begin('a')).message.progress(1);
      const { payload, progress } = await queue.get(TOPIC, 'a');
      expect([payload, progress]).toEqual(['given', undefined]);
    });

    it('resolves after the shutdown too', async () => {
      const { begin, close } = await start();
      const { message } = await begin('a');
      await close();
      await expect(message.progress(1)).resolves.toBeUndefined();
    });

    it("is each message's own in a batch, and works for `take`", async () => {
      const [batch, released] = [deferred(), deferred()];
      const body = (messages) => (batch.resolve(messages), released.promise);
      const { queue } = await starter(options)(batchHandler(TOPIC, body, { maxSize: 2 }));
      await queue.scheduleMany(TOPIC, dueItems(2));
      await queue.schedule('taken', 2);
      const taken = await queue.take('taken');
      const messages = [...(await batch.promise), taken];
      await Promise.all(messages.map(({ progress, payload }) => progress(payload)));
      const found = await Promise.all(messages.map(({ topic, id }) => queue.get(topic, id)));
      released.resolve();
      await taken.ack();
      expect(found.map(({ progress }) => progress)).toEqual([0, 1, 2]);
    });
  });
}
