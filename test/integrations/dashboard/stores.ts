import { useRedis } from '../../support/use-redis.js';
import { startDashboard } from './support.js';
import { open } from './visitor.js';

/** As `startDashboard`, with `visit` to open the page that has these fields in its query. */
async function startVisiting(options, dashboard?) {
  const host = await startDashboard(options, dashboard);
  return { ...host, visit: (fields?, headers?) => open(host.at(fields), { headers }) };
}

/** Gives a test file a Redis, and a table of `[name, start]` for `describe.each`. */
export function useStores() {
  const redis = useRedis();
  const onRedis = (dashboard?, more?) => startVisiting(redis.options(more), dashboard);
  const inMemory = (dashboard?, more?) => startVisiting({ store: 'memory', ...more }, dashboard);
  const stores = Object.entries({ Redis: onRedis, memory: inMemory });
  return { redis, onRedis, inMemory, stores };
}

export const numbered = (prefix, count) =>
  Array.from({ length: count }, (_, at) => `${prefix}${String(at).padStart(4, '0')}`);

/** Schedules these ids for an hour from now. */
export const fill = (queue, topic, ids, more?) =>
  queue.scheduleMany(
    topic,
    ids.map((id) => ({ id, payload: id, delay: '1h', ...more })),
  );
