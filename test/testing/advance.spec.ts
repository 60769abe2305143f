import { readFile } from 'node:fs/promises';
import { InvalidArgumentError, QueueClosedError } from 'nestjs-delay-queue';
import { closeApps, handler } from '../support/app.js';
import { START, startVirtualApp } from '../support/virtual-app.js';
import { sleep } from '../support/waiting.js';

afterEach(closeApps);

const MINUTE_MS = 60_000;

describe('advance', () => {
  it('runs a message at its due time, and not a millisecond before', async () => {
    const seen = [];
    const { queue, tester } = await startVirtualApp([handler('t', (n) => seen.push(n))]);
    await queue.schedule('t', 1, { delay: '30m' });
    await tester.advance(30 * MINUTE_MS - 1);
    expect(seen).toEqual([]);
    await tester.advance(1);
    expect(seen).toEqual([1]);
    expect(tester.now()).toEqual(new Date('2030-01-01T00:30:00Z'));
  });

  it('stops at each due time, across topics, for what handlers schedule after real I/O', async () => {
    const seen = [];
    const note = (name) => seen.push([name, elapsedMs() / MINUTE_MS]);
    const { queue, tester, elapsedMs } = await startVirtualApp(
      [
        handler('first', async (name) => {
          await readFile('package.json');
          await sleep(30);
          note(name);
          await queue.schedule('second', `after ${name}`, { delay: '2m' });
        }),
        handler('second', note),
      ],
      { patience: '20s' },
    );
    await queue.schedule('first', 'b', { delay: '2m' });
    await queue.schedule('first', 'a', { delay: '1m' });
    await queue.schedule('second', 'c', { delay: '10m' });
    await tester.advance('1h');
    expect(seen).toEqual([
      ['a', 1],
      ['b', 2],
      ['after a', 3],
      ['after b', 4],
      ['c', 10],
    ]);
  });

  it('awaits what is already due when it is 0, however many claims that takes', async () => {
    let count = 0;
    const { queue, tester } = await startVirtualApp([handler('t', () => count++)]);
    await queue.scheduleMany('t', Array(2000).fill({ payload: null, delay: 0 }));
    await tester.advance(0);
    expect(count).toBe(2000);
    expect(tester.now()).toEqual(new Date(START));
  });

  it('runs retries, and lists each failure with what was thrown', async () => {
    const error = new Error('no stock');
    const times = [];
    const fail = () => {
      times.push(elapsedMs());
      throw error;
    };
    const { queue, tester, elapsedMs } = await startVirtualApp([
      handler('t', fail, { retry: ['15s', '3m'] }),
    ]);
    await queue.schedule('t', null, { id: 'a', delay: '1s' });
    await tester.advance('1d');
    expect(times).toEqual([1000, 16_000, 196_000]);
    expect(tester.failures).toEqual(
      [1, 2, 3].map((attempt) => ({ topic: 't', id: 'a', attempt, error })),
    );
    expect(tester.failures[0].error).toBe(error);
  });

  it('lists the failure of a handler that had scheduled its own id, which is not retried', async () => {
    const renew = async (_, { id }) => {
      await queue.schedule('t', null, { id, delay: '1d' });
      throw new Error('after renewing');
    };
    const { queue, tester } = await startVirtualApp([handler('t', renew)]);
    await queue.schedule('t', null, { id: 'a', delay: 0 });
    await tester.advance('1h');
    expect(tester.failures).toMatchObject([{ id: 'a', error: { message: 'after renewing' } }]);
  });

  it('lets overlapping calls take turns', async () => {
    const times = [];
    const { queue, tester, elapsedMs } = await startVirtualApp([
      handler('t', () => sleep(2).then(() => times.push(elapsedMs()))),
    ]);
    await queue.repeat('t', null, { id: 's', every: '1s' });
    await Promise.all([tester.advance('2s'), tester.advance('1s'), tester.advance('2s')]);
    expect(times).toEqual([1000, 2000, 3000, 4000, 5000]);
  });

  it('runs every occurrence in a year of an hourly series', async () => {
    let count = 0;
    const { tester } = await startVirtualApp([
      handler('t', () => count++, { repeat: { every: '1h' } }),
    ]);
    await tester.advance('365d');
    expect(count).toBe(365 * 24);
  });

  it('keeps exact time with a lease that does not divide into whole milliseconds', async () => {
    const times = [];
    const { queue, tester, elapsedMs } = await startVirtualApp([
      handler('t', () => times.push(elapsedMs()), { lease: 1000, repeat: { every: 700 } }),
    ]);
    await tester.advance(2100);
    expect(times).toEqual([700, 1400, 2100]);
    expect(await queue.cancel('t', 'repeat')).toBe('cancelled');
  });

  it('expires duplicate records on the same clock', async () => {
    const { duplicates, tester } = await startVirtualApp();
    await duplicates.isDuplicate('a');
    await duplicates.once('b', () => 1, { ttl: '1h' });
    await tester.advance(19_999);
    expect(await duplicates.isDuplicate('a')).toBe(true);
    await tester.advance(1);
    expect(await duplicates.isDuplicate('a')).toBe(false);
    expect(await duplicates.once('b', () => 2)).toEqual({ value: 1, duplicate: true });
    await tester.advance('1h');
    expect(await duplicates.once('b', () => 3)).toEqual({ value: 3, duplicate: false });
  });

  it.each([['-1m'], ['soon'], [undefined]])('refuses the duration %p', async (duration) => {
    const { tester } = await startVirtualApp();
    await expect(tester.advance(duration)).rejects.toThrow(InvalidArgumentError);
    expect(tester.now()).toEqual(new Date(START));
  });

  it('rejects once the app has closed', async () => {
    const { tester } = await startVirtualApp();
    await closeApps();
    await expect(tester.advance('1m')).rejects.toThrow(QueueClosedError);
  });
});

