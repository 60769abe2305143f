import { handler } from '../../../support/app.js';
import { sleep } from '../../../support/waiting.js';
import { boom, listen, longAgo, starter } from '../support.js';
import { loseLease, PLACEMENTS, startEndings } from './support.js';

const ON = { history: { for: '1h' } };
const [startedAt, endedAt] = [expect.any(Date), expect.any(Date)];

export function historySuite(options) {
  const start = starter(options);

  describe.each(PLACEMENTS)('history, %s,', (_, placement) => {
    it("gives an id's last ending", async () => {
      const { queue, admin, succeed, die } = await startEndings(options, ON);
      expect(await admin.history('t', 123)).toBeUndefined();
      const beforeMs = Date.now();
      const { dueAt } = await succeed(123, { at: longAgo(), ...placement });
      const entry = await admin.history('t', '123');
      expect(entry).toEqual({
        outcome: 'completed',
        dueAt,
        startedAt,
        endedAt,
        attempt: 1,
        ...placement,
      });
      expect(+entry.endedAt).toBeGreaterThanOrEqual(beforeMs - 2);
      expect(+entry.endedAt).toBeLessThanOrEqual(Date.now() + 2);

      const dead = await die(123, placement);
      expect(await admin.history('t', 123)).toEqual({
        outcome: 'dead',
        dueAt: dead.dueAt,
        startedAt,
        endedAt,
        attempt: 1,
        error: 'boom',
        ...placement,
      });
      const later = await queue.schedule('t', 1, { id: 123, delay: '1h', ...placement });
      expect(await admin.history('t', 123)).toMatchObject({ outcome: 'dead' });
      await queue.cancel('t', 123);
      expect(await admin.history('t', 123)).toEqual({
        outcome: 'cancelled',
        dueAt: later.dueAt,
        endedAt,
        attempt: 0,
        ...placement,
      });
    });

    it('counts a purge of pending messages, but not a replace or the removal of a dead letter', async () => {
      const { queue, admin, die } = await startEndings(options, ON);
      await queue.schedule('t', 1, { id: 'a', delay: '1h', ...placement });
      await queue.schedule('t', 2, { id: 'a', delay: '1h', ...placement });
      expect(await admin.history('t', 'a')).toBeUndefined();
      await admin.purge('t', { state: 'pending' });
      expect(await admin.history('t', 'a')).toMatchObject({ outcome: 'cancelled' });
      for (const id of ['b', 'c']) await die(id, placement);
      await queue.cancel('t', 'b');
      await admin.purge('t', { state: 'dead' });
      for (const id of ['b', 'c'])
        expect(await admin.history('t', id)).toMatchObject({ outcome: 'dead' });
    });

    it('counts `cancelAll`, a cancelled attempt that goes on to succeed, and a superseded one that does', async () => {
      const { queue, admin, held, release, successes } = await startEndings(options, ON);
      await queue.schedule('t', 1, { id: 'user:1', delay: '1h', ...placement });
      for (const id of ['user:2', 'again']) {
        await queue.schedule('t', 'hold', { id, ...placement });
        await held.next();
      }
      await queue.cancelAll('t', { idPrefix: 'user:' });
      await queue.schedule('t', 1, { id: 'again', delay: '1h', ...placement });
      expect(await admin.history('t', 'again')).toBeUndefined();
      release();
      await Promise.all([successes.next(), successes.next()]);
      expect(await admin.history('t', 'user:1')).toMatchObject({
        outcome: 'cancelled',
        attempt: 0,
      });
      expect(await admin.history('t', 'user:2')).toMatchObject({
        outcome: 'cancelled',
        attempt: 1,
      });
      expect(await admin.history('t', 'again')).toMatchObject({ outcome: 'completed', attempt: 1 });
    });

    it('keeps the `max` ids that ended last', async () => {
      const { admin, succeed } = await startEndings(options, { history: { for: '1h', max: 2 } });
      for (const id of ['c', 'b', 'c', 'a']) await succeed(id, placement);
      const found = await Promise.all(['a', 'b', 'c'].map((id) => admin.history('t', id)));
      expect(found.map(Boolean)).toEqual([true, false, true]);
    });
  });

  describe('history', () => {
    it('has no entry while a message retries, and then its last attempt', async () => {
      const during = [];
      const thirdTime = async (_, { attempt, dueAt }) => {
        during.push({ entry: await admin.history('t', 'a'), dueAt });
        if (attempt < 3) boom();
      };
      const { queue, admin } = await start(handler('t', thirdTime, { retry: [1, 1], ...ON }));
      const completed = listen(queue, 'completed');
      await queue.schedule('t', 1, { id: 'a' });
      await completed.next();
      expect(during.map(({ entry }) => entry)).toEqual([undefined, undefined, undefined]);
      expect(await admin.history('t', 'a')).toEqual({
        outcome: 'completed',
        dueAt: during[2].dueAt,
        startedAt,
        endedAt,
        attempt: 3,
      });
    });

    it('records a death by lost leases', async () => {
      const { queue, admin } = await start(handler('t', loseLease, { lease: 100, ...ON }));
      const deaths = listen(queue, 'dead');
      await queue.schedule('t', 1, { id: 'a' });
      await deaths.next();
      expect(await admin.history('t', 'a')).toMatchObject({ outcome: 'dead', attempt: 1 });
    });

    it("records each occurrence under its series' id", async () => {
      const { queue, admin, successes, deaths } = await startEndings(options, ON);
      for (const [payload, events, outcome] of [
        ['succeed', successes, 'completed'],
        ['die', deaths, 'dead'],
      ]) {
        await queue.repeat('t', payload, { id: 's', every: '1h' });
        await queue.reschedule('t', 's', { delay: 0 });
        await events.next();
        expect(await admin.history('t', 's')).toMatchObject({ outcome, attempt: 1 });
      }
      expect(await admin.history('t', 's:failed')).toBeUndefined();
    });

    it('never returns an ending past `for`, although no consumer has removed it', async () => {
      const { queue, admin, succeed } = await startEndings(options, { history: { for: 100 } });
      await succeed('a');
      await queue.drain();
      await sleep(110);
      expect(await admin.history('t', 'a')).toBeUndefined();
    });

    it('knows nothing on a topic without the option, or that does not exist', async () => {
      const { admin, succeed } = await startEndings(options, {});
      await succeed('a');
      expect(await admin.history('t', 'a')).toBeUndefined();
      expect(await admin.history('other', 'a')).toBeUndefined();
      expect(await admin.topics()).toEqual(['t']);
    });
  });
}
