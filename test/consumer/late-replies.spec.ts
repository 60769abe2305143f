import { handler, startApp } from '../support/app.js';
import { freeze, NOW, range, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';

const redis = useRedis();

it('runs each message once although Redis answers only while the next handler blocks', async () => {
  const runs = [];
  const resume = () => process.kill(redis.server.pid, 'SIGCONT');
  const block = (n) => {
    runs.push(n);
    resume();
    freeze(180);
    if (runs.length < 6) process.kill(redis.server.pid, 'SIGSTOP');
    setTimeout(resume, 20);
  };
  const { queue, admin } = await startApp(redis.options(), [handler(TOPIC, block, { lease: 300 })]);
  await queue.scheduleMany(
    TOPIC,
    range(6).map((payload) => ({ payload, ...NOW })),
  );

  await until(async () => {
    const { pending, running } = await admin.counts(TOPIC);
    return pending + running === 0;
  });
  expect(runs.sort()).toEqual(range(6));
});
