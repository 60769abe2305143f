// What the producers and the runner do on the topic whose messages are waited for.
import { setTimeout as sleep } from 'node:timers/promises';
import { AWAITED } from './plan.mjs';
import { BOOT_PATIENCE_MS, insist, waitForZero } from './stage.mjs';

const { topic, distantIds } = AWAITED;
const TIMEOUT_MS = 4000;
const BEHAVIOURS = [undefined, 'large', 'large', 'fail-once', 'snooze', 'fatal', 'fail-always'];

export function waitingStories(calls, { between, chance, pick }, isOn) {
  const newSchedule = () => ({
    op: 'schedule',
    delayMs: chance(0.6) ? 0 : between(1, 200),
    behaviour: pick(BEHAVIOURS),
  });

  return {
    /** Each round finds the ending of the one before in the history. */
    async reuseId(id) {
      let n = 0;
      const call = (fields) => calls.one({ topic, id, n: n++, ...fields });
      const wait = (timeoutMs) => calls.wait({ topic, id, n: n++, timeoutMs });
      do {
        const pending = [call(newSchedule())];
        if (chance(0.7)) await pending[0];
        // Its message may have ended by then.
        if (chance(0.2)) await sleep(between(0, 100));
        pending.push(wait(chance(0.1) ? between(1, 50) : TIMEOUT_MS));
        if (chance(0.4)) {
          await sleep(between(0, 80));
          pending.push(
            call(chance(0.5) ? { op: 'cancel' } : { ...newSchedule(), keep: chance(0.3) }),
          );
          if (chance(0.5)) pending.push(wait(TIMEOUT_MS));
        }
        await Promise.all(pending);
      } while (chance(0.65) && isOn());
    },

    giveUp: (n) => calls.wait({ topic, id: pick(distantIds), n, timeoutMs: between(1, 500) }),
  };
}

/** From then on, every ending on the topic must be recorded. */
export async function prepareWaiting({ queue, admin }) {
  const distant = distantIds.map((id) => ({ id, payload: {}, delay: '7d' }));
  await insist(() => queue.scheduleMany(topic, distant));
  const isUndeclared = async () => !(await insist(() => admin.describe(topic))).keepsHistory;
  await waitForZero(async () => Number(await isUndeclared()), BOOT_PATIENCE_MS);
}

/** Records the marks that live producers leave in Redis. Those of killed ones go with their messages. */
export async function inspectWaiters(scenario) {
  const { probe, record } = scenario;
  const producers = scenario.withRole('producer');
  const key = `dq:{${topic}}:waiters`;
  await scenario.allReady(producers);
  for (const producer of producers) producer.tell('pace', 0);

  const isOfLive = ([, marks]) =>
    producers.some(({ waiterName }) => marks.includes(`${waiterName}:`));
  let left;
  await waitForZero(async () => {
    left = Object.entries(await probe.hgetall(key)).filter(isOfLive);
    return left.length;
  });
  for (const [id] of left) await record({ is: 'left', key: `${key} ${id}` });
}

/** Call it once the producers have stopped. */
export const cancelDistant = ({ queue }) =>
  Promise.all(distantIds.map((id) => insist(() => queue.cancel(topic, id))));
