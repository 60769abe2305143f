import { DelayQueueTelemetryModule } from 'nestjs-delay-queue/opentelemetry';
import { afterTest } from '../../faults/support/rig.js';
import { startMetrics, stopTelemetry } from '../../integrations/support/telemetry.js';
import { sleep, until } from '../../support/waiting.js';
import { downFor, expectDue, HOUR_MS, LATER, SQL, timeOf, useScenes } from './support/scene.js';

const { tables, startScene } = useScenes();

const UP = { status: 'up', reasons: [] };

async function startObserved() {
  const scrape = await startMetrics();
  afterTest(stopTelemetry);
  const scene = await startScene({ imports: [DelayQueueTelemetryModule] });
  /** A scrape leaves out what it could not read in time. */
  const gauges = () =>
    until(async () => {
      const { value } = await scrape();
      const [rows, ageSeconds, up] = ['outbox_backlog', 'outbox_oldest_age', 'up'].map((name) =>
        value(`delay_queue_${name}`),
      );
      return rows !== undefined && { rows, ageSeconds, up };
    });
  return { scene, gauges };
}

/** Each resolves to what sets the relay going again. */
const WAYS = {
  async 'is frozen'(scene) {
    const relay = await scene.spawnRelay();
    relay.signal('SIGSTOP');
    return () => relay.signal('SIGCONT');
  },
  async 'cannot reach Redis'(scene) {
    await scene.startRelay();
    return scene.redisProxy.goSilent().release;
  },
  'runs nowhere': (scene) => scene.startRelay,
};

it.each(Object.keys(WAYS))(
  "shows a relay that %s in another process's health and metrics",
  async (way) => {
    const { scene, gauges } = await startObserved();
    const resume = await WAYS[way](scene);
    const old = await scene.begin();
    await scene.schedule(old.tx, 'old');
    await tables.backdate('old', old.tx);
    await scene.commit('young');
    expect(await scene.admin.health()).toEqual(UP);

    await old.end();

    expect(await downFor(scene, /outbox/)).toEqual([expect.stringMatching(/a row from \d+ s ago/)]);
    const stuck = await gauges();
    expect(stuck).toMatchObject({ rows: 2, up: 0 });
    expect(stuck.ageSeconds).toBeGreaterThanOrEqual(60);
    expect(stuck.ageSeconds).toBeLessThan(150);

    await resume();
    expect(await scene.settled()).toEqual(['old', 'young']);
    expect(await scene.admin.health()).toEqual(UP);
    expect(await gauges()).toEqual({ rows: 0, ageSeconds: 0, up: 1 });
  },
);

it('counts a delay from the call although the relay froze with the row in hand', async () => {
  const scene = await startScene();
  const relay = await scene.spawnRelay({ outbox: { recheck: 200 } });
  const stall = scene.databaseProxy.stallRequests(SQL.read);
  await stall.hit;
  const call = await timeOf(() => scene.commit('later', LATER));

  relay.signal('SIGSTOP');
  stall.release();
  await sleep(2000);
  relay.signal('SIGCONT');
  await scene.settled();

  expectDue(await scene.get('later'), call, HOUR_MS);
});
