import { DURING_BOOT } from '../conformance/features/pools/handle.js';
import { idle } from '../conformance/features/pools/support.js';
import { startApp } from '../support/app.js';
import { inbox, until } from '../support/waiting.js';
import { cleanUpAfterEach, startRig } from './support/rig.js';

cleanUpAfterEach();

const DECLARED = { history: { for: '1h' }, repeat: { every: '1h' } };
const HASTY = { commandTimeout: 300 };

/** Expects an app that cannot reach Redis to be down, and to handle 't' in full once it can. */
async function expectToCatchUp({ proxy, direct }, { admin }, seen) {
  const other = await startApp(direct);
  await other.queue.schedule('t', 'a', { id: 'a' });
  expect(await admin.health()).toMatchObject({ status: 'down' });
  proxy.heal();
  expect(await seen.next()).toBe('a');
  await until(() => other.admin.history('t', 'a'));
  expect(await other.queue.get('t', 'repeat')).toMatchObject({ state: 'pending' });
  await until(async () => (await admin.health()).status === 'up');
}

async function startCutOff({ proxy, proxied }) {
  const app = await startApp({ ...proxied, ...HASTY });
  proxy.refuse();
  proxy.cut();
  return app;
}

describe('while Redis is away, `handle`', () => {
  it('resolves, and its handler starts once Redis is back', async () => {
    const [rig, seen] = [await startRig(), inbox()];
    const app = await startCutOff(rig);
    await app.queue.handle('t', seen.push, DECLARED);
    await expectToCatchUp(rig, app, seen);
  });

  it('under `startWithoutRedis` does the same, during the boot and after it', async () => {
    const [rig, seen, late] = [await startRig(), inbox(), inbox()];
    rig.proxy.refuse();
    const early = DURING_BOOT.onModuleInit((queue) => queue.handle('t', seen.push, DECLARED));
    const app = await startApp({ ...rig.proxied, ...HASTY, startWithoutRedis: true }, [early]);
    await app.queue.handle('late', late.push);
    await expectToCatchUp(rig, app, seen);
    await app.queue.schedule('late', 'b');
    expect(await late.next()).toBe('b');
  });

  it('can be closed, and then stores nothing', async () => {
    const [rig, seen] = [await startRig(), inbox()];
    const app = await startCutOff(rig);
    await (await app.queue.handle('closed', idle, DECLARED)).close();
    await app.queue.handle('t', seen.push, DECLARED);
    await expectToCatchUp(rig, app, seen);
    expect(await rig.client.keys('*{closed}*')).toEqual([]);
    expect(await rig.client.pubsub('CHANNELS', '*{closed}*')).toEqual([]);
  });
});
