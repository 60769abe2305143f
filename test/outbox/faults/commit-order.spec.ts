import { until } from '../../support/waiting.js';
import { forEachDialect } from '../support/databases.js';
import { idsOf, LATER, useScenes } from './support/scene.js';

forEachDialect((dialect) => {
  const { database, startScene } = useScenes(dialect);

  it.each([true, false])(
    'applies transactions that commit in the reverse of their order, with notify: %s',
    async (notify) => {
      // Nothing but a wake-up finds a row in time.
      const scene = await startScene({ outbox: { notify, recheck: '1h' } });
      await scene.startRelay();
      const open = [];
      for (const id of idsOf('order', 5)) {
        const { tx, end } = await scene.begin();
        await scene.schedule(tx, id);
        open.push({ id, end });
      }

      const committed = [];
      for (const { id, end } of open.reverse()) {
        if (id === 'order-2') await end('ROLLBACK');
        else await end().then(() => committed.push(id));
        await scene.settled();
        expect(scene.handled).toEqual(committed);
      }
    },
  );

  it('keeps a row that commits between the read of a higher one and its delete', async () => {
    const scene = await startScene();
    await scene.startRelay();
    const slow = await scene.begin();
    await scene.schedule(slow.tx, 'low');
    const stall = scene.redisProxy.stallRequests('high');
    await Promise.all([stall.hit, scene.commit('high')]);

    await slow.end();
    stall.release();

    expect(await scene.settled()).toEqual(['high', 'low']);
  });

  it('applies the writes on one id in the order in which their transactions got its row', async () => {
    const scene = await startScene();
    await database.rows('CREATE TABLE orders AS SELECT 0 AS version');
    await scene.startRelay();
    const extend = async (tx) => {
      await tx.query('UPDATE orders SET version = version + 1');
      const [{ version }] = await database.rows('SELECT version FROM orders', undefined, tx);
      await scene.schedule(tx, 'order', LATER, version);
    };
    const older = await scene.begin();
    await scene.schedule(older.tx, 'unrelated', LATER);

    await Promise.all(idsOf('extension', 30).map(() => database.commit(extend)));
    await extend(older.tx);
    await older.end();
    await scene.settled();

    expect(await scene.get('order')).toMatchObject({ payload: 31 });
  });

  it('flushes without waiting for a transaction that is still open', async () => {
    const scene = await startScene();
    await scene.startRelay();
    const slow = await scene.begin();
    await scene.schedule(slow.tx, 'low');
    await scene.commit('high', LATER);

    await scene.outbox.flush();

    expect(await scene.get('high')).toMatchObject({ state: 'pending' });
    await slow.end();
    await until(() => scene.handled.includes('low'));
  });

  it('relays the rows on both sides of one whose transaction is open, and lets writes go on', async () => {
    const scene = await startScene();
    const [before, after] = [idsOf('before', 600), idsOf('after', 600)];
    await scene.commit(before);
    const slow = await scene.begin();
    await scene.schedule(slow.tx, 'slow');
    await scene.outbox.isDuplicate(slow.tx, 'slow', { ttl: 1 });
    await scene.commit(after);

    const relay = await scene.startRelay();
    await scene.commit('last');

    expect(await scene.settled()).toEqual([...before, ...after, 'last'].sort());
    expect(await relay.admin.health()).toEqual({ status: 'up', reasons: [] });
    await slow.end();
    expect(await scene.settled()).toContain('slow');
  });
});
