import { once } from 'node:events';
import { closeApps, handler } from '../support/app.js';
import { startVirtualApp } from '../support/virtual-app.js';
import { deferred, sleep } from '../support/waiting.js';

afterEach(closeApps);

const IMPATIENT = { patience: 20 };
const never = () => new Promise(() => {});
const untilAborted = (_, { signal }) => once(signal, 'abort');
const codesOf = (tester) => tester.failures.map(({ error }) => error.code);

describe('a handler that waits for the clock', () => {
  it.each([
    ['ends on its signal', untilAborted],
    ['ignores its signal', never],
  ])('times out on each attempt if it %s', async (_, hang) => {
    const starts = [];
    const handle = (...args) => (starts.push(elapsedMs()), hang(...args));
    const { queue, tester, elapsedMs } = await startVirtualApp(
      [handler('t', handle, { timeout: '1m', retry: ['1s'] })],
      IMPATIENT,
    );
    await queue.schedule('t', null, { id: 'a', delay: 0 });
    await tester.advance('1h');
    expect(starts).toEqual([0, 61_000]);
    expect(codesOf(tester)).toEqual(['TIMED_OUT', 'TIMED_OUT']);
    expect(await queue.get('t', 'a')).toMatchObject({ state: 'dead' });
  });

  it('gets a later message from `take`, and is awaited afterwards', async () => {
    let answer;
    const ask = async () => {
      const message = await queue.take('answers');
      await message.ack();
      await sleep(5);
      answer = message.payload;
    };
    const { queue, tester } = await startVirtualApp([handler('t', ask)], { patience: 500 });
    await queue.schedule('t', null, { delay: 0 });
    await queue.schedule('answers', 42, { delay: '10m' });
    await tester.advance('10m');
    expect(answer).toBe(42);
  });

  it('reaches the end of its wait in `once`', async () => {
    const { queue, duplicates, tester } = await startVirtualApp(
      [handler('t', () => duplicates.once('key', () => 2), { retry: false })],
      IMPATIENT,
    );
    const work = deferred();
    const first = duplicates.once('key', () => work.promise);
    await queue.schedule('t', null, { delay: 0 });
    await tester.advance('1m');
    expect(codesOf(tester)).toEqual(['IN_FLIGHT']);
    work.resolve(1);
    expect(await first).toEqual({ value: 1, duplicate: false });
  });
});

describe('a handler that is still running at the end', () => {
  it('makes `advance` reject, naming the topic and the fix', async () => {
    const { queue, tester } = await startVirtualApp([handler('stuck', never)], IMPATIENT);
    await queue.schedule('stuck', null, { delay: '1m' });
    await expect(tester.advance('1h')).rejects.toMatchObject({
      code: 'STILL_RUNNING',
      message: expect.stringMatching(/"stuck".*patience.*leaveRunning/),
    });
  });

  it('keeps its lease under `leaveRunning`, while other messages run', async () => {
    const seen = [];
    const handle = async (name, message) => {
      if (name === 'slow') await untilAborted(name, message);
      seen.push(name);
    };
    const { queue, tester } = await startVirtualApp([handler('t', handle)], IMPATIENT);
    await queue.schedule('t', 'slow', { id: 'a', delay: 0 });
    await queue.schedule('t', 'quick', { delay: '30m' });
    await tester.advance('1h', { leaveRunning: true });
    expect(await queue.cancel('t', 'a')).toBe('running');
    await tester.advance(0);
    expect(seen).toEqual(['quick', 'slow']);
  });

  it('is reported if it calls `advance` itself', async () => {
    const { queue, tester } = await startVirtualApp(
      [handler('t', () => tester.advance('1m'))],
      IMPATIENT,
    );
    await queue.schedule('t', null, { delay: '1s' });
    await expect(tester.advance('1s')).rejects.toMatchObject({ code: 'STILL_RUNNING' });
  });

  it('is reported if it never lets the clock move', async () => {
    const { queue, tester } = await startVirtualApp([handler('t', (_, { snooze }) => snooze(0))]);
    await queue.schedule('t', null, { delay: 0 });
    await expect(tester.advance('1s')).rejects.toMatchObject({ code: 'ENDLESS_WORK' });
  });
});

describe('take', () => {
  it('ends its wait on the virtual clock', async () => {
    const { queue, tester } = await startVirtualApp();
    const taking = queue.take('t', { wait: '1h' });
    await tester.advance('1h');
    expect(await taking).toBeUndefined();
  });

  it('fails a message that is left unsettled, at its timeout', async () => {
    const { queue, tester } = await startVirtualApp([], IMPATIENT);
    await queue.schedule('t', null, { delay: 0 });
    const message = await queue.take('t');
    await tester.advance(5 * 60_000 - 1);
    expect(message.signal.aborted).toBe(false);
    await tester.advance(1);
    expect(codesOf(tester)).toEqual(['TIMED_OUT']);
    expect(await message.ack()).toBe(false);
  });

  it('awaits a worker loop that does I/O before each ack', async () => {
    const { queue, tester, elapsedMs } = await startVirtualApp([], { patience: '20s' });
    const times = [];
    const work = async () => {
      while (times.length < 2) {
        const message = await queue.take('t');
        await sleep(10);
        times.push(elapsedMs());
        await message.ack();
      }
    };
    const working = work();
    await queue.scheduleMany('t', [{ delay: '1s' }, { delay: '2s' }]);
    await tester.advance('1h');
    expect(times).toEqual([1000, 2000]);
    await working;
  });
});
