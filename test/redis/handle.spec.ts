import { hourly, idle } from '../conformance/features/pools/support.js';
import { listen } from '../conformance/features/support.js';
import { startApp } from '../support/app.js';
import { TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { ageDeclarations, HISTORY } from './tracked.js';

const redis = useRedis();

const DECLARED = { ...HISTORY, perGroup: { concurrency: 1 }, repeat: { every: '1h' } };

async function startHandling(options) {
  const app = await startApp(redis.options());
  return { ...app, running: await app.queue.handle(TOPIC, idle, options) };
}

describe('a closed handler', () => {
  it('leaves no subscription and no timer, and its pool has one channel', async () => {
    const { queue } = await startApp(redis.options({ pools: { p: hourly(100) } }));
    const completed = listen(queue, 'completed');
    const timers = () => process.getActiveResourcesInfo().filter((one) => one === 'Timeout').length;
    async function use(topic) {
      const { close } = await queue.handle(topic, idle, { ...DECLARED, pool: 'p', timeout: '1h' });
      await queue.schedule(topic, 1);
      await completed.next();
      await close();
      await until(async () => (await redis.client.pubsub('CHANNELS', `*{${topic}}*`)).length === 0);
    }
    await use('first');
    const before = timers();
    for (let n = 0; n < 10; n++) await use(`t${n}`);
    await until(() => timers() <= before);
    expect(await redis.client.pubsub('CHANNELS', '*pool*')).toHaveLength(1);
  });

  it('no longer declares anything, while its process runs on', async () => {
    const { queue, admin, running } = await startHandling(DECLARED);
    expect(await admin.describe(TOPIC)).toMatchObject({
      perGroup: DECLARED.perGroup,
      keepsHistory: true,
    });
    await running.close();
    await until(async () => (await redis.client.pubsub('CHANNELS', '*declaring*')).length === 0);
    await queue.handle(TOPIC, idle);
    await ageDeclarations(redis.client, 60_000);
    await until(async () => !(await queue.get(TOPIC, 'repeat')));
    await until(async () => !(await admin.describe(TOPIC)).keepsHistory);
    expect((await admin.describe(TOPIC)).perGroup).toEqual({});
  });
});

describe('a rolling deploy of a series', () => {
  const DAILY = { every: 86_400_000 };

  it.each([
    ['adds `skipAfter`', DAILY, { ...DAILY, skipAfter: 60_000 }],
    ['drops `skipAfter`', { ...DAILY, skipAfter: 60_000 }, DAILY],
    ['adds `timeZone`', DAILY, { ...DAILY, timeZone: 'Europe/Berlin' }],
    ['drops `timeZone`', { ...DAILY, timeZone: 'Europe/Berlin' }, DAILY],
  ])('that %s has the later rule, until it is rolled back', async (_, before, after) => {
    const old = await startHandling({ repeat: before });
    const rule = async () => (await old.queue.get(TOPIC, 'repeat')).repeat;
    const next = await startHandling({ repeat: after });
    expect(await rule()).toEqual(after);

    await next.close();
    await until(async () => {
      await ageDeclarations(redis.client);
      return next.logs.some(({ text }) => text.includes('is back on the rule'));
    });
    expect(await rule()).toEqual(before);
    expect(await old.admin.counts(TOPIC)).toMatchObject({ pending: 1 });
  });
});
