// What the board shows and does while the app, or time, moves on.
import { jest } from '@jest/globals';
import { NonRetryableError } from 'nestjs-delay-queue';
import { HOUR_MS, LATER, NOW, range } from '../support/scripted.js';
import { useSteppingClock } from '../support/stepping-clock.js';
import { useRedis } from '../support/use-redis.js';
import { bury, idsOf, startBoard } from './support/board.js';

const redis = useRedis();

/** Lets the app act just before the board's next call of a method. */
function actBefore(admin, method, act) {
  const spy = jest.spyOn(admin, method);
  let acting;
  spy.mockImplementation(async (...args) => {
    await (acting ??= Promise.resolve().then(() => (spy.mockRestore(), act())));
    return admin[method](...args);
  });
}

describe.each([
  ['Redis', () => redis.options()],
  ['memory', () => ({ store: 'memory' })],
])('on %s', (_name, options) => {
  test.each([
    ['schedules', ({ queue }) => queue.schedule('t', 'new', { id: 'b', ...LATER }), 'new', 2],
    ['cancels', ({ queue }) => queue.cancel('t', 'b'), undefined, 2],
    ['replays', ({ admin }) => admin.replay('t', 'b'), 'b', 3],
  ])('"Retry all" passes over an id that the app %s meanwhile', async (_, act, payload, due) => {
    const board = await startBoard(options());
    for (const id of ['a', 'b', 'c']) await bury(board.queue, id);
    actBefore(board.admin, 'replay', () => act(board));
    expect(await board.api('PUT', '/t/retry/failed')).toEqual({
      status: 200,
      body: { retried: 2, skipped: 0 },
    });
    expect(await board.admin.counts('t')).toMatchObject({ dead: 0, due });
    expect((await board.queue.get('t', 'b'))?.payload).toBe(payload);
  });

  test('"Retry all" goes on when a whole page of letters vanishes as it is read', async () => {
    const { queue, admin, api } = await startBoard(options());
    for (const id of range(103)) await bury(queue, id);
    actBefore(admin, 'inspect', () => Promise.all(range(100).map((id) => queue.cancel('t', id))));
    expect((await api('PUT', '/t/retry/failed')).body).toEqual({ retried: 3, skipped: 0 });
    expect(await admin.counts('t')).toMatchObject({ dead: 0, due: 3 });
  });

  test('"Retry" of one id that the app schedules meanwhile says so', async () => {
    const { queue, admin, api } = await startBoard(options());
    await bury(queue, 'a');
    actBefore(admin, 'replay', () => queue.schedule('t', 'new', { id: 'a', ...LATER }));
    expect((await api('PUT', '/t/a/retry')).status).toBe(409);
    expect(await admin.counts('t')).toMatchObject({ pending: 1, due: 0 });
  });

  test('a running id shows its own attempt, and its successor apart', async () => {
    const { queue, api, view } = await startBoard(options());
    const at = new Date('2020-01-01T00:00:00Z');
    await queue.schedule('t', 'first', { id: 'a', at });
    const running = await queue.take('t');
    expect((await api('GET', '/t/a')).body.job.data).toBe('first');
    const { dueAt } = await queue.schedule('t', 'second', { id: 'a', ...LATER });

    const { job, status } = (await api('GET', '/t/a')).body;
    expect([status, job.attempts, job.timestamp]).toEqual(['active', 1, +at]);
    expect(job.data).toMatch(/no longer stored/);
    expect(job.opts.successor).toEqual({ dueAt: dueAt.toISOString(), data: 'second' });
    expect((await view('t')).jobs).toEqual([job]);
    expect((await api('PUT', '/t/a/clean')).status).toBe(409);

    await running.ack();
    expect((await api('GET', '/t/a')).body).toMatchObject({
      status: 'delayed',
      job: { data: 'second', attempts: 0 },
    });
  });

  test('a cancelled attempt is listed for as long as it is counted', async () => {
    const { queue, api, view } = await startBoard(options());
    await queue.schedule('t', 'first', { id: 'a', ...NOW });
    const running = await queue.take('t');
    await queue.cancel('t', 'a');
    const { counts, jobs } = await view('t', { status: 'active' });
    expect(counts.active).toBe(1);
    expect(jobs).toMatchObject([{ id: 'a', data: expect.stringMatching(/was cancelled/) }]);
    expect((await api('GET', '/t/a')).body.status).toBe('active');

    await running.fail(new NonRetryableError());
    expect(await view('t')).toMatchObject({ counts: { active: 0, failed: 0 }, jobs: [] });
  });

  test('Reschedule to a time that has passed makes the message due now, and not late', async () => {
    const { queue, admin, api } = await startBoard(options());
    await queue.schedule('t', 1, { id: 'a', ...LATER });
    expect((await api('PATCH', '/t/a/delay', { runAt: Date.now() - HOUR_MS })).status).toBe(200);
    const { due, oldestDueAgeMs } = await admin.counts('t');
    expect([due, oldestDueAgeMs < HOUR_MS]).toEqual([1, true]);
  });

  test('a removed topic leaves the board, and returns with its next message', async () => {
    const { queue, admin, api, view } = await startBoard(options());
    await queue.schedule('t', 1, { id: 'a', ...LATER });
    expect(await view('t')).toBeDefined();
    await queue.cancel('t', 'a');
    expect(await admin.removeTopic('t')).toBe('removed');
    expect(await view('t')).toBeUndefined();
    expect((await api('PUT', '/t/pause')).status).toBe(404);
    await queue.schedule('t', 1, { id: 'b', ...LATER });
    expect(idsOf(await view('t'))).toEqual(['b']);
  });
});

describe.each([
  ['ahead of', -3],
  ['behind', 3],
])("with the app's clock three hours %s Redis's", (_name, hours) => {
  const stepClock = useSteppingClock();
  beforeEach(() => stepClock(hours * 3600));

  test('Reschedule stores the time that was picked', async () => {
    const { queue, api } = await startBoard(redis.options());
    const { dueAt } = await queue.schedule('t', 1, { id: 'a', delay: '10h' });
    // The second has passed by the clock that is ahead.
    for (const runAt of [+dueAt + HOUR_MS, +dueAt - 9 * HOUR_MS]) {
      expect((await api('PATCH', '/t/a/delay', { runAt })).status).toBe(200);
      expect(+(await queue.get('t', 'a')).dueAt).toBe(runAt);
    }
  });

  test("a message is waiting or delayed by Redis's clock, in its list and on its page", async () => {
    const { queue, api, view } = await startBoard(redis.options());
    await queue.schedule('t', 1, { id: 'waiting', ...NOW });
    await queue.schedule('t', 1, { id: 'delayed', ...LATER });
    for (const status of ['waiting', 'delayed']) {
      expect(idsOf(await view('t', { status }))).toEqual([status]);
      expect((await api('GET', `/t/${status}`)).body.status).toBe(status);
    }
    await api('PUT', '/t/delayed/promote');
    expect((await view('t')).counts).toMatchObject({ waiting: 2, delayed: 0 });
  });
});
