// Consumers and series, which Bull Board calls workers and job schedulers.
import { deadHandler, handler, startApp } from '../support/app.js';
import { LATER, NOW, range } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { bury, idsOf, startBoard } from './support/board.js';
import { rule, urlAsUser } from '../topologies/support/documented-acl.js';

const redis = useRedis();
const idle = () => {};
const workersOf = async ({ api }) => (await api('GET', '/t/workers')).body.workers;
const REMOVE = '/t/job-schedulers/feed%2F1/remove';

describe.each([
  ['Redis', () => redis.options()],
  ['memory', () => ({ store: 'memory' })],
])('on %s', (_name, options) => {
  test('tells a topic that is consumed from one that is not', async () => {
    const board = await startBoard(options(), { providers: [handler('t', idle)] });
    await board.queue.schedule('abandoned', 1, NOW);
    await until(async () => (await board.view('t'))?.hasWorkers);
    expect(await workersOf(board)).toHaveLength(1);
    expect((await board.view('abandoned')).hasWorkers).toBe(false);
    expect((await board.api('GET', '/abandoned/workers')).body.workers).toEqual([]);
  });

  test('lists declared and other series, with rule, zone and next time', async () => {
    const repeat = { cron: '0 9 1 1 *', timeZone: 'Asia/Tokyo' };
    const providers = [handler('t', idle, { repeat })];
    const { queue, view, schedulers } = await startBoard(options(), { providers });
    const [startAt, endAt] = [new Date('2098-01-01Z'), new Date('2099-01-01Z')];
    await queue.repeat('t', 1, { id: 'feed/1', every: '15m', startAt, endAt });
    await queue.schedule('t', 1, { id: 'plain', ...LATER });
    const { dueAt } = await until(() => queue.get('t', 'repeat'));

    expect((await view('t')).jobSchedulerCount).toBe(2);
    expect((await schedulers()).schedulers.sort((a, b) => a.id.localeCompare(b.id))).toMatchObject([
      { id: 'feed/1', every: 900_000, next: +startAt, startDate: +startAt, endDate: +endAt },
      { id: 'repeat', queueName: 't', pattern: repeat.cron, tz: 'Asia/Tokyo', next: +dueAt },
    ]);
  });

  test('removes a series, and no plain message', async () => {
    const { queue, api, view, schedulers } = await startBoard(options());
    await queue.repeat('t', 1, { id: 'feed/1', every: '1h' });
    await queue.schedule('t', 1, { id: 'plain', ...LATER });
    expect((await view('t')).jobSchedulerCount).toBe(1);
    for (const id of ['plain', 'absent', 'x'.repeat(600)]) {
      expect((await api('PUT', `/t/job-schedulers/${id}/remove`)).status).toBe(404);
    }
    expect((await api('PUT', REMOVE)).status).toBe(204);
    expect(await schedulers()).toEqual({ schedulers: [] });
    expect(await view('t')).toMatchObject({ jobSchedulerCount: 0, jobs: [{ id: 'plain' }] });
  });

  test('lists a series that is running, and ends it', async () => {
    const { queue, api, schedulers } = await startBoard(options());
    await queue.repeat('t', 1, { id: 'feed/1', every: '1h' });
    await queue.reschedule('t', 'feed/1', NOW);
    const running = await queue.take('t');
    const [series] = (await schedulers()).schedulers;
    expect([series.id, series.name, series.next]).toEqual(['feed/1', 'running now', undefined]);
    expect((await api('PUT', REMOVE)).status).toBe(204);
    await running.ack();
    expect(await queue.get('t', 'feed/1')).toBeUndefined();
  });

  test('when read-only, shows both and removes nothing', async () => {
    const board = await startBoard(options(), { readOnly: true });
    await board.queue.repeat('t', 1, { id: 'feed/1', every: '1h' });
    expect((await board.api('PUT', REMOVE)).status).toBe(405);
    expect((await board.schedulers()).schedulers).toHaveLength(1);
    expect(await workersOf(board)).toEqual([]);
  });

  test('finds the series of a topic that takes several steps to walk', async () => {
    const { queue, view, schedulers } = await startBoard(options());
    const items = range(9000).map((id) => ({ id, payload: 0, ...LATER }));
    await queue.scheduleMany('t', items);
    for (const n of range(20)) await queue.repeat('t', 1, { id: `feed${n}`, every: '1h' });
    const count = async () => (await view('t')).jobSchedulerCount;
    await until(async () => (await count()) === 20);
    expect([await count(), await count(), await count()]).toEqual([20, 20, 20]);
    expect((await schedulers()).schedulers).toHaveLength(20);
  });
});

test('counts the processes that consume, and none that only hears of deaths', async () => {
  const board = await startBoard(redis.options(), { providers: [deadHandler('t', idle)] });
  const first = await startApp(redis.options(), [handler('t', idle)]);
  await startApp(redis.options(), [handler('t', idle)]);
  await until(async () => (await workersOf(board))?.length === 2);
  await first.close();
  await until(async () => (await workersOf(board)).length === 1);
});

test('under an ACL without HSCAN and PUBSUB, claims nothing of either, and all else works', async () => {
  await redis.client.call('ACL', 'SETUSER', ...rule, '-hscan', '-pubsub');
  const board = await startBoard({ redis: urlAsUser(redis.server) });
  const { queue, admin, api, view } = board;
  for (const id of ['a', 'b', 'c']) await bury(queue, id);
  await queue.repeat('t', 1, { id: 'feed/1', every: '1h' });
  await queue.schedule('t', 1, { id: 'later', delay: '2h' });

  const shown = await view('t');
  expect(shown).toMatchObject({ hasWorkers: null, jobSchedulerCount: 0 });
  expect(idsOf(shown)).toEqual(['feed/1', 'later', 'a', 'b', 'c']);
  expect(await workersOf(board)).toBeNull();
  expect(await board.schedulers()).toEqual({ schedulers: [] });
  for (const [method, path, body] of [
    ['GET', '/t/a'],
    ['PUT', '/t/pause'],
    ['PUT', '/t/resume'],
    ['PUT', '/t/a/retry'],
    ['PUT', '/t/b/clean'],
    ['PUT', '/t/retry/failed'],
    ['PUT', '/t/clean/failed'],
    ['PATCH', '/t/later/delay', { runAt: Date.now() + 60_000 }],
    ['PUT', '/t/later/promote'],
    ['PUT', '/t/feed%2F1/clean'],
    ['PUT', '/t/empty'],
  ]) {
    expect([path, (await api(method, path, body)).status < 300]).toEqual([path, true]);
  }
  expect((await view('t')).jobs).toEqual([]);
  expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
  expect(board.logs.filter(({ text }) => /ACL|NOPERM|may not run|refus/i.test(text))).toEqual([
    { level: 'warn', text: expect.stringContaining('may not run HSCAN,') },
  ]);
});
