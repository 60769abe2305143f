import { jest } from '@jest/globals';
import { DelayQueueService } from 'nestjs-delay-queue';
import { ExportsService, SALES_EXPORT } from '../../src/exports/exports.service.js';
import { deferred, inbox, until } from '../support/waiting.js';
import { useExample } from './support.js';

const example = useExample({ exportMonthMs: 0 });
const post = (body) => example.http.post('/exports').send(body);
const start = async (months) => (await post({ months }).expect(202)).body.id;
const get = (path) => example.http.get(`/exports/${path}`);

/** Asks for a result, and resolves once the app is waiting for it. */
async function askFor(path) {
  const wait = jest.spyOn(example.app.get(DelayQueueService), 'wait');
  const response = get(path).then(({ status, body }) => ({ status, body }));
  await until(() => wait.mock.calls.length > 0);
  return { response };
}

test('one request starts an export, another shows its progress, and a third waits for it', async () => {
  const queries = inbox();
  jest.spyOn(example.app.get(ExportsService), 'salesIn').mockImplementation(() => {
    const query = deferred();
    queries.push(query);
    return query.promise;
  });
  const id = await start(2);
  const { response } = await askFor(`${id}/result`);

  (await queries.next()).resolve(70);
  const second = await queries.next();
  await get(id).expect(200, { id, status: 'running', progress: { done: 1, of: 2 } });
  second.resolve(80);

  const body = { id, status: 'completed', csv: 'month,sales\n1,70\n2,80' };
  expect(await response).toEqual({ status: 200, body });
  await get(id).expect(200, { id, status: 'completed' });
});

test('a result is kept for an hour', async () => {
  const id = await start(1);
  await example.tester.advance('59m');
  await get(`${id}/result`).expect(200, { id, status: 'completed', csv: 'month,sales\n1,100' });
  await example.tester.advance('2m');
  await get(`${id}/result`).expect(404);
  await get(id).expect(404);
});

test('a request that times out leaves the export to finish', async () => {
  const queue = example.app.get(DelayQueueService);
  queue.setConcurrency(SALES_EXPORT, 0);
  const id = await start(1);
  const { response } = await askFor(`${id}/result?timeout=5s`);
  await example.tester.advance('5s');
  expect(await response).toMatchObject({ status: 504 });
  await get(id).expect(200, { id, status: 'pending' });
  queue.setConcurrency(SALES_EXPORT, 1);
  await get(`${id}/result`).expect(200, /completed/);
});

test('a wrong number of months or a wrong timeout is refused', async () => {
  await post({ months: 13 }).expect(400, /months/);
  expect(await example.tester.pending(SALES_EXPORT)).toEqual([]);
  await get(`${await start(1)}/result?timeout=soon`).expect(400, /timeout/);
});
