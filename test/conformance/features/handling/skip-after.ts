import { mourner } from '../../../redis/tracked.js';
import { handler } from '../../../support/app.js';
import { freeze } from '../../../support/scripted.js';
import { inbox, sleep, until } from '../../../support/waiting.js';
import { boom, listen, starter } from '../support.js';
import { HOUR_MS, PLACEMENTS } from './support.js';

const SKIP_AFTER_MS = 100;

export function skipAfterSuite(options) {
  /** Boots an app whose hourly series `s` is more than `SKIP_AFTER_MS` late when its topic resumes. */
  async function startLate(rule = () => ({})) {
    const [calls, events] = [inbox(), []];
    const { notices, provider } = mourner('t');
    const note = (_, message) => calls.push(message);
    const app = await starter(options)(handler('t', note, { history: { for: '1h' } }), provider);
    const { queue, admin } = app;
    for (const name of ['completed', 'retrying', 'dead', 'leaseLost'])
      queue.on(name, () => events.push(name));
    await admin.pause('t');
    const startAt = Date.now();
    const series = { id: 's', every: '1h', startAt, skipAfter: SKIP_AFTER_MS, ...rule(startAt) };
    await queue.repeat('t', 1, series);
    await sleep(SKIP_AFTER_MS + 10);
    await admin.resume('t');
    const skipped = () => until(() => app.logs.find(({ text }) => text.includes('skips')));
    return { ...app, calls, events, notices, startAt, skipped };
  }

  describe('skipAfter', () => {
    it.each(PLACEMENTS)('skips a late occurrence %s, with only a log line', async (_, where) => {
      const app = await startLate(() => where);
      const { queue, admin, startAt } = app;
      expect(await app.skipped()).toEqual({
        level: 'warn',
        text: expect.stringMatching(`"s" of topic "t" .* ${new Date(startAt).toISOString()}`),
      });
      expect(await queue.get('t', 's')).toMatchObject({
        state: 'pending',
        attempt: 0,
        dueAt: new Date(startAt + HOUR_MS),
      });
      expect(await admin.history('t', 's')).toBeUndefined();
      expect(await admin.counts('t')).toMatchObject({ pending: 1, running: 0, dead: 0 });
      expect([app.calls.items, app.events, app.notices.items]).toEqual([[], [], []]);
    });

    it.each(PLACEMENTS)(
      "ends a series %s as 'cancelled' by skipping its last",
      async (_, where) => {
        const app = await startLate((startAt) => ({ endAt: startAt + 60_000, ...where }));
        await app.skipped();
        expect(await app.queue.get('t', 's')).toBeUndefined();
        expect(await app.admin.history('t', 's')).toMatchObject({ outcome: 'cancelled' });
        expect([app.calls.items, app.events]).toEqual([[], []]);
      },
    );

    it('runs an occurrence that is late by less', async () => {
      const { calls, startAt } = await startLate(() => ({ skipAfter: '1m' }));
      expect(+(await calls.next()).occurrenceAt).toBe(startAt);
    });

    it('runs the earliest occurrence that is still in time', async () => {
      const { calls, startAt } = await startLate(() => ({ every: 5 }));
      const ranMs = +(await calls.next()).occurrenceAt;
      expect(ranMs).toBeGreaterThan(startAt);
      expect(ranMs).toBeLessThanOrEqual(Date.now() - SKIP_AFTER_MS + 5 + 2);
      expect((ranMs - startAt) % 5).toBe(0);
    });

    it('does not skip a retry', async () => {
      const { queue, admin } = await starter(options)();
      const deaths = listen(queue, 'dead');
      await queue.handle('t', async () => (await admin.pause('t'), boom()), { retry: [0] });
      await queue.repeat('t', 1, { id: 's', every: '1h', skipAfter: SKIP_AFTER_MS });
      const retries = listen(queue, 'retrying');
      // A busy machine may be too late for the first attempt.
      await until(async () => {
        if (retries.items.length > 0) return true;
        const { state, attempt } = await queue.get('t', 's');
        if (state === 'pending' && attempt === 0) await queue.reschedule('t', 's', { delay: 0 });
      });
      await sleep(SKIP_AFTER_MS + 10);
      await admin.resume('t');
      expect(await deaths.next()).toMatchObject({ id: 's', attempt: 2 });
    });

    it('is part of the rule, as `timeZone` is for whole days', async () => {
      const { queue } = await starter(options)();
      const declare = async (rule) => (await queue.repeat('t', 1, { id: 's', ...rule })).status;
      await declare({ every: '1d' });
      expect(await declare({ every: '1d', timeZone: 'UTC' })).toBe('kept');
      expect(await declare({ every: '1d', skipAfter: '1h' })).toBe('replaced');
      expect(await declare({ every: '1d', skipAfter: '60m' })).toBe('kept');
      const rule = { every: 24 * HOUR_MS, skipAfter: HOUR_MS, timeZone: 'Europe/Berlin' };
      expect(await declare(rule)).toBe('replaced');
      expect((await queue.get('t', 's')).repeat).toEqual(rule);
      expect(await declare({ every: '1h' })).toBe('replaced');
      expect(await declare({ every: '1h', timeZone: 'Europe/Berlin' })).toBe('kept');
    });

    it('keeps the time of a series that gains or loses it, as gaining a zone does', async () => {
      const { queue } = await starter(options)();
      const declare = (more) => queue.repeat('t', 1, { id: 's', every: '2w', ...more });
      const { dueAt } = await declare();
      const zoned = { timeZone: 'Europe/Berlin' };
      await sleep(5);
      for (const more of [{ skipAfter: 1000 }, {}, { ...zoned, skipAfter: 1000 }, zoned]) {
        expect(await declare(more)).toEqual({ id: 's', status: 'replaced', dueAt });
        expect((await queue.get('t', 's')).repeat).toEqual({ every: 336 * HOUR_MS, ...more });
      }
      expect((await declare({ timeZone: 'Asia/Tokyo' })).dueAt).not.toEqual(dueAt);
    });

    it('skips an occurrence that another handler has held up since its claim', async () => {
      const calls = [];
      const block = (_, { id }) => (calls.push(id), id === 'a' && freeze(2 * SKIP_AFTER_MS));
      const { queue, admin, logs } = await starter(options)(handler('t', block));
      await admin.pause('t');
      await queue.schedule('t', 1, { id: 'a', delay: -1000 });
      await queue.repeat('t', 1, { id: 's', every: '1h', skipAfter: SKIP_AFTER_MS });
      await queue.reschedule('t', 's', { delay: 0 });
      await admin.resume('t');
      await until(() => logs.some(({ text }) => text.includes('skips')));
      expect(calls).toEqual(['a']);
    });

    it('is named if it is wrong, as `timeZone` is, and nothing is written', async () => {
      const { queue, admin } = await starter(options)();
      const declare = (more) => queue.repeat('t', 1, { id: 's', every: '1d', ...more });
      for (const skipAfter of [99, 0, -1, NaN, null, true, 'soon'])
        await expect(declare({ skipAfter })).rejects.toThrow('`skipAfter` must be');
      for (const timeZone of ['CST', 'Mars/Olympus', 8])
        await expect(declare({ timeZone })).rejects.toThrow('`timeZone`');
      expect(await admin.topics()).toEqual([]);
    });
  });
}
