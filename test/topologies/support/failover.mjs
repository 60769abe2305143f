import { until } from '../../support/waiting.mjs';

/** Resolves once the replica has all that its master has now. */
export async function replicated(master, replica) {
  const offsetOf = async ({ client }) =>
    Number(/master_repl_offset:(\d+)/.exec(await client.info('replication'))[1]);
  const offset = await offsetOf(master);
  await until(async () => (await offsetOf(replica)) >= offset);
}

/** Schedules as an app would during a failover: the same id, until it is confirmed. */
export const scheduleInTheEnd = (queue, id) =>
  until(
    () =>
      queue.schedule('jobs', id, { id, delay: 0 }).catch((error) => {
        if (error.code !== 'STORE_UNAVAILABLE') throw error;
      }),
    60_000,
  );

export const completed = ({ events }, id) =>
  until(() => events.completed.items.some((event) => event.id === id), 60_000);
