import { deadHandler, handler, startApp } from '../support/app.js';
import { LATER, startScripted, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { sleep, until } from '../support/waiting.js';

const redis = useRedis();
const start = (providers = [], more?) => startApp(redis.options(more), providers);
const handling = () => [handler(TOPIC, () => {})];
const mourning = () => [deadHandler(TOPIC, () => {})];
const reaches = ({ admin }, count) =>
  until(async () => (await admin.describe(TOPIC)).consumers === count);

describe('`consumers`, seen from another process,', () => {
  it('counts handlers and takers, and no producer, @OnDead or other app', async () => {
    const producer = await start();
    await producer.queue.schedule(TOPIC, 1, LATER);
    await start(mourning());
    await start(handling(), { consume: false });
    await start(handling(), { prefix: 'other' });
    await start(handling(), { redis: `${redis.server.url}/1` });
    await reaches(producer, 0);

    const worker = await start([...handling(), ...mourning()]);
    expect(await producer.admin.describe(TOPIC)).toMatchObject({ consumers: 1 });
    const taker = await start();
    const taking = taker.queue.take(TOPIC).catch(({ code }) => code);
    await reaches(producer, 2);
    await worker.close();
    await reaches(producer, 1);
    await taker.close();
    await reaches(producer, 0);
    expect(await taking).toBe('QUEUE_CLOSED');
  });

  it('leaves out a process that is draining, also after it has reconnected', async () => {
    const observer = await start();
    const { queue, run } = await startScripted(redis.options({ shutdownTimeout: '20s' }));
    const call = await run('a');
    const drained = queue.drain();
    await reaches(observer, 0);

    await redis.client.client('KILL', 'TYPE', 'pubsub');
    await until(async () => (await redis.client.pubsub('CHANNELS')).length === 2);
    expect(await observer.admin.describe(TOPIC)).toMatchObject({ consumers: 0, running: 1 });
    call.resolve();
    await drained;
    expect(await observer.admin.removeTopic(TOPIC)).toBe('in-use');
  });

  it('costs nothing while nobody asks', async () => {
    const quiet = { heartbeat: false, recheck: false };
    const observer = await start([], quiet);
    await start(mourning(), quiet);
    await (await start(handling(), quiet)).queue.drain();
    await start(handling(), quiet);
    await reaches(observer, 1);
    await until(async () => {
      await redis.resetCounts();
      await sleep(500);
      return Object.keys(await redis.counts()).length === 0;
    });

    await observer.admin.describe(TOPIC);
    const { evalsha, pubsub, 'pubsub|numsub': numsub } = await redis.counts();
    expect([evalsha, numsub ?? pubsub]).toEqual([1, 1]);
  });
});
