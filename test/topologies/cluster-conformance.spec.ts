import { randomUUID } from 'node:crypto';
import { describeOnCluster } from '../conformance/topologies.js';
import { deadHandler, handler, startApp } from '../support/app.js';
import { until } from '../support/waiting.js';
import { startCluster } from './support/cluster.mjs';

let cluster;
beforeAll(async () => void (cluster = await startCluster()), 90_000);
afterAll(() => cluster.stop());

describe('on a Cluster', () => {
  describeOnCluster(() => ({ redis: cluster.client(), prefix: randomUUID() }));

  it('`consumers` waits for a master to which a new process is still connecting', async () => {
    const prefix = randomUUID();
    const keys = [`${prefix}:topics`, '{t}'];
    const needed = await Promise.all(keys.map(cluster.firstMasterOf));
    const slow = cluster.masters.find((master) => !needed.includes(master));
    await slow.client.client('PAUSE', 500);
    const { admin } = await startApp({ redis: cluster.client(), prefix });
    expect(await admin.describe('t')).toMatchObject({ consumers: 0 });
  });

  it('`consumers` counts a process on whichever master it listens', async () => {
    const prefix = randomUUID();
    const start = (...providers) => startApp({ redis: cluster.client(), prefix }, providers);
    const { admin } = await start();
    const consumers = async () => (await admin.describe('t')).consumers;
    await start(handler('t', () => {}));
    const hasListener = async ({ client }) => (await client.pubsub('CHANNELS', `${prefix}*`))[0];

    const unvisited = new Set(cluster.masters);
    while (unvisited.size > 0) {
      const master = await until(async () => {
        for (const one of cluster.masters) if (await hasListener(one)) return one;
      });
      expect(await consumers()).toBe(1);
      expect(await admin.removeTopic('t')).toBe('in-use');
      unvisited.delete(master);
      // It comes back on the next master.
      await master.client.client('KILL', 'TYPE', 'pubsub');
    }

    await start(deadHandler('t', () => {}));
    await start(handler('t', () => {}));
    await until(async () => (await consumers()) === 2);
  });

  it('says what to do when a node is given as if it were standalone', async () => {
    const owner = await cluster.firstMasterOf('dq:topics');

    for (const node of [owner, cluster.masters.find((other) => other !== owner)]) {
      await expect(startApp({ redis: node.url, commandTimeout: '1s' })).rejects.toThrow(
        'pass an ioredis Cluster',
      );
    }
  });
});
