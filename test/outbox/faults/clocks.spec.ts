import { useSteppingClock } from '../../support/stepping-clock.js';
import { sleep } from '../../support/waiting.js';
import { expectDue, HOUR_MS, LATER, timeOf, useScenes } from './support/scene.js';

// This lets a function in `public` stand in for the built-in clock.
const { database, startScene } = useScenes('postgres', { search_path: 'public,pg_catalog' });
const stepRedis = useSteppingClock();

const setDatabaseClock = (hours) =>
  database.rows(`CREATE OR REPLACE FUNCTION public.clock_timestamp() RETURNS timestamptz
    LANGUAGE sql AS $$ SELECT pg_catalog.clock_timestamp() + interval '${hours} hours' $$`);

/** Longer than the error that `expectDue` allows. */
const HELD_MS = 1500;

it.each([
  [5, -3],
  [-5, 3],
])(
  "counts from the call, with the database's clock %i h off and Redis's %i h",
  async (databaseHours, redisHours) => {
    await setDatabaseClock(databaseHours);
    stepRedis(redisHours * 3600);
    const scene = await startScene();
    const at = new Date(Date.now() + 24 * HOUR_MS);
    const call = await timeOf(() =>
      database.commit(async (tx) => {
        await scene.schedule(tx, ['later', 'moved'], LATER);
        await scene.outbox.reschedule(tx, 'jobs', 'moved', { delay: '2h' });
        await scene.schedule(tx, 'fixed', { at });
        await scene.schedule(tx, 'at-once');
      }),
    );
    const [{ called_at }] = await database.rows(`SELECT called_at FROM ${database.table}`);
    expect(Math.round((called_at - call.fromMs) / HOUR_MS)).toBe(databaseHours);
    await sleep(HELD_MS);
    const { oldestAgeMs } = await scene.outbox.backlog();
    expect(oldestAgeMs).toBeGreaterThan(HELD_MS - 10);
    expect(oldestAgeMs).toBeLessThanOrEqual(Date.now() - call.fromMs + 2);

    await scene.startRelay();

    expect(await scene.settled()).toEqual(['at-once']);
    expectDue(await scene.get('later'), call, (redisHours + 1) * HOUR_MS);
    expectDue(await scene.get('moved'), call, (redisHours + 2) * HOUR_MS);
    expect(Number((await scene.get('fixed')).dueAt)).toBe(Number(at));
  },
);

describe.each([5, -5])('after a step of %i h', (hours) => {
  async function startWarm() {
    await setDatabaseClock(0);
    const scene = await startScene();
    const relay = await scene.startRelay();
    await scene.commit('warm-up');
    await scene.settled();
    return { scene, relay };
  }

  it("in the database's clock, delays count from the call and another relay can take over", async () => {
    const { scene, relay } = await startWarm();

    await setDatabaseClock(hours);
    const call = await timeOf(() => scene.commit('later', LATER));
    await scene.settled();
    expectDue(await scene.get('later'), call, HOUR_MS);

    await relay.close();
    await scene.startStandby();
    await scene.commit('at-once');
    expect(await scene.settled()).toEqual(['at-once', 'warm-up']);
  });

  it("in Redis's clock, delays count from the call", async () => {
    const { scene } = await startWarm();

    stepRedis(hours * 3600);
    const call = await timeOf(() => scene.commit('later', LATER));
    await scene.settled();

    expectDue(await scene.get('later'), call, (hours + 1) * HOUR_MS);
  });
});