describe('advanceTo, now and pending', () => {
  it('judges `at` by the virtual clock', async () => {
    const seen = [];
    const { queue, tester } = await startVirtualApp([handler('t', (n) => seen.push(n))]);
    await tester.advance('10d');
    const at = new Date(tester.now().getTime() + MINUTE_MS);
    await queue.schedule('t', 'future', { at });
    await queue.schedule('t', 'past', { at: START });
    await tester.advanceTo(at.getTime() - 1);
    expect(seen).toEqual(['past']);
    await tester.advanceTo(at);
    expect(seen).toEqual(['past', 'future']);
  });

  it('refuses to go back, and works afterwards', async () => {
    const { tester, elapsedMs } = await startVirtualApp();
    await expect(tester.advanceTo('2029-01-01T00:00:00Z')).rejects.toThrow(
      `no earlier than ${START}`,
    );
    await tester.advanceTo('2030-01-01T08:00:01+08:00');
    expect(elapsedMs()).toBe(1000);
  });

  it('starts at the real time by default, and stands still', async () => {
    const beforeMs = Date.now();
    const { tester, elapsedMs } = await startVirtualApp([], { now: undefined });
    expect(tester.now().getTime()).toBeGreaterThanOrEqual(beforeMs);
    await sleep(5);
    expect(tester.now().getTime()).toBeLessThan(Date.now());
    expect(elapsedMs()).toBe(0);
  });

  it('lists all that is pending, in due order', async () => {
    const { queue, tester } = await startVirtualApp();
    const items = Array.from({ length: 1500 }, (_, n) => ({ payload: n, id: n, delay: 2000 - n }));
    await queue.scheduleMany('t', items);
    const pending = await tester.pending('t');
    expect(pending.map(({ payload }) => payload)).toEqual(items.map(({ id }) => id).reverse());
    expect(pending[0]).toEqual(await queue.get('t', 1499));
    expect(await tester.pending('other')).toEqual([]);
  });
});
