import { tenantOf } from '../tools.mjs';
import { boot } from './ours.mjs';

/** This library, with each message in the group that `groupOf` names for its id. */
export async function open(port, topic, options = {}) {
  const { groupOf = tenantOf, isLimited = true, hasGeneratedIds = false } = options;
  const perGroup = isLimited ? { concurrency: 1 } : undefined;
  const redis = { host: '127.0.0.1', port };
  const { queue, admin, close } = await boot({ redis });
  return {
    schedule: (id, payload, delay) =>
      queue.schedule(topic, payload, { id, delay, group: groupOf(id) }),
    scheduleMany: (ids, payload, delay) =>
      queue.scheduleMany(
        topic,
        ids.map((id) => ({
          id: hasGeneratedIds ? undefined : id,
          payload,
          delay,
          group: groupOf(id),
        })),
      ),
    hold: (group) => admin.limitGroup(topic, group, { concurrency: 0 }),
    async count() {
      const { pending, running, dead } = await admin.counts(topic);
      return pending + running + dead;
    },
    async groupCount() {
      const names = new Set();
      for await (const { group } of admin.groups(topic)) names.add(group);
      return names.size;
    },
    consume: (concurrency, handle) => boot({ redis }, [{ topic, concurrency, perGroup, handle }]),
    close,
  };
}
