import { SLACK_MS } from '../../faults/support/rig.js';
import { until } from '../../support/waiting.js';
import { forEachDialect } from '../support/databases.js';
import { ending, healthy, LATER, NOW, useScenes } from './support/scene.js';

const SHUTDOWN_MS = 500;

forEachDialect((dialect) => {
  const { database, startScene } = useScenes(dialect);

  /** Each resolves to what brings the server back. */
  const FAULTS = {
    'Redis down': async ({ redis }) => (await redis.kill(), () => redis.start()),
    'Redis frozen'({ redis: { pid } }) {
      process.kill(pid, 'SIGSTOP');
      return () => process.kill(pid, 'SIGCONT');
    },
    'the database down': async () => (
      await database.server.shutDown(),
      () => database.server.start()
    ),
    'the database frozen': () => (database.server.freeze(), database.server.thaw),
    async 'the database frozen, and a new connection under way'({ databaseProxy }) {
      database.server.freeze();
      const { accepted } = databaseProxy;
      databaseProxy.cut();
      await until(() => databaseProxy.accepted > accepted);
      return database.server.thaw;
    },
  };

  /** A relay that has just written, and so has wake-ups to come. */
  async function startBusy() {
    const scene = await startScene();
    const relay = await scene.spawnRelay({ options: { shutdownTimeout: SHUTDOWN_MS } });
    await relay.call('connect', database.server.url);
    const write = (id, when) => relay.call('write', 'schedule', null, { id, ...when });
    await relay.call('query', 'BEGIN');
    await Promise.all([write('one', LATER), write('two', LATER)]);
    await relay.call('query', 'COMMIT');
    await relay.call('disconnect');
    await scene.settled();
    return { scene, relay };
  }

  async function expectCleanExit(relay) {
    const { tookMs, left } = await relay.call('close');
    expect(tookMs).toBeLessThan(SHUTDOWN_MS + SLACK_MS);
    expect(left).toEqual([]);
    await relay.call('letGo');
    expect(await relay.exited).toEqual({ code: 0, signal: null });
  }

  it('leaves no socket or timer after an ordinary close, and the process exits', async () => {
    const { relay } = await startBusy();

    await expectCleanExit(relay);
  });

  it.each(Object.keys(FAULTS))(
    'with %s, closes in time, answers every call, leaves nothing and loses no row',
    async (fault) => {
      const { scene, relay } = await startBusy();
      const stall = scene.redisProxy.stallRequests('in-hand');
      await Promise.all([stall.hit, scene.commit('in-hand', NOW)]);
      const restore = ending(await FAULTS[fault](scene));
      const flushed = relay.call('flush', { timeout: '10m' }).catch(({ code }) => code);

      await expectCleanExit(relay);

      expect(await flushed).toBe('QUEUE_CLOSED');
      scene.redisProxy.cut();
      await restore();
      await healthy(scene);
      await scene.takeOver();
      expect(await scene.settled()).toEqual(['in-hand']);
    },
  );
});
