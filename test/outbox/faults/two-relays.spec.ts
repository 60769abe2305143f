import { until } from '../../support/waiting.js';
import { forEachDialect } from '../support/databases.js';
import { holdsReply, LATER, SQL, useScenes } from './support/scene.js';

forEachDialect((dialect) => {
  const { database, tables, startScene } = useScenes(dialect);

  it('gives the term to one of two relays that ask at once, and to a third when they close', async () => {
    const scene = await startScene();
    const { databaseProxy } = scene;
    const readers = new Set();
    databaseProxy.delay(0, (one, request) => request.includes(SQL.read) && !!readers.add(one));
    const asking = databaseProxy.stallRequests(SQL.ask);
    const booting = Promise.all([scene.startRelay(), scene.startRelay()]);
    await until(() => databaseProxy.connections.filter(({ requests }) => requests[0]).length === 2);

    asking.release();
    const relays = await booting;
    await scene.commit('first');
    await Promise.all(relays.map(({ outbox }) => outbox.flush()));

    expect(readers.size).toBe(1);
    await scene.startStandby();
    await Promise.all(relays.map(({ close }) => close()));
    await scene.commit('second');
    expect(await scene.settled()).toEqual(['first', 'second']);
  });

  it('applies each row once and in order while two relays keep taking the term from each other', async () => {
    const scene = await startScene();
    const settings = { outbox: { recheck: 50 } };
    const relays = await Promise.all([scene.spawnRelay(settings), scene.spawnRelay(settings)]);
    // Latency leaves more of the loser's work on its way at each takeover.
    scene.redisProxy.delay(5);
    scene.databaseProxy.delay(2);
    const epochs = new Set();
    const isRacing = () => epochs.size < 12;
    const expected = { ran: [], pending: [] };

    async function write(writer) {
      for (let at = 0; isRacing(); at++) {
        const [ran, cancelled, replaced] = ['ran', 'cancelled', 'replaced'].map(
          (name) => `${name}-${writer}-${at}`,
        );
        await database.commit(async (tx) => {
          await scene.schedule(tx, ran);
          await scene.schedule(tx, [cancelled, replaced], LATER);
        });
        await database.commit(async (tx) => {
          await scene.outbox.cancel(tx, 'jobs', cancelled);
          await scene.schedule(tx, replaced, LATER, 'second');
        });
        expected.ran.push(ran);
        expected.pending.push(replaced);
        // A process that flushes asks for the term at once, and here finds it free.
        await tables.endTerm(scene.prefix);
        await relays[(writer + at) % 2].call('flush');
        epochs.add((await scene.term()).epoch);
      }
    }
    await Promise.all([0, 1, 2, 3].map(write));

    expect(await scene.settled()).toEqual(expected.ran.sort());
    expect(await scene.admin.counts('jobs')).toMatchObject({ pending: expected.pending.length });
    const kept = await Promise.all(expected.pending.map(scene.get));
    expect(kept.map((message) => message?.payload)).toEqual(kept.map(() => 'second'));
  });

  it("skips the rows of a dead relay's script that lands between its successor's read and script", async () => {
    const scene = await startScene();
    const { redisProxy } = scene;
    const dead = await scene.spawnRelay();
    await scene.commit('warm-up');
    await scene.settled();
    const late = redisProxy.stallRequests('at-once', { once: true });
    await Promise.all([late.hit, scene.commit('at-once')]);
    await dead.kill();
    await scene.commit('unseen');
    const next = redisProxy.stallRequests('unseen', { once: true });
    await scene.takeOver(scene.startRelay);
    await next.hit;

    late.release();
    await until(async () => scene.handled.includes('at-once') && !(await scene.get('at-once')));
    next.release();

    expect(await scene.settled()).toEqual(['at-once', 'unseen', 'warm-up']);
  });

  it("skips the rows of a frozen relay that wakes, and finishes, before its successor's script", async () => {
    const scene = await startScene();
    const { redisProxy, databaseProxy } = scene;
    const frozen = await scene.spawnRelay();
    await scene.commit('warm-up');
    await scene.settled();
    const reply = redisProxy.holdReplies('at-once', { once: true });
    const [connection] = await Promise.all([reply.hit, scene.commit('at-once')]);
    await until(() => holdsReply(connection) && scene.handled.includes('at-once'));
    frozen.signal('SIGSTOP');
    const next = redisProxy.stallRequests('at-once', { once: true });
    await scene.takeOver(scene.startRelay);
    await next.hit;

    const resigned = databaseProxy.delay(0, SQL.look).hit;
    reply.release();
    frozen.signal('SIGCONT');
    await resigned;

    // Only the holder of the term deletes.
    expect(await scene.rowsLeft()).toBe(1);
    next.release();
    expect(await scene.settled()).toEqual(['at-once', 'warm-up']);
  });
});
