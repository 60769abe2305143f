import { RetryAfterError } from 'nestjs-delay-queue';
import { batchHandler, handler } from '../../../support/app.js';
import { boom, listen, starter } from '../support.js';

export function lastAttemptSuite(options) {
  const start = starter(options);

  /** Resolves to what each attempt read, until the first death. */
  async function readUntilDead(retry, send, act = boom) {
    const seen = [];
    const note = (_, message) => (seen.push(message.isLastAttempt), act(message, seen.length));
    const { queue } = await start(handler('t', note, { retry }));
    const deaths = listen(queue, 'dead');
    await send(queue);
    await deaths.next();
    return seen;
  }
  const one = (own?) => (queue) => queue.schedule('t', 1, own);

  describe('isLastAttempt', () => {
    it.each([
      ['no retries', false, undefined, [true]],
      ['a ladder', [0, 0], undefined, [false, false, true]],
      ['a backoff', { attempts: 2, delay: 1 }, undefined, [false, true]],
      ['a function', (attempt) => attempt < 2 && 0, undefined, [false, false]],
      ["the message's own ladder", false, [0], [false, true]],
      ["the message's own `false`, over a function", () => 0, false, [true]],
    ])('follows %s', async (_, retry, own, expected) => {
      expect(await readUntilDead(retry, one({ retry: own }))).toEqual(expected);
    });

    it('is not moved by a snooze', async () => {
      const act = ({ snooze }, call) => (call % 2 ? snooze(0) : boom());
      expect(await readUntilDead([0], one(), act)).toEqual([false, false, true, true]);
    });

    it('leaves the pause to a RetryAfterError', async () => {
      const act = () => Promise.reject(new RetryAfterError(0));
      expect(await readUntilDead(['1h'], one(), act)).toEqual([false, true]);
    });

    it('is true in a series whose retry would pass the next occurrence', async () => {
      const send = async (queue) => {
        await queue.repeat('t', 1, { id: 's', every: '1h' });
        await queue.reschedule('t', 's', { delay: 0 });
      };
      expect(await readUntilDead([0, '2h', 0], send)).toEqual([false, true]);
    });

    it("is each message's own in a batch, and for `take`", async () => {
      const seen = [];
      const note = (all) => seen.push(...all.map(({ isLastAttempt }) => isLastAttempt));
      const { queue } = await start(batchHandler('t', note, { maxSize: 2 }));
      const completed = listen(queue, 'completed');
      for (const topic of ['t', 'taken'])
        await queue.scheduleMany(topic, [{ payload: 1, retry: false }, { payload: 2 }]);
      for (let n = 0; n < 2; n++) await completed.next();
      for (let n = 0; n < 2; n++) {
        const taken = await queue.take('taken');
        note([taken]);
        await taken.ack();
      }
      expect(seen).toEqual([true, false, true, false]);
    });
  });
}
