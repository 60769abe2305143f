// Waking the relay where there is no NOTIFY. No test flushes, or reaches `recheck`.
import pg from 'pg';
import { afterTest, cleanUp, cleanUpAfterEach } from '../faults/support/rig.js';
import { startAppProcess } from '../support/app-process.mjs';
import { handler } from '../support/app.js';
import { startPgBouncer } from '../support/pgbouncer.mjs';
import { startRedis } from '../support/redis-server.js';
import { range, rejection } from '../support/scripted.js';
import { inTransaction, useDatabase } from '../support/use-database.js';
import { inbox, sleep } from '../support/waiting.js';

cleanUpAfterEach();
// Jest runs no `afterEach` for a concurrent test.
afterAll(cleanUp);
const [postgres, mysql] = [useDatabase('postgres'), useDatabase('mysql')];

let redis, ways;
beforeAll(async () => {
  redis = await startRedis();
  afterTest(redis.stop);
  const { url, stop } = await startPgBouncer(postgres.server);
  afterTest(stop);
  const pool = new pg.Pool({ connectionString: url });
  afterTest(() => pool.end());
  ways = {
    'behind PgBouncer': { database: postgres, url, pool },
    'on MySQL': { database: mysql, url: mysql.server.url, pool: mysql.pool },
  };
});

let prefixes = 0;

function onEachWay(title, test) {
  it.concurrent.each(['behind PgBouncer', 'on MySQL'])(`%s, ${title}`, (way) => {
    const { database, url, pool } = ways[way];
    const options = { redis: redis.url, prefix: `app${++prefixes}` };
    const outbox = { [database.dialect]: url, recheck: '1h' };
    const runs = inbox();
    return test({
      ...{ runs, pool, commit: (work) => inTransaction(pool, work) },
      startWorker: () => database.startApp(options, [handler('jobs', runs.push)], { outbox }),
      startWriter: () => database.startApp(options, [], { outbox: { ...outbox, relay: false } }),
      async spawn() {
        const child = startAppProcess('outbox', { options, outbox });
        afterTest(child.kill);
        await child.reported('ready');
        return child;
      },
    });
  });
}

onEachWay('each commit of another app wakes the relay', async (way) => {
  const [worker, { outbox }] = [await way.startWorker(), await way.startWriter()];
  const values = [];
  for (const n of range(5)) {
    await way.commit((client) => {
      const query = (text, given) => (values.push(...given), client.query(text, given));
      return outbox.schedule({ query }, 'jobs', n);
    });
    expect(await way.runs.next()).toBe(n);
  }
  // A write that notifies names the channel.
  expect(values.join()).not.toMatch(/delay_queue_/);
  expect(await worker.admin.health()).toEqual({ status: 'up', reasons: [] });
});

onEachWay('so does a commit that comes seconds after its call', async (way) => {
  const [, { outbox }] = [await way.startWorker(), await way.startWriter()];
  await way.commit(async (tx) => {
    await outbox.schedule(tx, 'jobs', 'late');
    await sleep(4000);
  });
  expect(await way.runs.next()).toBe('late');
});

onEachWay('a relay that began after the call finds its commit', async (way) => {
  const { outbox } = await way.startWriter();
  await way.commit(async (tx) => {
    await outbox.schedule(tx, 'jobs', 'late');
    await way.startWorker();
    await sleep(1000);
  });
  expect(await way.runs.next()).toBe('late');
});

onEachWay('a relay that crashed is replaced, and the next is woken', async (way) => {
  const relay = await way.spawn();
  const [, { outbox }] = [await way.startWorker(), await way.startWriter()];
  await relay.kill();
  for (const payload of ['first', 'second']) {
    await way.commit((tx) => outbox.schedule(tx, 'jobs', payload));
    expect(await way.runs.next()).toBe(payload);
  }
});

onEachWay('a write outside a transaction is refused, and an id is seen once', async (way) => {
  const { outbox } = await way.startWriter();
  const check = () => way.commit((tx) => outbox.isDuplicate(tx, 'a', { ttl: '1h' }));
  const answers = await Promise.all(range(4).map(check));
  const { message } = await rejection(outbox.schedule(way.pool, 'jobs', 1));

  expect(answers.sort()).toEqual([false, true, true, true]);
  expect(message).toContain('no open transaction');
  expect(await outbox.backlog()).toMatchObject({ rows: 0 });
});
