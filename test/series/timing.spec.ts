import { CronExpression } from '@nestjs/schedule';
import { closeApps, handler } from '../support/app.js';
import { startVirtualApp } from '../support/virtual-app.js';

afterEach(closeApps);

const MINUTE_MS = 60_000;

/** An app whose handler always throws. `minutes` holds when, and on which attempt. */
async function startFailing(options) {
  const minutes = [];
  const fail = (_, { attempt }) => {
    minutes.push([app.elapsedMs() / MINUTE_MS, attempt]);
    throw new Error('boom');
  };
  const app = await startVirtualApp([handler('t', fail, options)]);
  return { ...app, minutes };
}

describe('a failing series', () => {
  it('retries up to the next occurrence and not past it, with one dead letter', async () => {
    const retry = ['20m', '20m', '20m', '20m'];
    const { tester, admin, minutes } = await startFailing({ repeat: { every: '1h' }, retry });
    await tester.advance('3h');
    expect(minutes.join(' ')).toBe('60,1 80,2 100,3 120,1 140,2 160,3 180,1');
    await tester.advance('10d');
    expect(await admin.counts('t')).toMatchObject({ pending: 1, dead: 1 });
  });

  it('drops a retry that an outage has carried past the next occurrence', async () => {
    const { tester, admin, minutes } = await startFailing({
      repeat: { every: '1h' },
      retry: ['20m'],
    });
    await tester.advance('70m');
    await admin.pause('t');
    await tester.advance('200m');
    await admin.resume('t');
    await tester.advance('30m');
    expect(minutes.join(' ')).toBe('60,1 270,1 290,2 300,1');
  });
});

it('lets an occurrence snooze, but not past the next', async () => {
  const minutes = [];
  const snooze = (_, message) => {
    minutes.push(elapsedMs() / MINUTE_MS);
    message.snooze('45m');
  };
  const { tester, elapsedMs } = await startVirtualApp([
    handler('t', snooze, { repeat: { every: '1h' } }),
  ]);
  await tester.advance('3h');
  expect(minutes).toEqual([60, 105, 120, 165, 180]);
});

it('holds a series to the rate limit, in exact windows', async () => {
  const minutes = [];
  const { tester, elapsedMs } = await startVirtualApp([
    handler('t', () => minutes.push(elapsedMs() / MINUTE_MS), {
      repeat: { every: '1m' },
      rateLimit: { max: 2, per: '10m' },
    }),
  ]);
  await tester.advance('22m');
  expect(minutes).toEqual([1, 2, 11, 12, 21, 22]);
});

it('fires every CronExpression when @Cron would', async () => {
  // The library behind @Cron, which @nestjs/schedule depends on.
  const { CronTime } = await import('cron');
  const timeZone = 'Asia/Shanghai';
  // In the past, since it looks no further than eight years from the real date.
  const { queue, tester } = await startVirtualApp([], { now: '2010-01-08T08:47:13.500Z' });
  expect(Object.keys(CronExpression).length).toBeGreaterThan(50);
  for (const [id, cron] of Object.entries(CronExpression)) {
    let { dueAt } = await queue.repeat('t', null, { id, cron, timeZone });
    for (let n = 0; n < 3; n++) {
      const expected = new CronTime(cron, timeZone).getNextDateFrom(tester.now(), timeZone);
      expect([id, dueAt]).toEqual([id, expected.toJSDate()]);
      await tester.advanceTo(dueAt);
      await (await queue.take('t')).ack();
      ({ dueAt } = await queue.get('t', id));
    }
    await queue.cancel('t', id);
  }
});
