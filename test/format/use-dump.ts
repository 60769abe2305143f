import { startApp } from '../support/app.js';
import { useSteppingClock } from '../support/stepping-clock.js';
import { useRedis } from '../support/use-redis.js';
import { loadDump, readDump } from './dump.mjs';

/** When the dump's last message was scheduled, in epoch milliseconds. */
const madeAtMsOf = (dump) =>
  Math.max(...Object.values(dump).map(({ value }) => Number(value.stamp ?? 0))) / 1000;

/** Gives a test file one Redis, whose clock `useDump` sets to a minute after a dump was made. */
export function useDumps() {
  const redis = useRedis();
  const stepClock = useSteppingClock();
  return {
    redis,
    passMinutes: (minutes) => stepClock(minutes * 60),
    open: (providers = [], options = {}, more = {}) =>
      startApp(redis.options({ recheck: false, ...options }), providers, more),
    formatOf: (topic) => redis.client.hget(`dq:{${topic}}:meta`, 'format'),

    /** Loads it for each test of the enclosing `describe`. Returns the due time stored for an id. */
    useDump(name) {
      const dump = readDump(name);
      beforeEach(async () => {
        await loadDump(redis.client, dump);
        stepClock(Math.round((madeAtMsOf(dump) - Date.now()) / 1000) + 60);
      });
      return (topic, id) => {
        const { value } = dump[`dq:{${topic}}:due`] ?? dump[`dq:{${topic}}:times`];
        return new Date(Math.floor(value[id] / 1000));
      };
    },
  };
}
