import { jest } from '@jest/globals';
import { Interval, ScheduleModule, SchedulerRegistry } from '@nestjs/schedule';
import { DelayQueueModule, DuplicateCheckerService } from 'nestjs-delay-queue';
import { ExpiringMap } from '../../libs/delay-queue/src/store/memory/expiring-map.js';
import { closeApps, startApp } from '../support/app.js';
import { startChild } from '../support/child.js';
import { hold, HOUR_MS, NOW, range, TOPIC } from '../support/scripted.js';
import { sleep } from '../support/waiting.js';
import { useBoot } from './boot.js';

const boot = useBoot();
const start = (duplicates) => startApp({ store: 'memory', duplicates });
const useFakeTimers = () =>
  jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });

afterEach(async () => {
  jest.useRealTimers();
  jest.restoreAllMocks();
  await closeApps();
});

describe('the sweeper', () => {
  it('starts on first use, once, and is cleared at `close`', async () => {
    useFakeTimers();
    const { duplicates, close } = await start();
    expect(jest.getTimerCount()).toBe(0);
    await duplicates.isDuplicate('a');
    await duplicates.once('b', () => 1);
    // Only an interval outlasts this.
    jest.advanceTimersByTime(2 * HOUR_MS);
    expect(jest.getTimerCount()).toBe(1);
    await close();
    expect(jest.getTimerCount()).toBe(0);
  });

  it('frees what has expired each `clearPeriod`, and touches nothing else', async () => {
    const { duplicates } = await start({ ttl: '3s' });
    const visits = jest.spyOn(ExpiringMap.prototype, 'dropFirst');
    useFakeTimers();
    for (const id of range(1000)) await duplicates.isDuplicate(id, id < 10 ? {} : { ttl: '1h' });
    jest.advanceTimersByTime(4999);
    expect(visits).not.toHaveBeenCalled();
    jest.advanceTimersByTime(1);
    expect(visits.mock.calls.length).toBeLessThanOrEqual(11);
    expect(visits.mock.contexts[0].size).toBe(990);
  });

  it('never keeps the process alive', async () => {
    const child = startChild('unclosed', { store: 'memory' });
    expect([await child.ended, child.lines.items]).toEqual([0, ['false']]);
  });

  it("neither doubles the host's @Interval nor shows in its registry", async () => {
    let ticks = 0;
    class Host {
      @Interval('host', 1000)
      tick() {
        ticks++;
      }
    }
    useFakeTimers();
    const imports = [ScheduleModule.forRoot(), DelayQueueModule.forRoot({ store: 'memory' })];
    const app = await boot({ imports, providers: [Host] });
    await app.get(DuplicateCheckerService).isDuplicate('a');
    await jest.advanceTimersByTimeAsync(3500);
    expect([ticks, app.get(SchedulerRegistry).getIntervals()]).toEqual([3, ['host']]);
  });
});

describe('on the default times', () => {
  it("WeChat's last retry is a duplicate, and the id expires at exactly 20 s", async () => {
    const { duplicates } = await start();
    useFakeTimers();
    const answers = [];
    for (const stepMs of [0, 5000, 5000, 5000, 4999, 1]) {
      jest.advanceTimersByTime(stepMs);
      answers.push(await duplicates.isDuplicate('a'));
    }
    expect(answers).toEqual([false, true, true, true, true, false]);
  });

  it('`once` renews its lease for as long as the work runs, and a repeat waits 4 s', async () => {
    const { duplicates } = await start();
    useFakeTimers();
    const run = await hold(duplicates, 'a');
    await jest.advanceTimersByTimeAsync(60_000);
    let code;
    duplicates.once('a', () => 2).catch((error) => (code = error.code));
    await jest.advanceTimersByTimeAsync(3999);
    expect(code).toBeUndefined();
    await jest.advanceTimersByTimeAsync(1);
    expect([code, run.signal.aborted]).toEqual(['IN_FLIGHT', false]);
    run.resolve(1);
    await run.result;
  });

  it('a forgotten `once` is aborted at its next renewal', async () => {
    const { duplicates } = await start();
    useFakeTimers();
    const run = await hold(duplicates, 'a');
    await duplicates.forget('a');
    await jest.advanceTimersByTimeAsync(5000);
    expect(run.signal.reason.code).toBe('LEASE_LOST');
    run.resolve(1);
    await run.result;
  });

  it('a taken message that is left unsettled fails after 5 min', async () => {
    const { queue } = await start();
    useFakeTimers();
    await queue.schedule(TOPIC, 1, NOW);
    const { signal } = await queue.take(TOPIC);
    await jest.advanceTimersByTimeAsync(299_999);
    expect(signal.aborted).toBe(false);
    await jest.advanceTimersByTimeAsync(1);
    expect(signal.reason.code).toBe('TIMED_OUT');
  });
});

describe('at `maxEntries`', () => {
  it('the oldest finished entries go, with one warning, and a running `once` stays', async () => {
    const { duplicates, logs } = await start({ maxEntries: 3 });
    const run = await hold(duplicates, 'running');
    for (const id of range(6)) await duplicates.isDuplicate(id);
    const known = await Promise.all(range(6).map((id) => duplicates.forget(id)));
    expect(known).toEqual([false, false, false, true, true, true]);
    expect(logs.filter(({ text }) => text.includes('maxEntries'))).toHaveLength(1);
    await expect(duplicates.once('running', () => 2, { wait: 0 })).rejects.toThrow(/still/);
    run.resolve();
  });

  it('an expired entry goes first, with no warning', async () => {
    const { duplicates, logs } = await start({ maxEntries: 2 });
    await duplicates.isDuplicate('oldest');
    await duplicates.isDuplicate('expired', { ttl: 1 });
    await sleep(5);
    await duplicates.isDuplicate('new');
    expect(await duplicates.isDuplicate('oldest')).toBe(true);
    expect(logs.filter(({ level }) => level === 'warn')).toEqual([]);
  });
});
