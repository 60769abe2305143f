// Each of these waits out a real term or timeout, so they run side by side.
import { until } from '../../support/waiting.js';
import { expectDue, HOUR_MS, LATER, timeOf, useScenes } from './support/scene.js';

const { postgres, startScene } = useScenes();

const PROMISED_MS = 15_000;

it.concurrent.each([
  ['SIGKILL', true],
  ['SIGKILL', false],
  ['SIGSTOP', true],
  ['SIGSTOP', false],
])('takes over within 15 s of a %s, with notify: %s', async (signal, notify) => {
  const scene = await startScene({ outbox: { notify } });
  const relay = await scene.spawnRelay();
  await scene.startStandby();
  const { epoch } = await scene.term();
  // Just after a renewal, the wait is at its longest.
  const heldUntil = async () => Number((await scene.term()).held_until);
  const beforeMs = await heldUntil();
  await until(async () => (await heldUntil()) > beforeMs);

  const stoppedAtMs = Date.now();
  relay.signal(signal);
  const termEndMs = await heldUntil();
  const call = await timeOf(() => scene.commit('later', LATER));
  await scene.commit('at-once');
  await until(() => scene.handled.length > 0, 60_000);

  // An epoch is the time at which its term began.
  const begunAtMs = Number((await scene.term()).epoch);
  expect(begunAtMs).toBeGreaterThan(Number(epoch));
  expect(begunAtMs - stoppedAtMs).toBeLessThan(PROMISED_MS);
  // Only a closed connection shows that a relay is dead, and only where there is no pooler.
  expect(begunAtMs < termEndMs).toBe(signal === 'SIGKILL' && notify);
  expect(await scene.settled()).toEqual(['at-once']);
  expectDue(await scene.get('later'), call, HOUR_MS);
});

it.concurrent('replaces a connection to PostgreSQL that has gone silent', async () => {
  const scene = await startScene();
  await scene.startRelay();
  await scene.postgresProxy.goSilent(undefined, { once: true }).hit;

  await scene.commit('at-once');

  expect(await scene.settled()).toEqual(['at-once']);
  expect(scene.postgresProxy.accepted).toBeGreaterThan(1);
});

it.concurrent('keeps an idle relay in place for longer than a term', async () => {
  const scene = await startScene();
  await scene.startRelay();
  await scene.startStandby();
  const first = await scene.term();

  const isPast = "SELECT 1 WHERE clock_timestamp() > $1::timestamptz + interval '2500 ms'";
  await until(async () => (await postgres.rows(isPast, [first.held_until])).length, 60_000);

  expect(await scene.term()).toMatchObject({ epoch: first.epoch });
});
