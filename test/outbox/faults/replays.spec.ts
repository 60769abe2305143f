import { until } from '../../support/waiting.js';
import { idsOf, IMPATIENT, LATER, SQL, useScenes } from './support/scene.js';

const { database, startScene } = useScenes();

/** A relay takes the next batch to Redis, and is killed with a delete that never arrives. */
async function dieBeforeDelete(scene, handledByThen) {
  const stall = scene.databaseProxy.stallRequests(SQL.delete);
  const start = () => scene.spawnRelay();
  const relay = await ((await scene.term()) ? scene.takeOver(start) : start());
  await until(() => scene.handled.length >= handledByThen, 60_000);
  await stall.hit;
  await relay.kill();
  scene.databaseProxy.cut();
  stall.release();
}

describe('a replay whose batch differs from the first', () => {
  it('applies a lower sequence number that has committed since, through two deaths in a row', async () => {
    const scene = await startScene();
    const [lowest, lower] = [await scene.begin(), await scene.begin()];
    await scene.schedule(lowest.tx, 'lowest');
    await scene.schedule(lower.tx, 'lower');
    await scene.commit('high');

    await dieBeforeDelete(scene, 1);
    await lower.end();
    await dieBeforeDelete(scene, 2);
    await lowest.end();
    await scene.commit('highest');
    expect(await scene.rowsLeft()).toBe(4);
    await scene.takeOver();

    expect(await scene.settled()).toEqual(['high', 'highest', 'lower', 'lowest']);
  });

  it.each([
    ['some', 600],
    ['all', 1100],
  ])('skips applied rows when lower ones push %s of them out of its 1,000', async (_, count) => {
    const scene = await startScene();
    const [low, high] = [idsOf('low', count), idsOf('high', 1200)];
    const slow = await scene.begin();
    await scene.schedule(slow.tx, low);
    await scene.commit(high);

    await dieBeforeDelete(scene, 1);
    expect(await scene.rowsLeft()).toBe(high.length);
    await slow.end();
    await scene.takeOver();

    expect(await scene.settled()).toEqual([...low, ...high].sort());
  });
});

describe('a relay that lives on', () => {
  async function startWarm() {
    const scene = await startScene();
    await scene.startRelay(IMPATIENT);
    await scene.commit('warm-up');
    await scene.settled();
    return scene;
  }

  it("does not apply a row again whose script's reply was lost", async () => {
    const scene = await startWarm();
    const fault = scene.redisProxy.dropReplies('at-once');
    await scene.commit('at-once');
    await until(async () => scene.handled.includes('at-once') && !(await scene.get('at-once')));
    await scene.commit('next');

    fault.release();

    expect(await scene.settled()).toEqual(['at-once', 'next', 'warm-up']);
  });

  it.each([
    ['request', 'stallRequests'],
    ['reply', 'holdReplies'],
  ])("does not apply a row again whose delete's %s was lost", async (_, hold) => {
    const scene = await startWarm();
    const fault = scene.databaseProxy[hold](SQL.delete, { once: true });
    await Promise.all([fault.hit, scene.commit('at-once')]);
    await until(async () => scene.handled.includes('at-once') && !(await scene.get('at-once')));
    await scene.commit('next');

    scene.databaseProxy.cut();

    expect(await scene.settled()).toEqual(['at-once', 'next', 'warm-up']);
  });

  it('does not let a script that it gave up on undo a later cancel', async () => {
    const scene = await startWarm();
    const stall = scene.redisProxy.stallRequests('unpaid', { once: true });
    const [connection] = await Promise.all([stall.hit, scene.commit('unpaid', LATER)]);
    // The relay's side alone is closed, so the script is still on its way.
    connection.client.destroy();
    await scene.settled();
    await database.commit((tx) => scene.outbox.cancel(tx, 'jobs', 'unpaid'));
    await scene.settled();

    stall.release();
    await connection.closed;

    expect(await scene.get('unpaid')).toBeUndefined();
  });
});
