import { Gap } from '../../libs/delay-queue/src/consumer/claiming/gap.js';
import { storeOf } from '../redis/tracked.js';
import { startApp } from '../support/app.js';
import { TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';

const redis = useRedis();

describe.each([
  ['a plain topic', {}],
  ['a topic with groups', { group: 'shop' }],
])('on %s', (_, placement) => {
  /** Each consumer claims, and resolves to the gap that it then leaves. */
  async function start() {
    const app = await startApp(redis.options());
    const consumer = (gap = new Gap()) =>
      async function claim() {
        gap.endMs = 0;
        gap.note(await storeOf(app).claim(TOPIC, { max: 10, leaseMs: 60_000 }), 0);
        return gap.endMs;
      };
    return { ...app, consumer, add: () => app.queue.schedule(TOPIC, 1, placement) };
  }

  it('a consumer that is alone leaves no gap, however many of its claims are empty', async () => {
    const { queue, consumer, add } = await start();
    await add();
    await consumer()();
    const claim = consumer();
    for (let round = 0; round < 10; round++) {
      const { id } = await add();
      if (round % 3 !== 2) await queue.cancel(TOPIC, id);
      expect([await claim(), await claim()]).toEqual([0, 0]);
    }
  });

  it('one that loses races leaves gaps that grow to about 20 ms, and shrink as it wins', async () => {
    const { consumer, add } = await start();
    const [winner, loser] = [consumer(), consumer()];
    await loser();
    const lose = async () => (await add(), await winner(), loser());
    for (const ms of [1, 2, 4, 8, 16, 20, 20]) {
      expect(Math.abs((await lose()) - ms)).toBeLessThanOrEqual(ms / 2);
    }

    for (let wins = 0; wins < 30; wins++) expect((await add(), await loser())).toBe(0);
    expect(await lose()).toBeLessThan(4);
  });
});
