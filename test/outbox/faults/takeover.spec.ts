// Each of these waits out a real term or timeout, so they run side by side.
import { sleep, until } from '../../support/waiting.js';
import { expectDue, HOUR_MS, LATER, timeOf, useScenes } from './support/scene.js';

const SCENES = { PostgreSQL: useScenes('postgres'), MySQL: useScenes('mysql') };
const onEachDatabase = it.concurrent.each(Object.keys(SCENES));

const PROMISED_MS = 15_000;

it.concurrent.each([
  ['SIGKILL', 'PostgreSQL', true],
  ['SIGKILL', 'PostgreSQL', false],
  ['SIGKILL', 'MySQL', true],
  ['SIGSTOP', 'PostgreSQL', true],
  ['SIGSTOP', 'MySQL', true],
])('takes over within 15 s of a %s on %s, with notify: %s', async (signal, name, notify) => {
  const scene = await SCENES[name].startScene({ outbox: { notify } });
  const relay = await scene.spawnRelay();
  await scene.startStandby();
  const { epoch } = await scene.term();
  // Just after a renewal, the wait is at its longest.
  const heldUntil = async () => (await scene.term()).endMs;
  const beforeMs = await heldUntil();
  await until(async () => (await heldUntil()) > beforeMs);

  const stoppedAtMs = Date.now();
  relay.signal(signal);
  const termEndMs = await heldUntil();
  const call = await timeOf(() => scene.commit('later', LATER));
  await scene.commit('at-once');
  await until(() => scene.handled.length > 0, 60_000);

  // An epoch is the time at which its term began.
  const begunAtMs = (await scene.term()).epoch;
  expect(begunAtMs).toBeGreaterThan(epoch);
  expect(begunAtMs - stoppedAtMs).toBeLessThan(PROMISED_MS);
  // Only a closed connection shows that a relay is dead, and `notify: false` may mean a pooler's.
  expect(begunAtMs < termEndMs).toBe(signal === 'SIGKILL' && notify);
  expect(await scene.settled()).toEqual(['at-once']);
  expectDue(await scene.get('later'), call, HOUR_MS);
});

onEachDatabase('replaces a connection to %s that has gone silent', async (name) => {
  const scene = await SCENES[name].startScene();
  await scene.startRelay();
  await scene.databaseProxy.goSilent(undefined, { once: true }).hit;

  await scene.commit('at-once');

  expect(await scene.settled()).toEqual(['at-once']);
  expect(scene.databaseProxy.accepted).toBeGreaterThan(1);
});

onEachDatabase('keeps an idle relay in place on %s for longer than a term', async (name) => {
  const scene = await SCENES[name].startScene();
  await scene.startRelay();
  await scene.startStandby();
  const first = await scene.term();

  await sleep(first.endMs + 2500 - Date.now());

  expect(await scene.term()).toMatchObject({ epoch: first.epoch });
});
