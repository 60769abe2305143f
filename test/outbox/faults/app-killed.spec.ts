import { COMMIT } from '../../support/statements.mjs';
import { until } from '../../support/waiting.js';
import { forEachDialect } from '../support/databases.js';
import { holdsReply, LATER, NOW, useScenes } from './support/scene.js';

forEachDialect((dialect) => {
  const { database, startScene } = useScenes(dialect);

  /** An app that has, in an open transaction, saved an order, scheduled its timer and cancelled another. */
  async function startCheckout() {
    const scene = await startScene();
    await database.rows('CREATE TABLE orders (id text)');
    await scene.startStandby();
    await scene.commit('older', LATER);
    await scene.settled();

    const app = await scene.spawnRelay({ outbox: { relay: false } });
    await app.call('connect', scene.proxiedUrl);
    await app.call('query', 'BEGIN');
    await app.call('query', "INSERT INTO orders VALUES ('order')");
    await app.call('write', 'schedule', null, { id: 'order', ...NOW });
    await app.call('write', 'cancel', 'older');
    return { scene, app };
  }

  /** Kills the app, and waits until the database has had all that it sent. */
  async function kill(app, { databaseProxy }) {
    const { connections } = databaseProxy;
    await app.kill();
    databaseProxy.heal();
    await Promise.all(connections.map(({ closed }) => closed));
  }

  const orders = async () => (await database.rows('SELECT id FROM orders')).map(({ id }) => id);

  it('leaves no trace of an app that is killed before its commit', async () => {
    const { scene, app } = await startCheckout();

    await kill(app, scene);
    await scene.commit('next');

    expect(await orders()).toEqual([]);
    expect(await scene.settled()).toEqual(['next']);
    expect(await scene.get('older')).toMatchObject({ state: 'pending' });
  });

  it.each([
    ['with its commit on the way', ({ stallRequests }) => stallRequests(COMMIT).hit],
    [
      'after its commit, before it hears of that',
      async ({ holdReplies }) => {
        const connection = await holdReplies(COMMIT).hit;
        await until(() => holdsReply(connection));
      },
    ],
  ])('applies the writes of an app that is killed %s', async (_, hold) => {
    const { scene, app } = await startCheckout();
    const held = hold(scene.databaseProxy);
    const answer = app.call('query', 'COMMIT').catch(({ message }) => message);
    await held;

    await kill(app, scene);

    expect(await answer).toMatch(/exited/);
    expect(await orders()).toEqual(['order']);
    expect(await scene.settled()).toEqual(['order']);
    expect(await scene.get('older')).toBeUndefined();
  });

  it('applies at the next boot what the only app committed just before it was killed', async () => {
    const scene = await startScene();
    const app = await scene.spawnRelay();
    await app.call('connect', database.server.url);
    scene.databaseProxy.holdReplies();
    await app.call('query', 'BEGIN');
    await app.call('write', 'schedule', null, { id: 'order', ...NOW });
    await app.call('query', 'COMMIT');

    await kill(app, scene);
    await scene.startStandby();

    expect(await scene.settled()).toEqual(['order']);
  });
});
