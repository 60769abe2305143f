import { startApp } from '../support/app.js';
import { abortCode, LATER, NOW, range, startScripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';

const redis = useRedis();

it('batches schedule, cancel, schedule on many ids', async () => {
  const { queue } = await startApp(redis.options());
  await redis.resetCounts();
  const calls = [];
  for (let id = 0; id < 500; id++) {
    const schedule = () => queue.schedule('t', 1, { id, delay: '1h' });
    calls.push(schedule(), queue.cancel('t', id), schedule());
  }
  await Promise.all(calls);
  expect(Number((await redis.counts()).evalsha)).toBeLessThan(200);
});

it('ends a claim at half a megabyte, and comes back for the rest at once', async () => {
  const { queue, admin, calls } = await startScripted(redis.options(), { concurrency: 10 });
  const ids = range(6).map(String);
  const payload = 'x'.repeat(300_000);
  await admin.pause(TOPIC);
  await queue.scheduleMany(
    TOPIC,
    ids.map((id) => ({ id, payload, ...NOW })),
  );
  await redis.resetCounts();
  await admin.resume(TOPIC);

  for (const id of ids) expect((await calls.next()).message.id).toBe(id);
  // Each claim that finds messages runs this command once.
  expect(Number((await redis.counts()).zremrangebyrank)).toBe(3);
});

describe('while thousands of others come and go', () => {
  it('calls on one id keep their order', async () => {
    const { queue } = await startApp(redis.options());
    const results = new Set();
    const caller = async (id) => {
      for (let round = 0; round < 40; round++) {
        const [scheduled, moved, cancelled] = await Promise.all([
          queue.schedule(TOPIC, round, { id, ...LATER }),
          queue.reschedule(TOPIC, id, { delay: '2h' }),
          queue.cancel(TOPIC, id),
        ]);
        results.add(`${scheduled.status} ${moved} ${cancelled}`);
      }
    };
    await Promise.all(range(100).map(caller));

    expect([...results]).toEqual(['created rescheduled cancelled']);
  });

  it('a long attempt still hears that it is cancelled', async () => {
    const { queue, run, calls } = await startScripted(redis.options(), { concurrency: 100 });
    const { message } = await run('long');
    const others = range(3000).map((id) => ({ id, payload: id, ...NOW }));
    await queue.scheduleMany(TOPIC, others);
    for (let left = others.length; left > 0; left--) (await calls.next()).resolve();

    expect(await queue.cancel(TOPIC, 'long')).toBe('running');
    expect(await abortCode(message.signal)).toBe('CANCELLED');
  });
});
