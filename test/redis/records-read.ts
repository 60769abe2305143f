import { until } from '../support/waiting.js';
import { keyOf } from './tracked.js';

/** Resolves to the most records that one script read while `work` ran. */
export async function mostRecordsRead(redis, work) {
  const monitor = await redis.monitor();
  const scripts = [new Set()];
  let isOver = false;
  monitor.on('monitor', (_, [name, key, ...fields]) => {
    if (/^eval/.test(name)) scripts.push(new Set());
    if (/^HM?GET$/.test(name) && key === keyOf('data'))
      for (const id of fields) scripts.at(-1).add(id);
    isOver ||= name === 'echo';
  });
  try {
    await work();
    await redis.client.echo('over');
    await until(() => isOver);
  } finally {
    monitor.disconnect();
  }
  return Math.max(...scripts.map(({ size }) => size));
}
