import { appRoutes } from '@bull-board/api/dist/routes.js';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { Queue } from 'bullmq';
import { NonRetryableError } from 'nestjs-delay-queue';
import { delayQueueBoard } from 'nestjs-delay-queue/bull-board';
import { closeApps, handler, startApp } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { inbox, until } from '../support/waiting.js';
import { bury, idsOf, startBoard } from './support/board.js';

let redis;
let prefixes = 0;
const onRedis = () => ({ redis: redis.url, prefix: `board${prefixes++}` });

beforeAll(async () => void (redis = await startRedis()));
afterEach(closeApps);
afterAll(() => redis.stop());

/** Leaves one message in each of the board's statuses, named after it. */
async function fill({ queue }) {
  await bury(queue, 'failed');
  await queue.schedule('t', 1, { id: 'active', delay: 0 });
  const running = await queue.take('t');
  await queue.schedule('t', 2, { id: 'waiting', delay: 0 });
  await queue.schedule('t', 3, { id: 'delayed', delay: '1h' });
  return running;
}

const everything = ({ admin }) =>
  Promise.all([
    admin.counts('t').then(({ paused }) => paused),
    ...['pending', 'running', 'dead'].map((state) => admin.list('t', { state })),
  ]);

describe.each([
  ['Redis', onRedis],
  ['memory', () => ({ store: 'memory' })],
])('the board on %s', (_name, options) => {
  test('shows each state under its status, with due time, attempts and error', async () => {
    const board = await startBoard(options());
    const running = await fill(board);
    const { counts, statuses } = await board.view('t');
    expect(counts).toEqual({ active: 1, waiting: 1, delayed: 1, failed: 1 });
    expect(statuses).toEqual(['latest', 'active', 'waiting', 'delayed', 'failed']);
    for (const status of statuses.slice(1)) {
      expect(idsOf(await board.view('t', { status }))).toEqual([status]);
      expect((await board.api('GET', `/t/${status}`)).body.status).toBe(status);
    }
    expect(idsOf(await board.view('t', { status: 'completed' }))).toEqual([]);

    const { job } = (await board.api('GET', '/t/delayed')).body;
    expect(job.timestamp + job.delay).toBe((await board.queue.get('t', 'delayed')).dueAt.getTime());
    expect((await board.api('GET', '/t/failed')).body.job).toMatchObject({
      attempts: 1,
      failedReason: 'Card declined',
    });
    await running.ack();
  });

  test('pages due and delayed messages apart', async () => {
    const { queue, view } = await startBoard(options());
    const items = (kind, delay) =>
      [0, 1, 2].map((n) => ({ id: `${kind}${n}`, payload: n, delay: delay + n * 1000 }));
    await queue.scheduleMany('t', items('later', 3_600_000));
    for (const n of [0, 1, 2]) await queue.schedule('t', n, { id: `due${n}`, at: 1.7e12 + n });
    const page = async (status, page) => idsOf(await view('t', { status, page, jobsPerPage: 2 }));
    expect(await page('waiting', 1)).toEqual(['due0', 'due1']);
    expect(await page('waiting', 2)).toEqual(['due2']);
    expect(await page('waiting', 3)).toEqual([]);
    expect(await page('delayed', 1)).toEqual(['later0', 'later1']);
    expect(await page('delayed', 2)).toEqual(['later2']);
  });

  test('runs a message now, and moves another', async () => {
    const seen = inbox();
    const { queue, api } = await startBoard(options(), { providers: [handler('t', seen.push)] });
    await queue.schedule('t', 'first', { id: 'a/1', delay: '1h' });
    await queue.schedule('t', 'second', { id: 'b', delay: '1h' });
    expect((await api('PUT', '/t/a%2F1/promote')).status).toBe(204);
    expect(await seen.next()).toBe('first');

    const runAt = Date.now() + 86_400_000;
    expect((await api('PATCH', '/t/b/delay', { runAt })).status).toBe(200);
    expect(+(await queue.get('t', 'b')).dueAt).toBe(runAt);
  });

  test('replays and removes dead letters, one or all', async () => {
    const { queue, admin, api } = await startBoard(options());
    for (const id of ['a', 'b', 'c', 'd']) await bury(queue, id);
    await api('PUT', '/t/a/retry');
    expect(await queue.get('t', 'a')).toMatchObject({ state: 'pending', attempt: 0 });
    await api('PUT', '/t/b/clean');
    expect(await queue.get('t', 'b')).toBeUndefined();
    expect((await api('PUT', '/t/retry/failed')).body).toEqual({ retried: 2, skipped: 0 });

    await (await queue.take('t')).fail(new NonRetryableError());
    await api('PUT', '/t/clean/failed');
    expect(await admin.counts('t')).toMatchObject({ pending: 2, dead: 0 });
  });

  test('pauses, resumes and empties', async () => {
    const board = await startBoard(options());
    const running = await fill(board);
    await board.api('PUT', '/t/pause');
    expect((await board.view('t')).isPaused).toBe(true);
    await board.api('PUT', '/resume');
    expect((await board.admin.counts('t')).paused).toBe(false);
    await board.api('PUT', '/t/empty');
    expect(await board.admin.counts('t')).toMatchObject({ pending: 0, running: 1, dead: 1 });
    await running.ack();
  });

  test('refuses what the queue lacks or the state forbids, says why, and changes nothing', async () => {
    const board = await startBoard(options());
    const running = await fill(board);
    const before = await everything(board);
    for (const [method, path, status, why] of [
      ['POST', '/t/add', 405, /Schedule them from the app/],
      ['PUT', '/t/promote', 405, /one at a time/],
      ['PUT', '/t/clean/delayed', 405, /Only failed/],
      ['PUT', '/t/obliterate', 405, /cannot be obliterated/],
      ['PUT', '/t/concurrency', 405, /handler's options/],
      ['PUT', '/t/rate-limit/release', 405, /no such action/],
      ['PATCH', '/t/delayed/update-data', 405, /cannot be edited/],
      ['PUT', '/t/active/clean', 409, /JOB_IS_ACTIVE/],
      ['PUT', '/t/active/promote', 409, /has started/],
      ['PUT', '/t/delayed/retry', 400, /JOB_NOT_RETRIABLE/],
      ['PUT', '/t/absent/clean', 404, /JOB_NOT_FOUND/],
      ['PUT', `/t/${'x'.repeat(600)}/clean`, 404, /JOB_NOT_FOUND/],
      ['PUT', '/absent/pause', 404, /QUEUE_NOT_FOUND/],
    ]) {
      const response = await board.api(method, path, {});
      expect([path, response.status]).toEqual([path, status]);
      expect(JSON.stringify(response.body)).toMatch(why);
    }
    expect(await everything(board)).toEqual(before);
    expect(await running.ack()).toBe(true);
  });

  test('when read-only, lets no route of Bull Board change anything', async () => {
    const board = await startBoard(options(), { readOnly: true });
    const running = await fill(board);
    const before = await everything(board);
    const writes = appRoutes.api.filter(({ method }) => method !== 'get');
    expect(writes.length).toBeGreaterThan(15);
    for (const { method, route } of writes) {
      for (const name of ['failed', 'delayed']) {
        const path = route.replace('/api/queues', '').replace(':queueName', 't');
        const { status } = await board.api(method.toUpperCase(), path.replace(/:\w+/, name), {});
        // "Pause all" and "Resume all" pass over read-only queues.
        expect([route, status]).toEqual([route, route.includes(':queueName') ? 405 : 200]);
        expect(await everything(board)).toEqual(before);
      }
    }
    await board.admin.pause('t');
    await board.api('PUT', '/resume');
    expect(await board.view('t')).toMatchObject({ readOnlyMode: true, isPaused: true });
    await running.ack();
  });
});

test('finds a topic that another app begins after boot, by list or by address', async () => {
  const options = onRedis();
  const { api, view } = await startBoard(options);
  expect((await api('GET', '')).body.queues).toEqual([]);
  const { queue } = await startApp(options);
  await queue.schedule('listed', 1, { delay: '1h' });
  expect((await until(() => view('listed'))).counts.delayed).toBe(1);
  await queue.schedule('by/address', 1, { id: 7, delay: '1h' });
  await until(async () => (await api('GET', '/by%2Faddress/7')).status === 200);
});

test('spells out what JSON cannot hold', async () => {
  const { queue, api } = await startBoard({ store: 'memory' });
  const shown = async (payload) => {
    await queue.schedule('t', payload, { id: 1, delay: '1h' });
    return (await api('GET', '/t/1')).body.job.data;
  };
  expect(await shown(undefined)).toBe('undefined');
  expect(await shown(2n ** 64n)).toBe('18446744073709551616n');
  expect(await shown([new Date(0), NaN, null, Buffer.from('hi'), { a: undefined }])).toEqual([
    'Date(1970-01-01T00:00:00.000Z)',
    'NaN',
    null,
    '<Buffer 68 69>',
    { a: 'undefined' },
  ]);
  expect(await shown(new Map([[1n, new Set(['a'])]]))).toEqual({
    '[Map]': [['1n', { '[Set]': ['a'] }]],
  });
});

test('opens and removes a message that it cannot decode', async () => {
  const options = onRedis();
  const { queue } = await startApp(options);
  await queue.schedule('t', { a: 1 }, { id: 1, delay: '1h' });
  const serializer = { serialize: JSON.stringify, deserialize: JSON.parse };
  const { api, view } = await startBoard({ ...options, serializer });
  expect((await until(() => view('t'))).jobs[0].data).toMatch(/cannot be decoded/);
  expect((await api('GET', '/t/1')).body.job.data).toMatch(/cannot be decoded/);
  expect((await api('PUT', '/t/1/clean')).status).toBe(204);
  expect(await queue.get('t', 1)).toBeUndefined();
});

test('shares a board with a BullMQ queue of the same name, and leaves its actions alone', async () => {
  const { board, queue, api, view } = await startBoard(onRedis(), { readOnly: true });
  const bull = new Queue('orders', { connection: { host: '127.0.0.1', port: redis.port } });
  try {
    board.addQueue(new BullMQAdapter(bull));
    await queue.schedule('orders', 1, { id: 'ours', delay: '1h' });
    await api('POST', '/orders/add', { name: 'job', data: {}, options: { jobId: 'theirs' } });
    expect(idsOf(await view('orders'))).toEqual(['theirs']);
    expect(idsOf(await view('orders (delay queue)'))).toEqual(['ours']);
  } finally {
    await bull.close();
  }
});

test('says that Redis is away, and works again when it is back', async () => {
  const own = await startRedis();
  try {
    const { api, close } = await startBoard({ redis: own.url, commandTimeout: '1s' });
    await own.kill();
    const { status, body } = await api('GET', '');
    expect([status, body.message]).toEqual([500, expect.stringContaining('Redis')]);
    await own.start();
    await until(async () => (await api('GET', '')).status === 200);
    await close();
  } finally {
    await own.stop();
  }
});

test("is covered by the route's middleware, page and API alike", async () => {
  const middleware = [(_request, response) => response.sendStatus(401)];
  const { url } = await startBoard({ store: 'memory' }, { middleware });
  for (const path of ['', '/', '/queue/t/1', '/api/queues', '/api/queues/t/1']) {
    expect((await fetch(url + path)).status).toBe(401);
  }
});

test('refuses a mistyped option, which would leave the board writable', () => {
  const app = { get() {} };
  expect(() => delayQueueBoard(app, { readOnlyMode: true })).toThrow(/Unknown option/);
  expect(() => delayQueueBoard(app, { readOnly: 'true' })).toThrow(/`readOnly` must be/);
  expect(() => delayQueueBoard({ readOnly: true })).toThrow(/ModuleRef/);
});
