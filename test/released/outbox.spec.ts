import { LATER, NOW, TOPIC } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { RELEASED, useApps } from './support.js';

const { redis, startConsumer, formatOf } = useApps();
const postgres = usePostgres();

it.each(RELEASED)('%s handles and cancels what the outbox has relayed', async (_, release) => {
  const { outbox } = await postgres.startApp(redis.options());
  const commit = (work) => postgres.commit(work).then(() => outbox.flush());
  // The relay's note is then all that the topic has.
  await commit((tx) => outbox.cancel(tx, TOPIC, 'none'));
  const { queue, calls } = await startConsumer(release);
  await queue.schedule(TOPIC, 'its own', { id: 'a', ...LATER });
  await commit(async (tx) => {
    await outbox.reschedule(tx, TOPIC, 'a', NOW);
    await outbox.schedule(tx, TOPIC, 'later', { id: 'b', ...LATER });
  });
  expect((await calls.next()).payload).toBe('its own');
  await commit((tx) => outbox.schedule(tx, TOPIC, 'relayed'));
  expect((await calls.next()).payload).toBe('relayed');
  expect([await queue.cancel(TOPIC, 'b'), await formatOf()]).toEqual(['cancelled', '1']);
});
