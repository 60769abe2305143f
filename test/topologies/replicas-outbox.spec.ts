import { afterTest, cleanUpAfterEach, startRig, TIMEOUT_MS } from '../faults/support/rig.js';
import { handler, startApp } from '../support/app.js';
import { LATER, range } from '../support/scripted.js';
import { useDatabase } from '../support/use-database.js';
import { inbox, sleep, until } from '../support/waiting.js';
import { startCluster } from './support/cluster.mjs';
import { refusalsOf, rule, urlAsUser } from './support/documented-acl.js';
import { holds, startReplicated } from './support/replicas.js';

cleanUpAfterEach();
const [postgres, mysql] = [useDatabase('postgres'), useDatabase('mysql')];

const commit = ({ outbox }, id, topic = 'jobs') =>
  postgres.commit((tx) => outbox.schedule(tx, topic, 1, { id, ...LATER }));
const table = () => postgres.rows(`SELECT id, refusal FROM ${postgres.table} ORDER BY seq`);

it('keeps a row until the replica has it', async () => {
  const { patient, replica, waiter, client } = await startReplicated();
  const app = await postgres.startApp(patient);
  const lag = replica.lag();

  await commit(app, 'a');
  await waiter();

  await expect(app.outbox.flush({ timeout: 300 })).rejects.toMatchObject({ code: 'NOT_FLUSHED' });
  expect([await holds({ client }, 'a'), await holds(replica, 'a')]).toEqual([true, false]);
  expect(await table()).toEqual([{ id: 'a', refusal: null }]);
  lag.release();
  await app.outbox.flush();
  expect([await holds(replica, 'a'), await table()]).toEqual([true, []]);
});

it.each(['the same relay', 'the next relay'])(
  'applies a row once, though its confirmation fails and %s sends it again',
  async (sender) => {
    const { impatient, replica, client } = await startReplicated();
    let app = await postgres.startApp(impatient);
    const lag = replica.lag();
    await postgres.commit((tx) => app.outbox.schedule(tx, 'jobs', 1, { id: 'a' }));
    await until(() => holds({ client }, 'a'));
    // A second application would bring it back.
    expect(await (await app.queue.take('jobs')).ack()).toBe(true);

    if (sender === 'the next relay') {
      await app.close();
      app = await postgres.startApp(impatient);
    }
    const waits = async () => Number(/cmdstat_wait:calls=(\d+)/.exec(await client.info('all'))[1]);
    await until(() => app.logs.some(({ text }) => text.includes('`waitForReplicas` is 1')));
    const before = await waits();
    await until(async () => (await waits()) > before);
    expect(await table()).toEqual([{ id: 'a', refusal: null }]);
    lag.release();

    await app.outbox.flush();
    expect([await app.queue.get('jobs', 'a'), await table()]).toEqual([undefined, []]);
  },
);

it.each([
  ['PostgreSQL', postgres],
  ['MySQL', mysql],
])(
  'with the replica down, withdraws from the master what has landed there, from %s',
  async (_, database) => {
    const { impatient, replica, client } = await startReplicated();
    const { outbox, queue } = await database.startApp(impatient);
    await replica.server.kill();
    const ids = ['cancelled', 'grouped', 'moved'];
    const items = ids.map((id) => ({ id, group: id, ...LATER }));
    await database.commit((tx) => outbox.scheduleMany(tx, 'jobs', items));
    await until(() => holds({ client }, 'moved'));

    const at = new Date('2100-01-01T00:00Z');
    await database.commit(async (tx) => {
      await outbox.cancel(tx, 'jobs', 'cancelled');
      await outbox.cancelAll(tx, 'jobs', { group: 'grouped' });
      await outbox.reschedule(tx, 'jobs', 'moved', { at });
    });

    const dueTimes = () => Promise.all(ids.map(async (id) => (await queue.get('jobs', id))?.dueAt));
    await until(async () => `${await dueTimes()}` === `,,${at}`);
    expect(await outbox.backlog()).toMatchObject({ rows: 6 });
    await replica.server.start();
    await outbox.flush();
    expect(await dueTimes()).toEqual([undefined, undefined, at]);
  },
);

