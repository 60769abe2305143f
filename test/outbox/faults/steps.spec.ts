import { until } from '../../support/waiting.js';
import { holdsReply, LATER, SQL, useScenes } from './support/scene.js';

const { database, startScene } = useScenes();

/** Each has the relay pick up what `commit` writes, and holds its traffic at one step. */
const STEPS = {
  async 'after the read'({ databaseProxy }, commit) {
    // An earlier read could come back empty, and be held in place of the one that matters.
    const stall = databaseProxy.stallRequests(SQL.read);
    const connection = await stall.hit;
    await commit();
    databaseProxy.holdReplies();
    stall.release();
    await until(() => holdsReply(connection, 'at-once'));
  },
  async 'with the script on its way'({ redisProxy }, commit) {
    await Promise.all([redisProxy.stallRequests('at-once').hit, commit()]);
  },
  async 'before the reply to the script'({ redisProxy, handled }, commit) {
    await Promise.all([redisProxy.holdReplies('at-once').hit, commit()]);
    await until(() => handled.includes('at-once'));
  },
  async 'before the delete'({ databaseProxy, handled }, commit) {
    await Promise.all([databaseProxy.stallRequests(SQL.delete).hit, commit()]);
    await until(() => handled.includes('at-once'));
  },
  async 'after the delete'({ databaseProxy, rowsLeft }, commit) {
    await Promise.all([databaseProxy.holdReplies(SQL.delete).hit, commit()]);
    await until(async () => (await rowsLeft()) === 0);
  },
};

async function holdRelayAt(step) {
  const scene = await startScene();
  const relay = await scene.spawnRelay({ outbox: { recheck: 200 } });
  // So that Redis knows the script, and the relay's next request is the one that writes.
  await scene.commit('warm-up');
  await scene.settled();
  await STEPS[step](scene, () =>
    database.commit(async (tx) => {
      await scene.schedule(tx, 'at-once');
      await scene.schedule(tx, ['untouched', 'withdrawn', 'cancelled', 'replaced'], LATER);
    }),
  );
  return { scene, relay };
}

/** Another relay takes over, and applies later rows on the same ids. */
async function goOnWithout(scene) {
  await database.commit((tx) => scene.outbox.cancel(tx, 'jobs', 'withdrawn'));
  const successor = await scene.takeOver();
  await scene.settled();
  await database.commit(async (tx) => {
    await scene.outbox.cancel(tx, 'jobs', 'cancelled');
    await scene.schedule(tx, 'replaced', LATER, 'second');
  });
  await scene.settled();
  return successor;
}

async function expectEachAppliedOnce(scene) {
  expect(await scene.settled()).toEqual(['at-once', 'warm-up']);
  const pending = await scene.admin.list('jobs', { state: 'pending' });
  expect(pending.map(({ id, payload }) => [id, payload]).sort()).toEqual([
    ['replaced', 'second'],
    ['untouched', 'first'],
  ]);
}

describe.each(Object.keys(STEPS))('each row applies once when, %s,', (step) => {
  it('the relay is killed, and what it had sent arrives late', async () => {
    const { scene, relay } = await holdRelayAt(step);
    const proxies = [scene.redisProxy, scene.databaseProxy];
    const connections = proxies.flatMap((proxy) => proxy.connections);

    await relay.kill();
    await goOnWithout(scene);
    for (const proxy of proxies) proxy.heal();
    await Promise.all(connections.map(({ closed }) => closed));

    await expectEachAppliedOnce(scene);
  });

  it('the relay freezes, and wakes after another has taken over', async () => {
    const { scene, relay } = await holdRelayAt(step);

    relay.signal('SIGSTOP');
    const successor = await goOnWithout(scene);
    const { epoch } = await scene.term();
    scene.redisProxy.heal();
    scene.databaseProxy.heal();
    const resigned = scene.databaseProxy.delay(0, SQL.look).hit;
    relay.signal('SIGCONT');
    await resigned;
    // This travels behind any script that it has sent.
    await relay.call('get', 'at-once');

    await expectEachAppliedOnce(scene);
    expect(await scene.term()).toMatchObject({ epoch });

    await successor.close();
    await scene.commit('back-in-office');
    await relay.call('flush');
    expect(await scene.settled()).toEqual(['at-once', 'back-in-office', 'warm-up']);
  });
});
