import { startApp } from '../support/app.js';
import { NOW, range } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';

const redis = useRedis();

it('lets go of the topics that `take` no longer uses, and serves them again later', async () => {
  const { queue } = await startApp(redis.options({ recheck: false }));
  const channels = async () => (await redis.client.pubsub('CHANNELS')).sort();
  const waiting = queue.take('waited-for');
  await queue.schedule('held', null, NOW);
  const held = await queue.take('held');
  await queue.schedule('reply-0', null, NOW);
  await (await queue.take('reply-0')).ack();
  await Promise.all(range(200).map((n) => queue.take(`reply-${n}`, { wait: 0 })));
  await until(async () => (await channels()).length === 202);

  await until(async () => (await channels()).length === 2, 10_000);

  expect(await channels()).toEqual(['dq:{held}:wake:0', 'dq:{waited-for}:wake:0']);
  expect(await held.ack()).toBe(true);
  const again = queue.take('reply-0');
  await queue.schedule('reply-0', 'again', { delay: 20 });
  await queue.schedule('waited-for', 'at last', NOW);
  expect([(await again).payload, (await waiting).payload]).toEqual(['again', 'at last']);
  await Promise.all([(await again).ack(), (await waiting).ack()]);
});
