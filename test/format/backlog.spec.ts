import { handler, startApp } from '../support/app.js';
import { NOW, range, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { deferred, until } from '../support/waiting.js';

const redis = useRedis();
const start = (providers = []) => startApp(redis.options({ recheck: false }), providers);

/** Resolves to the most that one script did during `work`: its commands, and their arguments. */
async function largestScript(work) {
  const monitor = await redis.monitor();
  const [most, ended] = [{ commands: 0, words: 0 }, deferred()];
  let commands, words;
  monitor.on('monitor', (_time, args, source) => {
    if (args[0] === 'echo') ended.resolve();
    if (source !== 'lua') return void (commands = words = 0);
    most.commands = Math.max(most.commands, ++commands);
    most.words = Math.max(most.words, (words += args.length));
  });
  try {
    await work();
    await Promise.all([redis.client.echo('end'), ended.promise]);
    return most;
  } finally {
    monitor.disconnect();
  }
}

describe('a topic that moves to format 2 with a backlog', () => {
  async function fillBacklog(size) {
    const { queue } = await start();
    const items = range(size).map((payload) => ({ id: `m${payload}`, payload, ...NOW }));
    await queue.scheduleMany(TOPIC, items);
  }

  it('serves its backlog in order, and a new group after one turn', async () => {
    await fillBacklog(20_000);
    const { queue } = await start();
    await queue.schedule(TOPIC, 'grouped', { group: 'shop', ...NOW });
    // The change of format has moved nothing.
    expect(await redis.client.zcard(`dq:{${TOPIC}}:due`)).toBe(20_000);

    const seen = [];
    const provider = handler(TOPIC, (payload) => seen.push(payload), { concurrency: 100 });
    await start([provider]);
    await until(async () => (await redis.client.keys(`*{${TOPIC}}*`)).length === 1);
    expect(seen.slice(0, 2)).toContain('grouped');
    expect(seen.filter((payload) => payload !== 'grouped')).toEqual(range(20_000));
  });

  it('does no more in one script for a backlog that is eight times as large', async () => {
    const serve = async (size) => {
      await fillBacklog(size);
      return largestScript(async () => {
        const options = { concurrency: 50, perGroup: { concurrency: 50 } };
        const app = await start([handler(TOPIC, () => {}, options)]);
        await until(async () => (await redis.client.keys(`*{${TOPIC}}*`)).length === 1);
        await app.close();
      });
    };
    const small = await serve(500);
    await redis.client.flushall();
    const large = await serve(4000);
    expect(small.commands).toBeGreaterThan(5);
    // How many acks ride on a claim varies.
    expect(large.commands).toBeLessThan(2 * small.commands);
    expect(large.words).toBeLessThan(2 * small.words);
  });
});
