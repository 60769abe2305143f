import { afterTest, cleanUpAfterEach } from '../faults/support/rig.js';
import { LATER } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { until } from '../support/waiting.js';
import { FAILOVERS, keepWriting, lostOn, rejoined, TOPOLOGIES } from './support/failovers.mjs';

cleanUpAfterEach();
const postgres = usePostgres();

/** An app that keeps writing to the topic 'jobs', both directly and through its outbox. */
async function startWriter(servers, prefix, waitForReplicas) {
  const options = { redis: servers.redis(), prefix, waitForReplicas, commandTimeout: '2s' };
  const { queue, outbox } = await postgres.startApp(options);
  const direct = keepWriting((id) => queue.schedule('jobs', 1, { id, ...LATER }), 4);
  const commit = (id) =>
    postgres.commit((tx) => outbox.schedule(tx, 'jobs', 1, { id: `row-${id}`, ...LATER }));
  const rows = keepWriting(commit, 1);
  const stop = () => Promise.all([direct.stop(), rows.stop()]);
  return {
    stop,
    async flowing() {
      await Promise.all([direct.flowing(), rows.flowing()]);
      await outbox.flush({ timeout: '60s' });
    },
    async lost() {
      await stop();
      await outbox.flush({ timeout: '60s' });
      const rowIds = rows.confirmed.map((id) => `row-${id}`);
      return {
        calls: (await lostOn(servers.replica, prefix, direct.confirmed)).length,
        rows: (await lostOn(servers.replica, prefix, rowIds)).length,
      };
    },
  };
}

// A Cluster's master stops writing until its replica has caught up, so that failover loses nothing.
it.each([
  ['Sentinel', 'a planned failover', true],
  ['Sentinel', 'a killed master with a lagging replica', true],
  ['Cluster', 'a planned failover', false],
  ['Cluster', 'a killed master with a lagging replica', true],
])('on %s, %s loses nothing that a replica confirmed', async (topology, name, isLossy) => {
  const failover = FAILOVERS[name];
  const servers = await TOPOLOGIES[topology](failover.detectMs);
  afterTest(servers.stop);
  const waiting = await startWriter(servers, 'waiting', 1);
  // It goes through the same failover, and shows what there was to lose.
  const hasty = await startWriter(servers, 'hasty', 0);
  try {
    await Promise.all([waiting.flowing(), hasty.flowing()]);

    await failover.run(servers, hasty.flowing);
    if (topology === 'Sentinel' && name === 'a planned failover') {
      // The sentinels would take ten seconds more to do the same.
      const clients = () => servers.master.client.client('LIST');
      await until(async () => !/cmd=(eval|wait)/.test(await clients()));
      await servers.master.client.replicaof('127.0.0.1', servers.replica.port);
    }
    await rejoined(servers);
    await Promise.all([waiting.flowing(), hasty.flowing()]);

    expect(await waiting.lost()).toEqual({ calls: 0, rows: 0 });
    const { calls, rows } = await hasty.lost();
    expect([calls > 0, rows > 0]).toEqual([isLossy, isLossy]);
  } finally {
    await Promise.all([waiting.stop(), hasty.stop()]);
  }
});
