import { expectWindows, hourly, startPool } from '../conformance/features/pools/support.js';
import { afterTest, cleanUpAfterEach, startRig } from '../faults/support/rig.js';
import { range } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { startCluster } from './support/cluster.mjs';
import { refusalsOf, rule, urlAsUser } from './support/documented-acl.js';

cleanUpAfterEach();

const rateLimit = { max: 4, per: 80 };
const TOPICS = { a: {}, b: {}, c: {} };

/** Two processes drain the topics' backlogs within one rate. */
async function expectOneRate(options) {
  const apps = await Promise.all(range(2).map(() => startPool(options, { rateLimit }, TOPICS)));
  const calls = () => apps.flatMap((app) => app.calls.items);
  for (const { open } of apps) open();
  const fromMs = Date.now();
  await apps[0].fill(6);
  await until(() => calls().length === 18);
  expectWindows(calls(), fromMs, rateLimit);
}

describe("a pool's rate", () => {
  it('holds over topics on different masters of a Cluster, and moves with its slot', async () => {
    const cluster = await startCluster();
    afterTest(cluster.stop);
    const masters = await Promise.all(Object.keys(TOPICS).map(cluster.firstMasterOf));
    expect(new Set(masters).size).toBe(3);
    await expectOneRate(() => ({ redis: cluster.client() }));

    const options = () => ({ redis: cluster.client(), prefix: 'moved' });
    const { fill, stopsAt } = await startPool(options, hourly(5), TOPICS);
    await fill(2, ['a']);
    await stopsAt(2);
    const from = await cluster.firstMasterOf('p');
    const to = cluster.masters.find((master) => master !== from);
    await cluster.moveSlot(await cluster.slotOf('p'), from, to);
    await fill(5, ['b', 'c']);
    await stopsAt(5);
  });

  it('needs no more than the ACL rule in the docs', async () => {
    const { redis, client } = await startRig();
    await client.call('ACL', 'SETUSER', ...rule);
    await expectOneRate(() => ({ redis: urlAsUser(redis) }));
    expect(await refusalsOf(client)).toEqual([]);
  });
});
