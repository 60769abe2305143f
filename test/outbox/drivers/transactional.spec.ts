// This takes a process of its own: nestjs-cls is CommonJS, and jest cannot `require` Nest's ES modules.
import { startAppProcess } from '../../support/app-process.mjs';
import { startApp } from '../../support/app.js';
import { usePostgres } from '../../support/use-postgres.js';
import { useRedis } from '../../support/use-redis.js';

const postgres = usePostgres();
const redis = useRedis();

let host;
beforeEach(async () => {
  await postgres.rows('CREATE TABLE orders (id text)');
  host = startAppProcess('transactional', {
    redis: redis.server.url,
    postgres: postgres.server.url,
  });
  await host.reported('ready');
}, 90_000);
afterEach(() => host.kill());

async function expectOrdersAndTimers(ids) {
  await host.call('flush');
  const { admin } = await startApp(redis.options());
  const idsOf = (rows) => rows.map(({ id }) => id).sort();
  expect(idsOf(await postgres.rows('SELECT id FROM orders'))).toEqual(ids);
  expect(idsOf(await admin.list('order.expire', { state: 'pending' }))).toEqual(ids);
}

it('a timer commits or rolls back with its @Transactional call, and is refused outside one', async () => {
  const orders = [
    { id: 'a' },
    { id: 'declined', isDeclined: true },
    { id: 'b', inner: { id: 'c' } },
    { id: 'declined outer', isDeclined: true, inner: { id: 'its inner' } },
  ];
  const results = await Promise.allSettled(orders.map((order) => host.call('place', order)));
  const reasons = results.map(({ reason }) => reason?.message);
  expect(reasons).toEqual([undefined, 'Declined.', undefined, 'Declined.']);
  await expect(host.call('setTimer', 'outside')).rejects.toThrow('no open transaction');
  await expectOrdersAndTimers(['a', 'b', 'c']);
});

it('a handler does not inherit the transaction whose write woke the relay', async () => {
  const ids = ['a', 'b', 'c', 'd'];
  await Promise.all(ids.map((id) => host.call('place', { id, delay: 0 })));
  for (const id of ids) {
    expect(await host.reported('expired', { id })).toMatchObject({ isInTransaction: false });
  }
});