it('lets a cancel overrule a due row that a missing master has failed to take', async () => {
  const { redis, direct } = await startRig();
  const runs = inbox();
  // It has no outbox, and so gives the relay no head start.
  await startApp(direct, [handler('jobs', runs.push)]);
  const app = await postgres.startApp(direct);
  await redis.kill();
  await postgres.commit((tx) => app.outbox.schedule(tx, 'jobs', 'cancelled', { id: 'a' }));
  await until(() => app.logs.some(({ text }) => text.includes("The outbox's rows wait")));

  await postgres.commit(async (tx) => {
    await app.outbox.cancel(tx, 'jobs', 'a');
    await app.outbox.schedule(tx, 'jobs', 'next');
  });
  // A try that was read before the cancel has failed by then.
  await sleep(TIMEOUT_MS + 200);
  await redis.start();

  expect(await runs.next()).toBe('next');
});

it.each([undefined, 0, 1])(
  'relays under the documented ACL with `waitForReplicas` %p',
  async (waitForReplicas) => {
    const { redis, client } = await startReplicated();
    await client.call('ACL', 'SETUSER', ...rule);
    const { outbox, queue } = await postgres.startApp({ redis: urlAsUser(redis), waitForReplicas });

    await postgres.commit(async (tx) => {
      await outbox.schedule(tx, 'jobs', 'x'.repeat(5000), { id: 'moved', ...LATER });
      await outbox.schedule(tx, 'jobs', 1, { id: 'debounced', ...LATER, maxWait: '2h' });
      await outbox.scheduleMany(tx, 'jobs', [{ payload: 1, id: 'gone', group: 'g', ...LATER }]);
      await outbox.reschedule(tx, 'jobs', 'moved', { delay: 0 });
      await outbox.cancel(tx, 'jobs', 'gone');
      await outbox.repeat(tx, 'jobs', 1, { id: 'series', every: '1h', group: 'h' });
      await outbox.cancelAll(tx, 'jobs', { group: 'h' });
    });
    await outbox.flush();

    expect(await queue.get('jobs', 'moved')).toMatchObject({ payload: 'x'.repeat(5000) });
    expect(await queue.get('jobs', 'gone')).toBeUndefined();
    expect(await refusalsOf(client)).toEqual([]);
  },
);

it("relays for a Cluster's healthy masters while another is down", async () => {
  // Long enough that the master is not replaced, nor the Cluster declared down.
  const cluster = await startCluster(120_000);
  afterTest(cluster.stop);
  const topics = range(200).map((at) => `topic-${at}`);
  const masters = await Promise.all(topics.map((topic) => cluster.firstMasterOf(`{${topic}}`)));
  const down = await cluster.firstMasterOf('dq:topics');
  const stuck = topics.filter((_, at) => masters[at] === down).slice(0, 20);
  const at = masters.findIndex((master) => master !== down);
  // No call gives up during the test, so rows that flow have not waited for one to.
  const limits = { commandTimeout: '80s', shutdownTimeout: 500 };
  const app = await postgres.startApp({ redis: cluster.client(), waitForReplicas: 1, ...limits });
  const { replica } = masters[at];
  await replica.client.readonly();
  await down.kill();

  // More than one read takes, and then one topic after another.
  const items = range(1500).map((id) => ({ payload: 1, id, ...LATER }));
  await postgres.commit((tx) => app.outbox.scheduleMany(tx, stuck[0], items));
  for (const topic of stuck) {
    await commit(app, 'stuck', topic);
    await commit(app, topic, topics[at]);
    const rows = () => postgres.rows(`SELECT FROM ${postgres.table} WHERE id = $1`, [topic]);
    await until(async () => (await rows()).length === 0);
    expect(await holds(replica, topic, topics[at])).toBe(true);
  }
  expect(await app.outbox.backlog()).toMatchObject({ rows: items.length + stuck.length });

  await down.start();
  await app.outbox.flush({ timeout: '60s' });
  for (const topic of stuck) expect(await holds(down, 'stuck', topic)).toBe(true);
});
