import { afterTest } from '../../faults/support/rig.js';
import { startAppProcess } from '../../support/app-process.mjs';
import { range } from '../../support/scripted.js';
import { forEachDialect } from '../support/databases.js';
import { useScenes } from './support/scene.js';

forEachDialect((dialect) => {
  const { database, startScene } = useScenes(dialect);

  /** See support/apps/payments.mjs. */
  async function startInstance({ redis, prefix }, dies?) {
    const options = { redis: redis.url, prefix };
    const child = startAppProcess('payments', { options, dialect, url: database.server.url, dies });
    afterTest(child.kill);
    const { port } = await child.reported('ready');
    async function deliver() {
      const response = await fetch(`http://127.0.0.1:${port}/payments`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', connection: 'close' },
        body: JSON.stringify({ id: 'evt_1', amount: 100 }),
      });
      expect(response.status).toBe(201);
      return (await response.json()).isDuplicate;
    }
    return { deliver, exited: child.exited };
  }
  const balance = async () => (await database.rows('SELECT balance FROM accounts'))[0].balance;

  it.each([
    ['before', 0, [false, true, true]],
    ['after', 100, [true, true, true]],
  ])(
    'credits a payment once, though its webhook is killed just %s the commit and is sent again',
    async (moment, creditedByThen, answers) => {
      const scene = await startScene();
      await database.rows('CREATE TABLE accounts AS SELECT 0 AS balance');
      const [dying, other] = await Promise.all([
        startInstance(scene, moment),
        startInstance(scene),
      ]);

      await expect(dying.deliver()).rejects.toThrow('fetch failed');
      expect(await dying.exited).toEqual({ code: null, signal: 'SIGKILL' });
      expect(await balance()).toBe(creditedByThen);

      expect((await Promise.all(range(3).map(other.deliver))).sort()).toEqual(answers);
      expect(await balance()).toBe(100);
      expect(await scene.settled()).toHaveLength(1);
    },
  );
});
