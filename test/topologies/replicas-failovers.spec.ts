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

const PLANNED = FAILOVERS['a planned failover'];

/** A planned Sentinel failover in which `meanwhile` runs between the promotion and its announcement. */
async function runAtOwnPace(servers, meanwhile) {
  const { master, replica, sentinels } = servers;
  await sentinels[0].client.call('SENTINEL', 'SET', 'main', 'failover-timeout', 60_000);
  // A sentinel learns of the promotion from INFO.
  await replica.client.call('ACL', 'SETUSER', 'default', '-info');
  await PLANNED.run(servers);
  await meanwhile();
  await replica.client.call('ACL', 'SETUSER', 'default', '+info');

  await until(async () => !/cmd=(eval|wait)/.test(await master.client.client('LIST')));
  // The sentinels would take ten seconds more to do the same.
  await master.client.replicaof('127.0.0.1', replica.port);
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

    const run = topology === 'Sentinel' && failover === PLANNED ? runAtOwnPace : failover.run;
    await run(servers, hasty.flowing);
    await rejoined(servers);
    await Promise.all([waiting.flowing(), hasty.flowing()]);

    expect(await waiting.lost()).toEqual({ calls: 0, rows: 0 });
    const { calls, rows } = await hasty.lost();
    expect([calls > 0, rows > 0]).toEqual([isLossy, isLossy]);
  } finally {
    await Promise.all([waiting.stop(), hasty.stop()]);
  }
});
