// This takes a real minute, and spends it waiting.
import { sleep, until } from '../../support/waiting.js';
import { expectDue, HOUR_MS, idsOf, LATER, timeOf, useScenes } from './support/scene.js';

const SCENES = { PostgreSQL: useScenes('postgres'), MySQL: useScenes('mysql') };

const OPEN_MS = 60_000;
const ROUNDS = 12;

it.concurrent.each(Object.keys(SCENES))(
  'counts delays from the call, and holds up no other row, in a transaction open on %s for a minute',
  async (name) => {
    const scene = await SCENES[name].startScene();
    const relay = await scene.spawnRelay();
    const slow = await scene.begin();
    const call = await timeOf(() => scene.schedule(slow.tx, 'later', LATER));
    await scene.schedule(slow.tx, 'overdue', { delay: OPEN_MS / 2 });
    const others = idsOf('other', ROUNDS);

    for (const [at, id] of others.entries()) {
      await sleep(Math.max(0, call.toMs + (OPEN_MS / ROUNDS) * (at + 1) - Date.now()));
      await scene.commit(id);
      await until(() => scene.handled.includes(id));
      expect(await scene.admin.health()).toEqual({ status: 'up', reasons: [] });
      // The relay that sees the rows is not the one that ran at their call.
      if (at !== ROUNDS / 2) continue;
      await scene.startStandby();
      await relay.kill();
    }
    await scene.outbox.flush();
    expect(scene.handled).toEqual(others);
    await slow.end();

    expect(await scene.settled()).toEqual([...others, 'overdue'].sort());
    expectDue(await scene.get('later'), call, HOUR_MS);
  },
  150_000,
);
