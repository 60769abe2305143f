// Rolling deploys, while a message that has its own `retry` is between two attempts.
import { boom, listen } from '../conformance/features/support.js';
import { handler, startApp } from '../support/app.js';
import { HOUR_MS, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';

const redis = useRedis();
const [OLD, NEW, OWN] = [[HOUR_MS], [0, 0], [HOUR_MS, 0, 0, 0]];
const startFailing = (retry) => startApp(redis.options(), [handler(TOPIC, boom, { retry })]);

it.each([
  ['has its own throughout', { retry: OWN }, undefined, 5],
  ['has none throughout', {}, undefined, 3],
  ['is scheduled again by code that adds one', {}, { retry: [0, 0, 0] }, 4],
  ['is scheduled again by code that drops it', { retry: OWN }, {}, 3],
  ['is kept by code that drops it', { retry: OWN }, { ifExists: 'keep' }, 5],
])('a message that %s gets the attempts that it should', async (_, before, after, attempts) => {
  const old = await startFailing(OLD);
  await old.queue.schedule(TOPIC, 1, { id: 'a', ...before });
  await until(async () => (await old.queue.get(TOPIC, 'a')).lastError);

  const { queue } = await startFailing(NEW);
  const deaths = listen(queue, 'dead');
  if (after) await queue.schedule(TOPIC, 1, { id: 'a', delay: '1h', ...after });
  await old.close();
  await queue.reschedule(TOPIC, 'a', { delay: 0 });

  expect(await deaths.next()).toMatchObject({ id: 'a', attempt: attempts });
});
