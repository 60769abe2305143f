import { InvalidArgumentError } from 'nestjs-delay-queue';
import { handler, startApp } from '../../support/app.js';
import { deferred, inbox, sleep, until } from '../../support/waiting.js';
import { boom, listen, longAgo, starter } from './support.js';

const HOURLY = { id: 's', every: '1h' };
const YEARLY = { id: 's', cron: '@yearly' };
const NEW_YEAR = /-01-01T00:00:00.000Z$/;

export function seriesSuite(options) {
  const start = starter(options);

  describe('a series', () => {
    it('is kept by the same rule however it is written, and takes the new payload', async () => {
      const { queue, admin } = await start();
      const first = await queue.repeat('t', 1, HOURLY);
      expect(first).toMatchObject({ id: 's', status: 'created' });
      await sleep(5);
      const again = await queue.repeat('t', 2, { id: 's', every: '60 minutes' });
      expect(again).toEqual({ ...first, status: 'kept' });
      expect(await admin.list('t', { state: 'pending' })).toMatchObject([
        { payload: 2, dueAt: first.dueAt },
      ]);

      await queue.repeat('t', 1, { id: 'c', cron: '0 0 1 1 *' });
      const spaced = { id: 'c', cron: ' 0  0 1 1 * ', timeZone: 'UTC' };
      expect(await queue.repeat('t', undefined, spaced)).toMatchObject({ status: 'kept' });
      expect((await queue.get('t', 'c')).payload).toBeUndefined();
    });

    it('is replaced by a changed rule or zone, which is UTC by default', async () => {
      const { queue, admin } = await start();
      await queue.repeat('t', 1, HOURLY);
      const utc = await queue.repeat('t', 1, YEARLY);
      const east = await queue.repeat('t', 1, { ...YEARLY, timeZone: 'Asia/Shanghai' });
      expect([utc.status, east.status]).toEqual(['replaced', 'replaced']);
      expect(utc.dueAt.toISOString()).toMatch(NEW_YEAR);
      expect(east.dueAt.toISOString()).toMatch(/-12-31T16:00:00.000Z$/);
      expect(await admin.counts('t')).toMatchObject({ pending: 1 });
    });

    it('is declared by `repeat` on a handler, and fires on whole seconds by cron', async () => {
      const seen = inbox();
      const repeat = { cron: '* * * * * *', payload: 'p' };
      await start(handler('t', (_, message) => seen.push(message), { repeat }));
      const message = await seen.next();
      expect(message).toMatchObject({ id: 'repeat', payload: 'p', attempt: 1 });
      expect(message.dueAt.getMilliseconds()).toBe(0);
    });

    it('neither overlaps nor drifts when its handler outlasts the interval', async () => {
      const dueTimes = inbox();
      let [running, mostRunning] = [0, 0];
      const slow = async (_, { dueAt }) => {
        mostRunning = Math.max(mostRunning, ++running);
        await sleep(45);
        running--;
        dueTimes.push(dueAt.getTime());
      };
      const { queue } = await start(handler('t', slow));
      const { dueAt } = await queue.repeat('t', null, { id: 's', every: 20 });
      for (let n = 0, lastMs = 0; n < 4; n++) {
        const dueMs = await dueTimes.next();
        expect((dueMs - dueAt) % 20).toBe(0);
        expect(dueMs).toBeGreaterThan(lastMs);
        lastMs = dueMs;
      }
      expect(mostRunning).toBe(1);
    });

    it('runs once for all the occurrences that it missed', async () => {
      const { queue } = await start();
      const { dueAt } = await queue.repeat('t', null, { id: 's', every: 20 });
      await sleep(150);
      const message = await queue.take('t');
      expect(message.dueAt).toEqual(dueAt);
      await message.ack();
      expect((await queue.get('t', 's')).dueAt - dueAt).toBeGreaterThanOrEqual(120);
    });

    it('keeps its times after an occurrence is moved, retried and declared again', async () => {
      const retry = (_, { attempt }) => attempt < 3 && boom();
      const { queue, admin } = await start(handler('t', retry, { retry: [0, 0] }));
      const completed = listen(queue, 'completed');
      const { dueAt } = await queue.repeat('t', 1, HOURLY);
      await queue.repeat('t', 2, HOURLY);
      await queue.reschedule('t', 's', { delay: 0 });
      expect(await completed.next()).toMatchObject({ id: 's', attempt: 3 });
      const next = { id: 's', topic: 't', payload: 2, dueAt, state: 'pending', attempt: 0 };
      expect(await queue.get('t', 's')).toEqual({ ...next, repeat: { every: 3_600_000 } });
      expect(await admin.counts('t')).toMatchObject({ pending: 1, dead: 0 });
    });

    it('gives up a retry that would come after the next occurrence', async () => {
      const { queue } = await start(handler('t', boom, { retry: [0, '2h'] }));
      const dead = listen(queue, 'dead');
      const { dueAt } = await queue.repeat('t', 'p', HOURLY);
      await queue.reschedule('t', 's', { delay: 0 });
      expect(await dead.next()).toMatchObject({ id: 's', attempt: 2 });
      expect(await queue.get('t', 's')).toMatchObject({ state: 'pending', dueAt, attempt: 0 });
      const letter = { state: 'dead', payload: 'p', attempt: 2, lastError: 'boom' };
      expect(await queue.get('t', 's:failed')).toMatchObject(letter);
    });

    it('outlives its failures, and keeps only the last as a letter that replays once', async () => {
      let failures = 0;
      const handle = (_, { id }) => {
        if (id === 's') throw new Error(`failure ${++failures}`);
      };
      const { queue, admin } = await start(handler('t', handle, { retry: false }));
      const [dead, completed] = [listen(queue, 'dead'), listen(queue, 'completed')];
      await queue.repeat('t', null, HOURLY);
      for (let n = 0; n < 3; n++) {
        await queue.reschedule('t', 's', { delay: 0 });
        await dead.next();
      }
      expect(await admin.list('t', { state: 'dead' })).toMatchObject([
        { id: 's:failed', lastError: 'failure 3' },
      ]);
      await admin.replay('t', 's:failed');
      expect(await completed.next()).toMatchObject({ id: 's:failed' });
      expect(await admin.counts('t')).toMatchObject({ pending: 1, running: 0, dead: 0 });
    });

    it.each([
      ['ends on cancel', (queue) => queue.cancel('t', 's'), []],
      ['is kept by its rule', (queue) => queue.repeat('t', 'new', HOURLY), [['new', 1]]],
      [
        'takes a new rule',
        (queue) => queue.repeat('t', 'new', { id: 's', every: '5h' }),
        [['new', 5]],
      ],
    ])('%s while an occurrence runs', async (_, act, expected) => {
      const [started, release] = [deferred(), deferred()];
      const { queue, admin } = await start(
        handler('t', () => (started.resolve(), release.promise)),
      );
      await queue.repeat('t', 'old', HOURLY);
      await queue.reschedule('t', 's', { delay: 0 });
      await started.promise;
      await act(queue);
      release.resolve();
      await until(async () => (await admin.counts('t')).running === 0);
      const hoursTo = (dueAt) => Math.round((dueAt - Date.now()) / 3_600_000);
      const pending = await admin.list('t', { state: 'pending' });
      expect(pending.map(({ payload, dueAt }) => [payload, hoursTo(dueAt)])).toEqual(expected);
    });

    it('keeps an occurrence that is due when its rule changes, and then follows the new rule', async () => {
      const { queue } = await start();
      await queue.repeat('t', 'old', HOURLY);
      await queue.reschedule('t', 's', { at: longAgo() });
      const changed = await queue.repeat('t', 'new', YEARLY);
      expect(changed).toEqual({ id: 's', status: 'replaced', dueAt: new Date(longAgo()) });
      const message = await queue.take('t');
      expect(message).toMatchObject({ payload: 'new', dueAt: changed.dueAt });
      await message.ack();
      expect((await queue.get('t', 's')).dueAt.toISOString()).toMatch(NEW_YEAR);
    });

    it.each([
      ['while it runs', (change, fail) => change().then(fail)],
      ['while it waits for its retry', (change, fail) => fail().then(change)],
    ])('retries an occurrence whose rule changes %s', async (_, act) => {
      const { queue } = await startApp({
        ...(await options()),
        handlerDefaults: { retry: ['1m'] },
      });
      await queue.repeat('t', 'old', HOURLY);
      await queue.reschedule('t', 's', { delay: 0 });
      const message = await queue.take('t');
      await act(
        () => queue.repeat('t', 'new', { id: 's', every: '5h' }),
        () => message.fail(new Error('boom')),
      );
      const retry = await queue.get('t', 's');
      expect(retry).toMatchObject({ payload: 'new', attempt: 1, lastError: 'boom' });
      expect(Math.round((retry.dueAt - Date.now()) / 60_000)).toBe(1);
    });

    it('does not start early because the plain message that it replaced failed', async () => {
      const { queue } = await start();
      await queue.schedule('t', 'plain', { id: 's', delay: 0 });
      const message = await queue.take('t');
      const { dueAt } = await queue.repeat('t', 'series', HOURLY);
      await message.fail(new Error('boom'));
      expect(await queue.get('t', 's')).toMatchObject({ dueAt, attempt: 0 });
    });

    it('ends on cancel, and when its id is scheduled as a plain message', async () => {
      const { queue, admin } = await start();
      await queue.repeat('t', null, HOURLY);
      expect(await queue.cancel('t', 's')).toBe('cancelled');
      expect(await queue.repeat('t', null, HOURLY)).toMatchObject({ status: 'created' });
      await queue.schedule('t', null, { id: 's', delay: 0 });
      await (await queue.take('t')).ack();
      expect(await admin.counts('t')).toMatchObject({ pending: 0 });
    });

    it('is refused, naming the cause, unless its rule is clear', async () => {
      const { queue, admin } = await start();
      const cases = [
        [{}, 'exactly one'],
        [{ cron: '* * * * *', every: '1h' }, 'exactly one'],
        [{ every: 0 }, '`every`'],
        [{ every: '1h', id: undefined }, '`id`'],
        [{ cron: '0 9 * *' }, 'five or six fields'],
        [{ cron: 'H * * * *' }, "'H'"],
        [{ cron: '0 25 * * *' }, 'not valid'],
        [{ cron: '0 0 30 2 *' }, 'not valid'],
        [{ cron: '0 9 * * *', timeZone: 'Mars/Olympus' }, '`timeZone`'],
        [{ cron: '0 9 * * *', timezone: 'UTC' }, 'Unknown option'],
      ];
      for (const [rule, cause] of cases) {
        const refused = queue.repeat('t', null, { id: 's', ...rule });
        await expect(refused).rejects.toThrow(InvalidArgumentError);
        await expect(refused).rejects.toThrow(cause);
      }
      expect(await admin.counts('t')).toMatchObject({ pending: 0 });
    });
  });
}
