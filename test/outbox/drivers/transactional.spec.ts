// This takes a process of its own: nestjs-cls is CommonJS, and jest cannot `require` Nest's ES modules.
import { startAppProcess } from '../../support/app-process.mjs';
import { closeApps, startApp } from '../../support/app.js';
import { startRedis } from '../../support/redis-server.js';
import { useLastingDatabase } from '../../support/use-database.js';

const REFUSED = /no open transaction|already released/;

describe.each(['postgres', 'mysql'])('@Transactional on %s', (dialect) => {
  const database = useLastingDatabase(dialect);
  let redis, host, queue, admin;
  beforeAll(async () => {
    redis = await startRedis();
    await database.rows('CREATE TABLE orders (id text)');
    const { url } = database.server;
    host = startAppProcess('transactional', { redis: redis.url, dialect, url });
    await host.reported('ready');
  }, 90_000);
  beforeEach(async () => void ({ queue, admin } = await startApp({ redis: redis.url })));
  afterEach(async () => {
    await queue.cancelAll('order.expire', { group: null });
    await database.rows('DELETE FROM orders');
    await closeApps();
  });
  afterAll(async () => {
    await host.kill();
    await redis.stop();
  });

  async function expectOrdersAndTimers(ids) {
    await host.call('flush');
    const idsOf = (rows) => rows.map(({ id }) => id).sort();
    expect(idsOf(await database.rows('SELECT id FROM orders'))).toEqual(ids);
    expect(idsOf(await admin.list('order.expire', { state: 'pending' }))).toEqual(ids);
  }

  it('a timer commits or rolls back with its call, and is refused outside one', async () => {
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

  it('a write that goes out behind the ROLLBACK is refused, while other calls commit', async () => {
    const ids = Array.from({ length: 20 }, (_, at) => `order ${at + 10}`);
    const both = async (id) => {
      const late = host.call('writeLate', { id: `late ${id}` });
      await Promise.all([expect(late).rejects.toThrow(REFUSED), host.call('place', { id })]);
    };
    await Promise.all(ids.map(both));
    await expectOrdersAndTimers(ids);
  });

  it('a handler does not inherit the transaction whose write woke the relay', async () => {
    const ids = ['w', 'x', 'y', 'z'];
    await Promise.all(ids.map((id) => host.call('place', { id, delay: 0 })));
    for (const id of ids) {
      expect(await host.reported('expired', { id })).toMatchObject({ isInTransaction: false });
    }
  });
});
