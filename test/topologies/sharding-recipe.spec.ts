import { readFileSync } from 'node:fs';
import slotOf from 'cluster-key-slot';
import { DelayQueueAdmin } from 'nestjs-delay-queue';
import { examplesOf, loadExample } from '../docs/load-example.js';
import { bootApp, closeApps, startApp } from '../support/app.js';
import { deferred, until } from '../support/waiting.js';
import { startCluster } from './support/cluster.mjs';

const [{ source }] = examplesOf('recipes/sharding');
const POOL_LIMIT = 50;

let cluster;
beforeAll(async () => void (cluster = await startCluster()), 90_000);
afterEach(async () => {
  await closeApps();
  await Promise.all(cluster.masters.map(({ client }) => client.flushall()));
});
afterAll(() => cluster.stop());

const range = (count) => [...Array(count).keys()];
const orders = (count) => range(count).map((n) => `order-${n}`);
const sum = (values) => values.reduce((total, value) => total + value, 0);

async function boot(closeIfUnpaid, code = source) {
  const declared = { cluster: cluster.client(), closeIfUnpaid };
  const { AppModule, OrderTimers } = await loadExample(code, declared);
  const { app } = await bootApp({ imports: [AppModule] });
  const admin = app.get(DelayQueueAdmin);
  const timers = app.get(OrderTimers);
  return {
    scheduleAll: (ids, delay) => Promise.all(ids.map((id) => timers.schedule(id, delay))),
    cancelAll: (ids) => Promise.all(ids.map((id) => timers.cancel(id))),
    /** How many messages are in these states, over all the shards. */
    async total(...states) {
      const counts = await Promise.all((await admin.topics()).map((topic) => admin.counts(topic)));
      return sum(counts.flatMap((count) => states.map((state) => count[state])));
    },
  };
}

test('with two replicas, each timer fires once, and none that was cancelled', async () => {
  const fired = [];
  const one = await boot((id) => fired.push(id));
  const other = await boot((id) => fired.push(id));
  const ids = orders(600);
  const [paid, unpaid] = [ids.slice(0, 200), ids.slice(200)];

  await one.scheduleAll(ids, '1h');
  expect(await other.cancelAll(paid)).toEqual(paid.map(() => 'cancelled'));
  await other.scheduleAll(unpaid, 50);

  await until(() => fired.length >= unpaid.length);
  await until(async () => (await one.total('pending', 'running', 'dead')) === 0);
  expect(fired.toSorted()).toEqual(unpaid.toSorted());
});

test('the shards fill the pool and no more, and a due timer that waits for it can be cancelled', async () => {
  const work = deferred();
  const fired = [];
  let running = 0;
  let most = 0;
  const app = await boot(async (id) => {
    fired.push(id);
    most = Math.max(most, ++running);
    await work.promise;
    await new Promise(setImmediate);
    running--;
  });
  const ids = orders(400);

  await app.scheduleAll(ids, 0);
  await until(() => running >= POOL_LIMIT);
  const claimed = await app.total('running');
  const paid = ids.filter((id) => !fired.includes(id)).slice(0, 100);
  const answers = await app.cancelAll(paid);
  work.resolve();
  await until(async () => (await app.total('pending', 'running', 'dead')) === 0);

  expect({ claimed, most }).toEqual({ claimed: POOL_LIMIT, most: POOL_LIMIT });
  expect(answers).toEqual(paid.map(() => 'cancelled'));
  expect(fired.toSorted()).toEqual(ids.filter((id) => !paid.includes(id)).toSorted());
});

test('the steps that change the number of shards leave each id one timer, which `cancel` finds', async () => {
  const setOf = (name, count) => range(count).map((shard) => `${name}:${shard}`);
  const [OLD, NEW] = [setOf('expire', 2), setOf('expire.v2', 3)];
  /** Before the first step and after each: the set that `schedule` writes to, and the other that is handled. */
  const STEPS = [[OLD], [OLD, NEW], [NEW, OLD], [NEW]];
  const fired = [];
  async function deploy(sets) {
    const app = await startApp({ redis: cluster.client(), pools: { expiry: { concurrency: 5 } } });
    const { queue } = app;
    for (const topic of sets.flat())
      await queue.handle(topic, (_, { id }) => fired.push(id), { pool: 'expiry' });
    const cancel = (id, from = sets) =>
      Promise.all(from.map((set) => queue.cancel(set[id % set.length], id)));
    async function schedule(id, delay) {
      await cancel(id, sets.slice(1));
      await queue.schedule(sets[0][id % sets[0].length], null, { id, delay });
    }
    return { ...app, cancel, schedule };
  }
  const ids = range(6);
  const timersOf = async ({ queue }, id) =>
    (await Promise.all([...OLD, ...NEW].map((topic) => queue.get(topic, id)))).filter(Boolean)
      .length;

  let old = await deploy(STEPS[0]);
  for (const sets of STEPS.slice(1)) {
    // The last step waits for the old set to empty.
    if (sets.length === 1) for (const id of ids) await old.schedule(id, '1h');
    const next = await deploy(sets);
    for (const id of ids) {
      const [one, other] = id % 2 ? [old, next] : [next, old];
      await one.schedule(id, '1h');
      await other.schedule(id, '1h');
      expect(await timersOf(next, id)).toBe(1);
      expect(await one.cancel(id)).toContain('cancelled');
      expect(await timersOf(next, id)).toBe(0);
      await other.schedule(id, '1h');
    }
    await old.close();
    old = next;
  }

  for (const topic of OLD)
    await until(async () => (await old.admin.removeTopic(topic)) === 'removed');
  for (const id of ids) await old.schedule(id, 0);
  await until(() => fired.length === ids.length);
  expect(fired.toSorted()).toEqual(ids.map(String));
  expect(await old.admin.topics()).toEqual(NEW);
});

describe("the page's table", () => {
  const rows = readFileSync('docs/recipes/sharding.md', 'utf8')
    .split('\n')
    .map((line) => line.split(/ *\| */).slice(1, -1));
  const busiest = (counts) => Math.max(...counts) / sum(counts);
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const listed = (counts) => counts.map((count) => count.toLocaleString('en-US')).join(' / ');

  /** The number of messages in each topic that a master holds. */
  async function topicsOn({ client }) {
    return Promise.all((await client.keys('dq:{*}:due')).map((key) => client.zcard(key)));
  }

  function busiestWithName(name, shards) {
    const counts = [0, 0, 0];
    for (const shard of range(shards))
      counts[Math.floor((slotOf(`${name}:${shard}`) * 3) / 16384)]++;
    return busiest(counts);
  }

  test.each([16, 64, 256])('has what each master holds with %i shards', async (shards) => {
    const app = await boot(() => {}, source.replace('SHARDS = 64', `SHARDS = ${shards}`));
    const ids = orders(6000);
    for (const at of range(6)) await app.scheduleAll(ids.slice(at * 1000, (at + 1) * 1000), '1h');

    const held = await Promise.all(cluster.masters.map(topicsOn));
    const others = range(1000)
      .map((n) => busiestWithName(`timer${n}`, shards))
      .sort((a, b) => a - b);
    expect(rows.find(([first]) => first === `${shards}`)).toEqual([
      `${shards}`,
      listed(held.map((topics) => topics.length)),
      listed(held.map(sum)),
      ...[busiest(held.map(sum)), others[499], others.at(-1)].map(percent),
    ]);
  });
});
