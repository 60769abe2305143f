import { batchHandler, handler, startApp } from '../support/app.js';
import { abortCode, freeze, NOW, range, startScripted, TOPIC } from '../support/scripted.js';
import { sleep, until } from '../support/waiting.js';

const dueNow = (count) => range(count).map((id) => ({ id, payload: id, ...NOW }));
const never = () => new Promise(() => {});

export function blockingSuite(options) {
  /** Runs `count` messages to their end, and resolves to the payloads that were handled. */
  async function handleAll(count, handle, handlerOptions) {
    const runs = [];
    const record = (n, message) => (runs.push(n), handle(message));
    const app = await startApp(options(), [handler(TOPIC, record, handlerOptions)]);
    await app.queue.scheduleMany(TOPIC, dueNow(count));
    const counts = await until(async () => {
      const now = await app.admin.counts(TOPIC);
      return now.pending + now.running === 0 && now;
    });
    expect(counts.dead).toBe(0);
    return runs;
  }

  describe('handlers that block the event loop', () => {
    it.each([
      ['at once', () => freeze(40)],
      ['after some promises', () => Promise.resolve().then(() => freeze(40))],
      ['after a timer', () => sleep(1).then(() => freeze(40))],
    ])('%s, together for longer than the lease, run once each', async (_, handle) => {
      expect(await handleAll(12, handle, { lease: 300 })).toEqual(range(12));
    });

    it('each for under two thirds of the lease, keep it for a handler that awaits', async () => {
      const lost = [];
      const app = await startApp(options(), [
        handler('awaits', () => until(() => blocks === 4), { lease: 900 }),
        handler(TOPIC, () => (freeze(480), blocks++)),
      ]);
      let blocks = 0;
      app.queue.on('leaseLost', (event) => lost.push(event));
      await app.queue.schedule('awaits', null, { id: 'a', ...NOW });
      await until(async () => (await app.queue.get('awaits', 'a')).state === 'running');
      await app.queue.scheduleMany(TOPIC, dueNow(4));
      await until(async () => !(await app.queue.get('awaits', 'a')));
      expect(lost).toEqual([]);
    });

    it('each for longer than the lease, run once each if nobody else takes them', async () => {
      expect((await handleAll(9, () => freeze(105), { lease: 100 })).sort()).toEqual(range(9));
    });

    it('let the event loop turn between them, whatever their topics', async () => {
      const order = [];
      const block = () => {
        order.push('handler');
        setTimeout(() => order.push('timer'));
        freeze(30);
      };
      const topics = ['a', 'b', 'c'];
      const { queue } = await startApp(
        options(),
        topics.map((topic) => handler(topic, block)),
      );
      await Promise.all(topics.map((topic) => queue.scheduleMany(topic, dueNow(2))));
      await until(() => order.length === 12);
      expect(order).toEqual(range(6).flatMap(() => ['handler', 'timer']));
    });

    it('hear of a cancel while the rest of their claim waits', async () => {
      const aborted = [];
      const { queue } = await startApp(options(), [
        handler(TOPIC, (n, { signal }) => {
          if (aborted.push(signal.aborted) === 1) void queue.cancel(TOPIC, 9);
          freeze(30);
        }),
      ]);
      await queue.scheduleMany(TOPIC, dueNow(10));
      await until(() => aborted.length === 10);
      expect(aborted).toEqual(range(10).map((n) => n === 9));
    });

    it('leave the rest of their claim to others at shutdown', async () => {
      let drained;
      const { queue, admin } = await startApp(options(), [
        handler(TOPIC, () => ((drained ??= queue.drain()), freeze(30))),
      ]);
      await queue.scheduleMany(TOPIC, dueNow(5));
      await until(() => drained && drained.then(() => true));
      const left = await admin.list(TOPIC, { state: 'pending' });
      expect(left).toMatchObject([1, 2, 3, 4].map((payload) => ({ payload, attempt: 0 })));
    });
  });

  describe('a success after the lease ran out, with no new owner', () => {
    async function loseLease(app) {
      const lost = new Promise((resolve) => app.queue.on('leaseLost', resolve));
      freeze(220);
      await lost;
    }

    it('counts', async () => {
      const app = await startScripted(options(), { lease: 200, concurrency: 1 });
      const call = await app.run('a');
      await loseLease(app);
      call.resolve();
      await app.reaches('a', undefined);
      expect(app.calls.items).toHaveLength(1);
    });

    it('counts for a taken message', async () => {
      const app = await startApp({ ...options(), handlerDefaults: { lease: 200 } });
      await app.queue.schedule(TOPIC, null, { id: 'a', ...NOW });
      const message = await app.queue.take(TOPIC);
      await loseLease(app);
      expect(await message.ack()).toBe(true);
      expect(await app.queue.get(TOPIC, 'a')).toBeUndefined();
    });

    it('does not count if the handler has a signal that may have made it give up', async () => {
      const app = await startScripted(options(), { lease: 200, concurrency: 1 });
      const call = await app.run('a');
      void abortCode(call.message.signal).then(call.resolve);
      await loseLease(app);
      expect((await app.calls.next()).message).toMatchObject({ id: 'a', attempt: 1 });
    });

    it('does not count for a batch whose handler has the signal of any message', async () => {
      const batches = [];
      const handle = (messages) => {
        if (batches.push(messages.map(({ id }) => id)) === 1) return abortCode(messages[0].signal);
      };
      const settings = { maxSize: 5, lease: 200, concurrency: 1 };
      const app = await startApp(options(), [batchHandler(TOPIC, handle, settings)]);
      await app.queue.scheduleMany(TOPIC, dueNow(3));
      await until(() => batches.length === 1);
      await loseLease(app);
      await until(() => batches.length === 2);
      expect(batches[1]).toEqual(batches[0]);
    });
  });

  describe('a handler that outlasts its timeout and never settles', () => {
    const start = (provider) => startApp({ ...options(), shutdownTimeout: 40 }, [provider]);
    const settings = { timeout: 15, retry: [0, 0, 0, 0, 0], concurrency: 2 };

    it.each([
      ['one message', (handle) => handler(TOPIC, (n) => handle([n]), settings)],
      [
        'any batch with one message',
        (handle) =>
          batchHandler(TOPIC, (all) => handle(all.map(({ payload }) => payload)), {
            ...settings,
            maxSize: 5,
          }),
      ],
    ])('for %s leaves slots for others, however often it is retried', async (_, provide) => {
      const done = [];
      const { queue, admin } = await start(
        provide((payloads) => (payloads.includes('hangs') ? never() : done.push(...payloads))),
      );
      await queue.schedule(TOPIC, 'hangs', { id: 'a', ...NOW });
      await until(async () => (await queue.get(TOPIC, 'a')).state === 'dead', 5000);
      await queue.schedule(TOPIC, 'other', NOW);
      await until(() => done.includes('other'));
      expect(await queue.get(TOPIC, 'a')).toMatchObject({
        attempt: 6,
        lastError: expect.stringContaining('earlier call'),
      });
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
    });

    it('for every occurrence of a series takes half of the slots, and no more', async () => {
      let calls = 0;
      const hang = () => (calls++, never());
      const { queue } = await start(handler(TOPIC, hang, { ...settings, concurrency: 6 }));
      let deaths = 0;
      queue.on('dead', () => deaths++);
      await queue.repeat(TOPIC, null, { id: 's', every: 10 });
      await until(() => deaths >= 8, 5000);
      expect(calls).toBe(3);
    });

    it('once, is retried beside its first call', async () => {
      const app = await startScripted(options(), { ...settings, timeout: 200, concurrency: 3 });
      await app.run('a');
      expect((await app.calls.next()).message).toMatchObject({ id: 'a', attempt: 2 });
    });

    it('is called again once its first call has settled', async () => {
      const app = await startScripted(options(), {
        ...settings,
        retry: { delay: 10, maxDelay: 10, attempts: 500 },
      });
      const first = await app.run('a');
      await until(async () => (await app.queue.get(TOPIC, 'a')).attempt > 2);
      expect(app.calls.items).toHaveLength(1);
      first.resolve();
      expect((await app.calls.next()).message.id).toBe('a');
    });

    it('in every slot makes health down and is logged, until one settles', async () => {
      const app = await startScripted(options(), { ...settings, retry: false });
      const [first] = [await app.run('a'), await app.run('b')];
      const why = expect.stringMatching(/"orders".*Every slot.*`timeout`/);
      await until(async () => (await app.admin.health()).status === 'down', 5000);
      expect((await app.admin.health()).reasons).toEqual([why]);
      expect(app.logs).toContainEqual({ level: 'error', text: why });

      first.resolve();
      await until(async () => (await app.admin.health()).status === 'up');
    });

    it('is not reported if it heeds its signal', async () => {
      const heed = (_, { signal }) => abortCode(signal);
      const { queue, logs } = await start(handler(TOPIC, heed, { ...settings, concurrency: 1 }));
      await queue.schedule(TOPIC, null, { id: 'a', ...NOW });
      await until(async () => (await queue.get(TOPIC, 'a')).state === 'dead');
      expect(logs.filter(({ text }) => text.includes('Every slot'))).toEqual([]);
    });
  });
}
