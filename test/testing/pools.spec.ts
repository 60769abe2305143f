import { dueItems } from '../conformance/features/support.js';
import { batchHandler, closeApps, handler } from '../support/app.js';
import { range } from '../support/scripted.js';
import { startVirtualApp } from '../support/virtual-app.js';
import { sleep } from '../support/waiting.js';

afterEach(closeApps);

/** Topics `a`, `b` and `c` share the pool `p`. `calls` lists each call as `<topic>@<second>`. */
async function start(limits, body = () => {}) {
  const calls = [];
  const note = (_, message) => {
    calls.push(`${message.topic}@${app.elapsedMs() / 1000}`);
    return body(message);
  };
  const providers = [...'abc'].map((topic) => handler(topic, note, { pool: 'p' }));
  const app = await startVirtualApp(providers, { options: { pools: { p: limits } } });
  const seconds = () => calls.map((call) => Number(call.split('@')[1]));
  return { ...app, calls, note, seconds };
}

describe('under the test clock, a pool', () => {
  it('runs all that is due within one `advance`, however few its slots', async () => {
    const load = { now: 0, peak: 0 };
    const { queue, tester, seconds } = await start({ concurrency: 2 }, async () => {
      load.peak = Math.max(load.peak, ++load.now);
      await sleep(1);
      load.now--;
    });
    for (const topic of 'abc')
      await queue.scheduleMany(topic, Array(5).fill({ payload: 1, delay: '1s' }));
    await tester.advance('1s');
    expect([seconds(), load.peak]).toEqual([Array(15).fill(1), 2]);
  });

  it('slides its window exactly', async () => {
    const { queue, tester, seconds } = await start({ rateLimit: { max: 3, per: '10s' } });
    await queue.schedule('a', 1);
    await tester.advance('7s');
    for (const topic of 'bc') await queue.scheduleMany(topic, dueItems(4));
    await tester.advance('1m');
    expect(seconds()).toEqual([0, 7, 7, 10, 17, 17, 20, 27, 27]);
  });

  it('gives a lone message its permit ahead of a backlog', async () => {
    const { queue, tester, calls } = await start({ rateLimit: { max: 1, per: '1s' } });
    await queue.scheduleMany('a', dueItems(100));
    await queue.schedule('b', 1, { delay: 5500 });
    await tester.advance('7s');
    expect(calls.slice(6).map((call) => call[0])).toContain('b');
  });

  it.each([1, 2, 5, 12])('shares a rate of %i evenly, and uses all of it', async (max) => {
    const { queue, tester, calls, seconds } = await start({ rateLimit: { max, per: '1s' } });
    for (const topic of 'abc')
      await queue.scheduleMany(topic, Array(30 * max).fill({ payload: 1, delay: '1s' }));
    await tester.advance('30s');
    expect(seconds()).toEqual(range(30 * max).map((n) => 1 + Math.floor(n / max)));
    for (const topic of 'abc') {
      const share = calls.filter((call) => call[0] === topic).length;
      expect(Math.abs(share - 10 * max)).toBeLessThanOrEqual(max);
    }
  });

  /** Two topics with backlogs in a pool that starts `max` a second. */
  async function startRivals(max, first, second) {
    const starts = { first: 0, second: 0 };
    const make = first.maxSize ? batchHandler : handler;
    const app = await startVirtualApp(
      [
        make('first', (given) => (starts.first += given?.length ?? 1), { pool: 'p', ...first }),
        handler('second', () => (starts.second++, sleep(0)), { pool: 'p', ...second }),
      ],
      { options: { pools: { p: { rateLimit: { max, per: '1s' } } }, shutdownTimeout: 50 } },
    );
    const items = Array(10 * max).fill({ payload: null, delay: '1s' });
    for (const topic in starts) await app.queue.scheduleMany(topic, items);
    return { ...app, starts };
  }

  it.each([
    [10, { maxSize: 50 }, {}],
    [40, { maxSize: 100 }, {}],
    [40, { maxSize: 100 }, { concurrency: 1 }],
    [40, { concurrency: 100 }, { concurrency: 1 }],
    [40, { concurrency: 4 }, { concurrency: 1 }],
  ])('shares %i starts a second evenly between %j and %j', async (max, first, second) => {
    const { tester, starts } = await startRivals(max, first, second);
    await tester.advance('10s');
    expect(starts.first + starts.second).toBe(10 * max);
    expect(Math.abs(starts.first - 5 * max)).toBeLessThanOrEqual(max);
  });

  it('at 0 lets the clock move on, and catches up when it is raised', async () => {
    const { queue, tester, calls } = await start({ rateLimit: { max: 1, per: '1s' } });
    await queue.scheduleMany('a', dueItems(3));
    await tester.advance(0);
    queue.setConcurrency({ pool: 'p' }, 0);
    await tester.advance('1m');
    queue.setConcurrency({ pool: 'p' }, 5);
    await tester.advance('1m');
    expect(calls).toEqual(['a@0', 'a@60', 'a@61']);
  });

  it('skips an occurrence that its rate holds past `skipAfter`', async () => {
    const { queue, tester, calls } = await start({ rateLimit: { max: 1, per: '30s' } });
    await queue.repeat('a', 1, { id: 's', every: '1m', skipAfter: '5s' });
    await queue.schedule('b', 1, { delay: '50s' });
    await tester.advance('2m');
    expect(calls).toEqual(['b@50', 'a@120']);
  });

  it('spends no permit on an occurrence that is skipped', async () => {
    const { queue, tester, calls } = await start({ rateLimit: { max: 1, per: '30s' } });
    await queue.repeat('a', 1, { id: 's', every: '1m', skipAfter: '5s' });
    await queue.schedule('b', 1, { delay: '50s' });
    await queue.schedule('c', 1, { delay: '85s' });
    await tester.advance('115s');
    expect(calls).toEqual(['b@50', 'c@85']);
  });
});

describe('under the test clock, a handler from `handle`', () => {
  it('is awaited by `advance`, until it is closed', async () => {
    const { queue, tester, calls, note } = await start({ concurrency: 1 }, () => sleep(1));
    const { close } = await queue.handle('t', note, { pool: 'p', repeat: { every: '1s' } });
    await tester.advance('2s');
    await close();
    await tester.advance('1h');
    expect(calls).toEqual(['t@1', 't@2']);
  });

  it('made anew without `history` and `repeat`, drops them', async () => {
    const { queue, admin, tester, note } = await start({ concurrency: 1 });
    const first = await queue.handle('t', note, {
      history: { for: '1d' },
      repeat: { every: '1h' },
    });
    await queue.schedule('t', 1, { id: 'before' });
    await tester.advance(0);
    await first.close();
    await queue.handle('t', note);
    await tester.advance('1m');
    await queue.schedule('t', 1, { id: 'after' });
    await tester.advance(0);
    expect(await queue.get('t', 'repeat')).toBeUndefined();
    expect(await admin.history('t', 'before')).toMatchObject({ outcome: 'completed' });
    expect(await admin.history('t', 'after')).toBeUndefined();
  });

  it('made anew without `perGroup`, drops it', async () => {
    const { queue, tester, note, seconds } = await start({ concurrency: 1 });
    const perGroup = { rateLimit: { max: 1, per: '1h' } };
    const first = await queue.handle('t', note, { perGroup });
    await queue.scheduleMany('t', Array(3).fill({ payload: 1, group: 'g' }));
    await tester.advance(0);
    await first.close();
    expect(seconds()).toEqual([0]);
    await queue.handle('t', note);
    await tester.advance('10s');
    expect(seconds()).toHaveLength(3);
  });
});
