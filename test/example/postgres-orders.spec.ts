import { jest } from '@jest/globals';
import { DelayQueueService } from 'nestjs-delay-queue';
import { ORDER_EXPIRE } from '../../src/orders/orders.service.js';
import { usePostgres } from '../support/use-postgres.js';
import { ordersSuite } from './orders.suite.js';
import { useExample } from './support.js';

const postgres = usePostgres();
const example = useExample({
  get databaseUrl() {
    return postgres.server.url;
  },
});

// The app works out its deadlines from `Date.now()`, which the test clock leaves alone.
beforeEach(() => {
  jest.spyOn(Date, 'now').mockImplementation(() => example.tester.now().getTime());
});
afterEach(() => void jest.restoreAllMocks());

ordersSuite(example);

const place = (payWithin) => example.http.post('/orders').send({ item: 'tea', payWithin });
const statuses = async () =>
  (await postgres.rows('SELECT status FROM example_orders')).map(({ status }) => status);

test('an order whose timer is refused is rolled back', async () => {
  await place('101y').expect(400, /100 years/);
  expect(await statuses()).toEqual([]);
});

test('a timer that gets ahead of an extension is set again, for the new deadline', async () => {
  const { id } = (await place('10m').expect(201)).body;
  // As when the extension has committed, and is still in the outbox.
  await postgres.rows("UPDATE example_orders SET due_at = due_at + interval '50 minutes'");
  await example.tester.advance(60 * 60_000 - 1);
  expect(await statuses()).toEqual(['unpaid']);
  expect(await example.tester.pending(ORDER_EXPIRE)).toMatchObject([{ id }]);
  await example.tester.advance(1);
  expect(await statuses()).toEqual(['expired']);
});

test('a timer whose order is gone ends quietly', async () => {
  await example.app.get(DelayQueueService).schedule(ORDER_EXPIRE, { id: 'gone' });
  await example.tester.advance(0);
  expect(await example.tester.pending(ORDER_EXPIRE)).toEqual([]);
  expect(await statuses()).toEqual([]);
});
