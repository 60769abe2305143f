// Apps that share a table. A boot may wait out a term to see who is alive, so these run side by side.
import { cleanUp, cleanUpAfterEach, startRig } from '../../faults/support/rig.js';
import { freePort } from '../../support/ports.mjs';
import { LATER, rejection, TOPIC } from '../../support/scripted.js';
import { useDatabase } from '../../support/use-database.js';
import { until } from '../../support/waiting.js';

cleanUpAfterEach();
// Jest runs no `afterEach` for a concurrent test.
afterAll(cleanUp);
const DATABASES = { PostgreSQL: useDatabase('postgres'), MySQL: useDatabase('mysql') };

let one, other;
beforeAll(async () => ([one, other] = await Promise.all([startRig(), startRig()])));

const ELSEWHERE = {
  server: () => ({ redis: other.redis.url }),
  db: () => ({ redis: `${one.redis.url}/1` }),
  keyPrefix: () => ({ redis: { host: '127.0.0.1', port: one.redis.port, keyPrefix: 'other:' } }),
  store: () => ({ redis: undefined, store: 'memory' }),
};
const NAMES_PREFIX = { message: expect.stringContaining('`prefix`') };

let prefixes = 0;

/** Declares a test for each database. Its `start` boots an app on `one`, with the test's own prefix. */
function onEach(title, test) {
  it.concurrent.each(Object.keys(DATABASES))(`${title}, on %s`, (name) => {
    const database = DATABASES[name];
    const prefix = `app${++prefixes}`;
    async function start(options?, outbox?) {
      const all = { redis: one.redis.url, prefix, shutdownTimeout: 500, ...options };
      const app = await database.startApp(all, [], { outbox });
      const write = (id) =>
        database.commit((tx) => app.outbox.schedule(tx, TOPIC, id, { id, ...LATER }));
      return { ...app, write };
    }
    return test({ start, database, prefix });
  });
}

const idsIn = async ({ admin }) =>
  (await admin.list(TOPIC, { state: 'pending' })).map(({ id }) => id);

async function expectToRelay(app, id, all = [id]) {
  await app.write(id);
  await app.outbox.flush();
  expect(await idsIn(app)).toEqual(all);
}

for (const [what, elsewhere] of Object.entries(ELSEWHERE)) {
  onEach(`an app with another ${what} needs another prefix`, async ({ start, prefix }) => {
    const first = await start();

    expect(await rejection(start(elsewhere()))).toMatchObject(NAMES_PREFIX);

    await expectToRelay(await start({ ...elsewhere(), prefix: `${prefix}b` }), 'second');
    await expectToRelay(first, 'first');
  });
}

onEach('so does one that only writes, beside another that only writes', async ({ start }) => {
  await start({}, { relay: false });

  expect(await rejection(start(ELSEWHERE.server(), { relay: false }))).toMatchObject(NAMES_PREFIX);
});

onEach('of two such apps that boot together, one fails', async ({ start }) => {
  const boots = await Promise.allSettled([start(), start(ELSEWHERE.server())]);

  expect(boots.flatMap(({ reason }) => reason ?? [])).toMatchObject([NAMES_PREFIX]);
  await expectToRelay(boots.find(({ value }) => value).value, 'a');
});

onEach('another address of the same Redis is no other Redis', async ({ start }) => {
  const first = await start({}, { relay: false });
  await first.write('a');

  await expectToRelay(await start({ redis: one.proxy.url }), 'b', ['a', 'b']);
});

onEach('an app that has stopped with no rows left can move', async ({ start }) => {
  const before = await start();
  await expectToRelay(before, 'a');
  await before.close();

  await expectToRelay(await start(ELSEWHERE.server()), 'b');
});

onEach(
  'with rows left, it can move after the statement in the error',
  async ({ start, database }) => {
    const before = await start({}, { relay: false });
    await before.write('a');
    await before.close();

    const error = await rejection(start(ELSEWHERE.server()));
    expect(error).toMatchObject(NAMES_PREFIX);
    await database.rows(/DELETE FROM .*'/.exec(error.message)[0]);

    await expectToRelay(await start(ELSEWHERE.server()), 'b', ['a', 'b']);
  },
);

onEach('a Redis that has lost its data is the same Redis', async ({ start }) => {
  const { redis, client } = await startRig();
  const first = await start({ redis: redis.url }, { relay: false });
  await first.write('a');
  await client.flushall();
  const second = await start({ redis: redis.url }, { relay: false });
  await Promise.all([first.close(), second.close()]);
  await client.flushall();

  await expectToRelay(await start({ redis: redis.url }), 'b', ['a', 'b']);
});

onEach('an app that boots without its Redis takes no rows to it later', async ({ start }) => {
  const { redis, client } = await startRig();
  const first = await start({}, { relay: false });
  await first.write('a');
  await redis.kill();
  const stranger = await start({ redis: redis.url, startWithoutRedis: true });
  await redis.start();

  await until(async () => (await stranger.admin.health()).reasons.join().includes('`prefix`'));
  await expect(stranger.outbox.flush({ timeout: 500 })).rejects.toMatchObject({
    code: 'NOT_FLUSHED',
  });

  expect(await client.keys(`*{${TOPIC}}*`)).toEqual([]);
  await expectToRelay(await start(), 'b', ['a', 'b']);
});

onEach('an app that has never reached Redis writes, and another relays', async ({ start }) => {
  const away = { redis: `redis://127.0.0.1:${await freePort()}`, startWithoutRedis: true };
  const cutOff = await start({ ...away, commandTimeout: 100 });
  const app = await start();

  await cutOff.write('a');
  await cutOff.outbox.flush({ timeout: '25s' });

  expect(await idsIn(app)).toEqual(['a']);
});
