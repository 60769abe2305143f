import { AsyncLocalStorage } from 'node:async_hooks';
import { AbortedError, InvalidArgumentError } from 'nestjs-delay-queue';
import { handler, startApp } from '../support/app.js';
import {
  abortCode,
  freeze,
  HOUR_MS,
  NOW,
  range,
  scripted,
  startScripted,
  TOPIC,
} from '../support/scripted.js';
import { inbox, sleep, until } from '../support/waiting.js';
import { boom } from './features/support.js';

const dueNow = (count) => range(count).map((id) => ({ id, payload: id, ...NOW }));

function revokedProxy() {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

export function handlersSuite(options) {
  describe('a handler', () => {
    it('is called with the payload and the message, which is gone once it resolves', async () => {
      const { queue, calls, reaches } = await startScripted(options());
      const { dueAt } = await queue.schedule(TOPIC, { n: 1 }, { id: 7, delay: 10 });
      const { payload, message, resolve } = await calls.next();
      expect(payload).toEqual({ n: 1 });
      expect({ ...message }).toEqual({ id: '7', topic: TOPIC, payload, dueAt, attempt: 1 });
      expect(message.signal.aborted).toBe(false);
      expect(await queue.get(TOPIC, 7)).toMatchObject({ state: 'running', attempt: 1, dueAt });
      resolve();
      expect(await reaches(7, undefined)).toBeUndefined();
    });

    it.each([
      [undefined, 10],
      [1, 1],
      [33, 33],
    ])('with concurrency %s has %s claimed, and no more', async (concurrency, slots) => {
      const { queue, admin, calls } = await startScripted(options(), { concurrency });
      await queue.scheduleMany(TOPIC, dueNow(50));
      await until(() => calls.items.length >= slots);
      await sleep(20);
      expect(await admin.counts(TOPIC)).toMatchObject({ running: slots, pending: 50 - slots });

      calls.items[0].resolve();
      await until(() => calls.items.length > slots);
      await sleep(20);
      expect(calls.items.map(({ payload }) => payload)).toEqual(range(slots + 1));
    });

    it('gets each message of a backlog exactly once', async () => {
      const seen = [];
      const handle = async (n) => void (n % 7 === 0 && (await sleep(1)), seen.push(n));
      const { queue } = await startApp(options(), [handler(TOPIC, handle, { concurrency: 50 })]);
      await queue.scheduleMany(TOPIC, dueNow(2000));
      await until(() => seen.length >= 2000);
      await queue.drain();
      expect(seen.sort((a, b) => a - b)).toEqual(range(2000));
    });

    it('does not hold up another topic', async () => {
      const [slow, other] = [scripted({ concurrency: 1 }), scripted({}, 'other')];
      const providers = [slow.provider, other.provider];
      const { queue } = await startApp({ ...options(), shutdownTimeout: 40 }, providers);
      await queue.scheduleMany(TOPIC, dueNow(5));
      await slow.calls.next();
      await queue.schedule('other', 'through', NOW);
      expect((await other.calls.next()).payload).toBe('through');
    });

    it('does not inherit the async context of the caller that woke it', async () => {
      const storage = new AsyncLocalStorage();
      const seen = inbox();
      const look = handler(TOPIC, () => seen.push(storage.getStore()));
      const { queue } = await startApp(options(), [look]);
      await storage.run('a request', () => queue.schedule(TOPIC, 1, NOW));
      expect(await seen.next()).toBeUndefined();
      storage.disable();
    });

    it.each([1, 10])(
      'leaves no async context to the next (concurrency %s)',
      async (concurrency) => {
        const storage = new AsyncLocalStorage();
        const seen = [];
        const enter = (n) => (seen.push(storage.getStore()), storage.enterWith(`tenant ${n}`));
        const { queue } = await startApp(options(), [handler(TOPIC, enter, { concurrency })]);
        queue.on('completed', () => storage.enterWith('a listener'));
        await queue.scheduleMany(TOPIC, dueNow(25));
        await until(() => seen.length === 25);
        expect(new Set(seen)).toEqual(new Set([undefined]));
        storage.disable();
      },
    );

    it.each([
      ['a revoked Proxy', revokedProxy],
      ['a Proxy whose every trap throws', () => new Proxy({}, new Proxy({}, { get: () => boom }))],
    ])('that throws %s has failed', async (_, make) => {
      const thrown = make();
      const fail = () => {
        throw thrown;
      };
      const { queue } = await startApp(options(), [handler(TOPIC, fail, { retry: [0] })]);
      const dead = inbox();
      queue.on('dead', dead.push);
      await queue.schedule(TOPIC, null, { id: 'a', ...NOW });
      expect((await dead.next()).error === thrown).toBe(true);
      expect(await queue.get(TOPIC, 'a')).toMatchObject({ state: 'dead', attempt: 2 });
    });
  });

  describe('snooze', () => {
    it('takes effect when the handler resolves, and uses no attempt', async () => {
      const { queue, run, calls } = await startScripted(options(), { retry: false });
      const first = await run('a', 'x');
      first.message.snooze('50ms');
      expect((await queue.get(TOPIC, 'a')).state).toBe('running');
      const resolvedAtMs = performance.now();
      first.resolve();
      const second = await calls.next();
      expect([second.payload, second.message.attempt]).toEqual(['x', 1]);
      expect(second.atMs - resolvedAtMs).toBeGreaterThanOrEqual(49);
    });

    it('is overridden by a throw', async () => {
      const { run, reaches } = await startScripted(options(), { retry: ['1h'] });
      const call = await run('a');
      call.message.snooze('10d');
      call.reject(new Error('after all'));
      const { attempt, dueAt } = await reaches('a', 'pending');
      expect(attempt).toBe(1);
      expect(dueAt - Date.now()).toBeLessThanOrEqual(HOUR_MS + 1);
    });

    it('throws on a wrong duration', async () => {
      const { message } = await (await startScripted(options())).run('a');
      expect(() => message.snooze('a while')).toThrow(InvalidArgumentError);
    });
  });

  describe('timeout', () => {
    it('aborts the signal and fails the attempt, and a late success changes nothing', async () => {
      const { queue, run, reaches } = await startScripted(options(), { timeout: 40, retry: false });
      const startMs = performance.now();
      const { message, resolve } = await run('a');
      expect(await abortCode(message.signal)).toBe('TIMED_OUT');
      expect(performance.now() - startMs).toBeGreaterThanOrEqual(40);
      expect(message.signal.reason).toBeInstanceOf(AbortedError);
      expect((await reaches('a', 'dead')).lastError).toMatch(/timeout/);
      resolve();
      await queue.drain();
      expect((await queue.get(TOPIC, 'a')).state).toBe('dead');
    });

    it('leaves the slot taken until the handler settles', async () => {
      const handlerOptions = { timeout: 20, retry: [0], concurrency: 1 };
      const { run, calls, reaches } = await startScripted(options(), handlerOptions);
      const first = await run('a');
      await reaches('a', 'pending');
      await sleep(30);
      expect(calls.items).toHaveLength(1);
      first.resolve();
      expect((await calls.next()).message.attempt).toBe(2);
    });
  });

  describe('a lease', () => {
    it('is renewed while the handler runs', async () => {
      const { run, calls, reaches } = await startScripted(options(), { lease: 600 });
      const { message, resolve } = await run('a');
      await sleep(1300);
      expect([message.signal.aborted, calls.items.length]).toEqual([false, 1]);
      resolve();
      await reaches('a', undefined);
    });

    it.each([
      ['success', (call) => call.resolve()],
      ['failure', (call) => call.reject(new Error('late'))],
    ])('once lost aborts its owner, whose late %s changes nothing', async (name, end) => {
      const app = await startScripted(options(), { lease: 500, retry: false });
      const first = await app.run('a');
      freeze(520);
      const second = await app.calls.next();
      expect(first.message.signal.reason.code).toBe('LEASE_LOST');
      expect(second.message).toMatchObject({ id: 'a', attempt: 1, dueAt: first.message.dueAt });

      end(first);
      await sleep(10);
      expect(await app.queue.get(TOPIC, 'a')).toMatchObject({ state: 'running', attempt: 1 });
      second.resolve();
      await app.reaches('a', undefined);
    });

    it('lost for the fifth time makes the message dead, with no attempt used before', async () => {
      const attempts = [];
      const hang = (payload, { attempt, signal }) => {
        attempts.push(attempt);
        freeze(120);
        return abortCode(signal);
      };
      const { queue, logs } = await startApp(options(), [handler(TOPIC, hang, { lease: 100 })]);
      // A busy machine can lose so short a lease before the handler starts, so count the events.
      let losses = 0;
      queue.on('leaseLost', () => losses++);
      await queue.schedule(TOPIC, 'poison', { id: 'a', ...NOW });
      await until(() => logs.some(({ text }) => text.includes('is dead')));

      expect([losses, new Set(attempts)]).toEqual([5, new Set([1])]);
      expect(await queue.get(TOPIC, 'a')).toMatchObject({
        state: 'dead',
        payload: 'poison',
        lastError: expect.stringMatching(/lease/i),
      });
    });

    it.each([
      ['snoozes', ({ message, resolve }) => (message.snooze(0), resolve())],
      ['retries', ({ reject }) => reject(new Error('not yet'))],
    ])('lost now and then does not add up across %s', async (_, end) => {
      const app = await startScripted(options(), { lease: 100, retry: { attempts: 99, delay: 0 } });
      let losses = 0;
      app.queue.on('leaseLost', () => losses++);
      await app.queue.schedule(TOPIC, null, { id: 'a', ...NOW });
      const next = () => until(() => app.calls.items.shift(), 5000);
      while (losses < 6) {
        await next();
        freeze(110);
        end(await next());
      }
      await next();
      expect(app.logs.filter(({ text }) => text.includes('is dead'))).toEqual([]);
    });

    it('lost a second time spreads its messages out', async () => {
      const app = await startScripted(options(), { lease: 400, concurrency: 100 });
      const round = async () => {
        const calls = await Promise.all(range(20).map(() => app.calls.next()));
        return calls.map(({ message }) => message.dueAt.getTime()).sort();
      };
      await app.queue.scheduleMany(TOPIC, dueNow(20));
      const first = await round();
      freeze(420);
      expect(await round()).toEqual(first);
      freeze(420);
      const third = await round();
      expect(third[0]).toBeGreaterThan(first[19]);
      expect(third[19] - third[0]).toBeGreaterThan(100);
    });
  });
}
