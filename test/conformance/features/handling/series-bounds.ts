import { handler } from '../../../support/app.js';
import { inbox, sleep, until } from '../../../support/waiting.js';
import { mourner } from '../../../redis/tracked.js';
import { boom, listen, starter } from '../support.js';
import { HOUR_MS, loseLease } from './support.js';

const NEW_YEAR = new Date('2100-01-01T00:00:00Z');

export function seriesBoundsSuite(options) {
  const start = starter(options);

  describe('startAt and endAt', () => {
    it('are inclusive, and `every` counts from startAt', async () => {
      const { queue } = await start();
      const firstOf = async (rule) => (await queue.repeat('t', 1, { id: 's', ...rule })).dueAt;
      expect(await firstOf({ every: '1h', startAt: NEW_YEAR })).toEqual(NEW_YEAR);
      expect(await firstOf({ cron: '@yearly', startAt: NEW_YEAR, endAt: NEW_YEAR })).toEqual(
        NEW_YEAR,
      );
      expect(await firstOf({ cron: '@daily', startAt: +NEW_YEAR + 1 })).toEqual(
        new Date('2100-01-02T00:00:00Z'),
      );
      const startAt = Date.now() - 2.5 * HOUR_MS;
      expect(+(await firstOf({ every: '1h', startAt }))).toBe(startAt + 3 * HOUR_MS);
    });

    it('are part of the rule, however they are written, and `get` and `list` show it', async () => {
      const { queue, admin } = await start();
      const declare = async (rule) => (await queue.repeat('t', 1, { id: 's', ...rule })).status;
      const rule = { cron: '0 9 * * 1-5', timeZone: 'Asia/Shanghai', startAt: NEW_YEAR };
      await declare(rule);
      expect((await queue.get('t', 's')).repeat).toEqual(rule);
      expect(await declare({ ...rule, startAt: '2100-01-01T08:00:00+08:00' })).toBe('kept');
      expect(await declare({ ...rule, startAt: +NEW_YEAR + 1 })).toBe('replaced');

      expect(await declare({ every: '1h' })).toBe('replaced');
      expect(await declare({ every: '1h', endAt: +NEW_YEAR })).toBe('replaced');
      const [{ repeat }] = await admin.list('t', { state: 'pending' });
      expect(repeat).toEqual({ every: HOUR_MS, endAt: NEW_YEAR });
      expect(await declare(repeat)).toBe('kept');
      await queue.schedule('t', 1, { id: 's', delay: '1h' });
      expect(await queue.get('t', 's')).not.toHaveProperty('repeat');
    });

    it('do not fire a start again when the rule around it changes', async () => {
      const { queue } = await start();
      const declare = (startAt, endAt) =>
        queue.repeat('t', 1, { id: 's', every: '1h', startAt, endAt });
      // On a slow machine, a start may be too old by the time that it is stored.
      const { dueAt: startAt } = await until(async () => {
        const result = await declare(new Date(), NEW_YEAR);
        return result.dueAt <= Date.now() && result;
      });
      const next = new Date(+startAt + HOUR_MS);
      const first = await queue.take('t');
      expect(await declare(startAt, +NEW_YEAR + 1)).toMatchObject({ dueAt: next });
      await first.ack();
      expect(await declare(startAt, +NEW_YEAR + 2)).toMatchObject({
        dueAt: next,
        status: 'replaced',
      });
      await expect(declare(startAt, +next - 1)).rejects.toThrow('no occurrence left');
      expect(await queue.get('t', 's')).toMatchObject({
        dueAt: next,
        repeat: { endAt: new Date(+NEW_YEAR + 2) },
      });
    });

    it('end a series after its last occurrence, which gets all its retries', async () => {
      const times = inbox();
      const fail = (_, { occurrenceAt }) => (times.push(+occurrenceAt), boom());
      const { notices, provider } = mourner('t');
      const { queue, admin } = await start(handler('t', fail, { retry: [20, 20] }), provider);
      // Over before its first retry. On a slow machine, it may be over before it is stored.
      const soon = await until(() => {
        const at = Date.now() + 30;
        return queue
          .repeat('t', 1, { id: 's', every: 10, startAt: at, endAt: at })
          .catch(() => false);
      });
      expect(await notices.next()).toMatchObject({ id: 's', attempt: 3 });
      expect(times.items).toEqual(Array(3).fill(+soon.dueAt));
      expect(await queue.get('t', 's')).toBeUndefined();
      expect(await admin.counts('t')).toMatchObject({ pending: 0, running: 0, dead: 1 });
    });

    it('leave nothing of a series whose last occurrence succeeds', async () => {
      const { queue, admin } = await start(handler('t', () => {}));
      const completed = listen(queue, 'completed');
      const startAt = new Date();
      const { dueAt } = await queue.repeat('t', 1, {
        id: 's',
        every: '1h',
        startAt: +startAt + 50,
        endAt: +startAt + HOUR_MS,
      });
      expect(+dueAt).toBe(+startAt + 50);
      await completed.next();
      expect(await admin.counts('t')).toMatchObject({ pending: 0, running: 0, dead: 0 });
      expect(await queue.cancel('t', 's')).toBe('missing');
    });

    it.each([
      [{ every: '1h', endAt: '2020-01-01T00:00:00Z' }, /no occurrence left/],
      [{ every: '1h', endAt: Date.now() + HOUR_MS / 2 }, /no occurrence left/],
      [
        { cron: '@yearly', startAt: +NEW_YEAR + 1, endAt: +NEW_YEAR + HOUR_MS },
        /no occurrence left/,
      ],
      [{ every: '1h', startAt: NEW_YEAR, endAt: +NEW_YEAR - 1 }, /`endAt` is before `startAt`/],
      [{ every: '1h', startAt: '2030-01-01' }, /`startAt` must be written with an offset/],
      [
        { every: '1h', endAt: 1_900_000_000 },
        /`endAt` is 1900000000, which looks like epoch seconds/,
      ],
      [{ every: '1h', endAt: new Date(NaN) }, /`endAt` is an invalid Date/],
    ])(
      'that leave nothing, or are unclear, are refused and change nothing (%#)',
      async (rule, message) => {
        const { queue } = await start();
        await queue.repeat('t', 'old', { id: 's', every: '1d' });
        await expect(queue.repeat('t', 'new', { id: 's', ...rule })).rejects.toMatchObject({
          code: 'INVALID_ARGUMENT',
          message: expect.stringMatching(message),
        });
        expect(await queue.get('t', 's')).toMatchObject({ payload: 'old' });
      },
    );

    it('on a handler are stored, or skipped if nothing is left', async () => {
      const { queue, logs } = await start(
        handler('t', boom, { repeat: { every: '1h', endAt: '2020-01-01T00:00:00Z' } }),
        handler('v', boom, {
          repeat: { every: '1h', startAt: Date.now() - 2, endAt: Date.now() + 60_000 },
        }),
        handler('u', boom, { repeat: { every: '1h', startAt: NEW_YEAR, endAt: NEW_YEAR } }),
      );
      expect(await queue.get('t', 'repeat')).toBeUndefined();
      expect(await queue.get('v', 'repeat')).toBeUndefined();
      expect(await queue.get('u', 'repeat')).toMatchObject({ dueAt: NEW_YEAR });
      expect(logs.filter(({ level }) => level !== 'log')).toEqual([]);
    });
  });

  describe('occurrenceAt', () => {
    /** Declares an hourly series that fell due just now, and resolves to that time. */
    const justDue = async (queue) =>
      (await queue.repeat('t', 1, { id: 's', every: '1h', startAt: Date.now() + 20 })).dueAt;

    it('is the same after a retry, a snooze and a replay, and then moves on', async () => {
      const seen = inbox();
      const steps = [boom, (message) => message.snooze(3), boom, () => {}];
      const handle = (_, message) => (seen.push(message), steps.shift()?.(message));
      const { queue, admin } = await start(handler('t', handle, { retry: [3] }));
      const deaths = listen(queue, 'dead');
      const first = await justDue(queue);
      await deaths.next();
      await admin.replay('t', 's:failed');
      await until(() => seen.items.length === 4);
      expect(seen.items.map(({ occurrenceAt }) => occurrenceAt)).toEqual(Array(4).fill(first));
      expect(seen.items.map(({ dueAt }) => dueAt > first)).toEqual([false, true, true, true]);
      expect(+(await queue.get('t', 's')).dueAt).toBe(+first + HOUR_MS);
    });

    it('is the same after lost leases', async () => {
      const seen = inbox();
      const handle = (_, message) => (
        seen.push(message.occurrenceAt),
        seen.items.length < 4 && loseLease(_, message)
      );
      const { queue } = await start(handler('t', handle, { lease: 100 }));
      const first = await justDue(queue);
      await until(() => seen.items.length >= 3);
      expect(seen.items.slice(0, 3)).toEqual(Array(3).fill(first));
    });

    it("stays the rule's time if the occurrence is put off, but not for an early extra run", async () => {
      const { queue } = await start();
      const first = await justDue(queue);
      await sleep(25);
      await queue.reschedule('t', 's', { delay: 5 });
      const late = await queue.take('t');
      expect([late.occurrenceAt, late.dueAt > first, await late.ack()]).toEqual([
        first,
        true,
        true,
      ]);

      await queue.reschedule('t', 's', { delay: 0 });
      const extra = await queue.take('t');
      expect(extra.occurrenceAt).toEqual(extra.dueAt);
      await extra.fail();
      await queue.reschedule('t', 's', { delay: 5 });
      const retried = await queue.take('t');
      expect([retried.occurrenceAt, await retried.ack()]).toEqual([extra.dueAt, true]);
    });

    it('is absent from a plain message', async () => {
      const { queue } = await start();
      await queue.schedule('t', 1);
      const message = await queue.take('t');
      expect(['occurrenceAt' in message, await message.ack()]).toEqual([false, true]);
    });
  });
}
