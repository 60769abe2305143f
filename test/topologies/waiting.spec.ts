import { KEEP_ALL } from '../conformance/features/results/support.js';
import { afterTest, cleanUpAfterEach } from '../faults/support/rig.js';
import { handler, startApp } from '../support/app.js';
import { LATER } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { replicated } from './support/failover.mjs';
import { FAILOVERS, TOPOLOGIES } from './support/failovers.mjs';

cleanUpAfterEach();

const IDS = ['early', 'late'];

it.each(
  Object.keys(TOPOLOGIES).flatMap((topology) =>
    Object.keys(FAILOVERS).map((name) => [topology, name]),
  ),
)(
  'on %s, `wait` gets its own ending after %s',
  async (topology, name) => {
    const failover = FAILOVERS[name];
    const servers = await TOPOLOGIES[topology](failover.detectMs);
    afterTest(servers.stop);
    const options = () => ({ redis: servers.redis(), commandTimeout: '2s' });
    const worker = await startApp(options(), [handler('jobs', (payload) => payload, KEEP_ALL)]);
    // With no `recheck`, news that does not arrive fails the test.
    const { queue } = await startApp({ ...options(), recheck: false });
    for (const id of IDS) {
      await queue.schedule('jobs', 'earlier', { id });
      await queue.wait('jobs', id);
      await queue.schedule('jobs', id, { id, ...LATER });
    }
    const waits = new Map();
    async function begin(id) {
      if (waits.has(id)) return;
      waits.set(
        id,
        queue.wait('jobs', id, { timeout: '20s' }).catch((error) => error),
      );
      await queue.get('jobs', id);
    }
    await begin('early');
    await replicated(servers.master, servers.replica);

    // A lagging replica never learns who waits for the second id.
    await failover.run(servers, () => begin('late'));
    await begin('late');
    for (const id of IDS)
      await until(
        () => worker.queue.reschedule('jobs', id, { delay: 0 }).catch(() => false),
        30_000,
      );

    expect(await Promise.all(waits.values())).toMatchObject(IDS.map((result) => ({ result })));
  },
  90_000,
);
