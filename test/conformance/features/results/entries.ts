import { LATER, TOPIC } from '../../../support/scripted.js';
import { PLACEMENTS } from '../handling/support.js';
import { longAgo } from '../support.js';
import { A_DATE, invalid, startKeeping } from './support.js';

export function entrySuite(options) {
  const start = async (settings?) => startKeeping(await options(), settings);

  describe.each(PLACEMENTS)('an entry of the history, %s,', (_, placement) => {
    const common = { dueAt: A_DATE, endedAt: A_DATE, payload: 'given', ...placement };
    const started = { ...common, startedAt: A_DATE, attempt: 1 };

    it('tells of a success, a death and a cancel', async () => {
      const { queue, admin, end } = await start();
      const result = { url: '订单|1', bytes: Buffer.of(255, 0, 255), at: new Date(5) };
      expect(await end('a', result, placement)).toEqual({
        ...started,
        outcome: 'completed',
        result,
      });
      expect(await end('a', new Error('a|b\n失败ÿ'), placement)).toEqual({
        ...started,
        outcome: 'dead',
        error: 'a|b\n失败ÿ',
      });
      await queue.schedule(TOPIC, 'given', { id: 'a', ...LATER, ...placement });
      await queue.cancel(TOPIC, 'a');
      expect(await admin.history(TOPIC, 'a')).toEqual({
        ...common,
        outcome: 'cancelled',
        attempt: 0,
      });
    });

    it('has the start of the last attempt, and no error of an earlier one', async () => {
      const { queue, admin, begin, reaches, calls } = await start({ retry: ['1h'] });
      (await begin('a', placement)).reject(new Error('at first'));
      await reaches('a', 'pending');
      const { dueAt } = await queue.schedule(TOPIC, 0, { delay: 20 });
      (await calls.next()).resolve();
      await queue.reschedule(TOPIC, 'a', { at: longAgo() });
      const second = await calls.next();
      const runningAtMs = Date.now();
      second.resolve(2);
      await reaches('a', undefined);

      const entry = await admin.history(TOPIC, 'a');
      expect(entry).toEqual({ ...started, outcome: 'completed', attempt: 2, result: 2 });
      expect(+entry.startedAt).toBeGreaterThanOrEqual(+dueAt - 2);
      expect(+entry.startedAt).toBeLessThanOrEqual(Math.min(runningAtMs + 2, +entry.endedAt));
    });

    it('has no result of an attempt that was cancelled, and no payload of one that was superseded', async () => {
      const { queue, admin, begin, settled } = await start();
      const calls = [await begin('cancelled', placement), await begin('superseded', placement)];
      await queue.cancel(TOPIC, 'cancelled');
      await queue.schedule(TOPIC, 'next', { id: 'superseded', group: 'other', ...LATER });
      for (const { resolve } of calls) resolve('done');
      await settled();
      expect(await admin.history(TOPIC, 'cancelled')).toEqual({ ...started, outcome: 'cancelled' });
      expect(await admin.history(TOPIC, 'superseded')).toEqual({
        ...started,
        outcome: 'completed',
        result: 'done',
        payload: undefined,
      });
    });

    it('tells of each occurrence of a series', async () => {
      const { queue, admin, calls, settled } = await start();
      await queue.repeat(TOPIC, 'given', { id: 's', every: '1h', ...placement });
      for (const [how, value, fields] of [
        ['resolve', 1, { outcome: 'completed', result: 1 }],
        ['reject', new Error('boom'), { outcome: 'dead', error: 'boom' }],
        ['resolve', 3, { outcome: 'completed', result: 3 }],
      ]) {
        await queue.reschedule(TOPIC, 's', { delay: 0 });
        (await calls.next())[how](value);
        await settled();
        expect(await admin.history(TOPIC, 's')).toEqual({ ...started, ...fields });
      }
    });

    it('has the payload, and no result, of a message that `take` ended', async () => {
      const { queue, admin } = await start();
      queue.setConcurrency(TOPIC, 0);
      await queue.schedule(TOPIC, 'given', { id: 'a', ...placement });
      await (await queue.take(TOPIC)).ack('ignored');
      expect(await admin.history(TOPIC, 'a')).toEqual({ ...started, outcome: 'completed' });
    });
  });

  describe('an entry of the history', () => {
    it.each([
      [{}, {}],
      [{ result: true }, { result: 'done' }],
      [{ payload: true, result: false }, { payload: 'given' }],
    ])('under %j has %j', async (kept, fields) => {
      const { end } = await start({ history: { for: '1h', ...kept } });
      const { result, payload } = await end('a', 'done');
      expect({ result, payload }).toEqual(fields);
    });

    it('keeps a falsy result, and has no key for `undefined`', async () => {
      const { end } = await start();
      for (const value of [null, false, 0, '']) expect((await end('a', value)).result).toBe(value);
      expect(await end('a')).not.toHaveProperty('result');
    });

    it('is shown by `inspect`, without a result and a payload that are over its limit', async () => {
      const { admin, end } = await start();
      const entry = await end('a', 'x'.repeat(200), { group: 'g' });
      const shown = async (maxPayloadBytes) =>
        (await admin.inspect(TOPIC, 'a', { maxPayloadBytes })).lastEnding;
      expect(await shown(300)).toEqual(entry);
      expect(await shown(100)).toEqual({ ...entry, result: undefined, payload: undefined });
    });

    it.each(['result', 'payload'])('fails the boot if `%s` is not a boolean', async (name) => {
      await expect(start({ history: { for: '1h', [name]: 'yes' } })).rejects.toMatchObject(
        invalid(`history.${name}`),
      );
    });
  });
}
