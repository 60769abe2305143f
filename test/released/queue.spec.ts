import { startProxy } from '../support/proxy.mjs';
import { abortCode, HOUR_MS, LATER, NOW, range, TOPIC } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { PAIRS, useApps } from './support.js';

const { redis, start, startConsumer } = useApps();

const PAYLOAD = { text: '订单', at: new Date(0), big: 2n ** 60n, list: [1.5, null] };
const EMPTY = { pending: 0, running: 0, dead: 0 };

/** Runs a message in `consumer`, which then stops claiming, so that what follows goes elsewhere. */
async function runLast(consumer, id = 'a') {
  await consumer.queue.schedule(TOPIC, 'old', { id, ...NOW });
  const call = await consumer.calls.next();
  return { ...call, drained: consumer.queue.drain() };
}

describe.each(PAIRS)('%s', (_title, one, other) => {
  it('runs two libraries, not one twice', () => {
    expect(one.DelayQueueService).not.toBe(other.DelayQueueService);
  });

  describe('what the first schedules', () => {
    it('the second gets, keeps, replaces, moves and cancels', async () => {
      const [first, second] = [await start(one), await start(other)];
      const { dueAt } = await first.queue.schedule(TOPIC, PAYLOAD, { id: 'a', ...LATER });
      const stored = { id: 'a', payload: PAYLOAD, dueAt, state: 'pending', attempt: 0 };
      expect(await second.queue.get(TOPIC, 'a')).toMatchObject(stored);
      expect(await second.admin.list(TOPIC, { state: 'pending' })).toMatchObject([stored]);
      expect(await second.admin.topics()).toEqual([TOPIC]);

      const again = (ifExists) => second.queue.schedule(TOPIC, 2, { id: 'a', ifExists, ...LATER });
      expect(await again('keep')).toEqual({ id: 'a', dueAt, status: 'kept' });
      expect(await again('replace')).toMatchObject({ status: 'replaced' });
      const at = new Date(Date.now() + 5 * HOUR_MS);
      expect(await second.queue.reschedule(TOPIC, 'a', { at })).toBe('rescheduled');
      expect(await first.queue.get(TOPIC, 'a')).toMatchObject({ payload: 2, dueAt: at });

      await first.queue.schedule(TOPIC, 3, { id: 'b', ...LATER });
      expect(await second.queue.cancel(TOPIC, 'b')).toBe('cancelled');
      expect(await first.queue.get(TOPIC, 'b')).toBeUndefined();
    });

    it('wakes the second, which handles it in call order', async () => {
      const [first, second] = [await start(one), await startConsumer(other)];
      const payloads = [PAYLOAD, undefined, 'x'.repeat(5000)];
      const items = payloads.map((payload, at) => ({ id: `m${9 - at}`, payload, delay: 20 }));
      for (const { id, dueAt } of await first.queue.scheduleMany(TOPIC, items)) {
        const { message, resolve } = await second.calls.next();
        expect(message).toMatchObject({ id, dueAt, attempt: 1 });
        resolve();
        await first.reaches(id, undefined);
      }
      expect(second.calls.items.map(({ payload }) => payload)).toEqual(payloads);
    });

    it('wakes the second when it is moved forward', async () => {
      const first = await start(one);
      await first.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });
      const second = await startConsumer(other);
      await first.queue.reschedule(TOPIC, 'a', NOW);
      expect((await second.calls.next()).message.id).toBe('a');
    });
  });

  describe('an attempt that the first runs', () => {
    // Shutdown would otherwise hand back the attempt that `runLast` leaves open.
    const startFirst = (options?) => startConsumer(one, options, { shutdownTimeout: '20s' });

    it("is aborted by the second's cancel, and not retried", async () => {
      // No renewal is due in time to bring the news.
      const [first, second] = [await startFirst({ lease: '1h' }), await start(other)];
      const { message, reject, drained } = await runLast(first);
      expect(await second.queue.get(TOPIC, 'a')).toMatchObject({ state: 'running', attempt: 1 });
      expect(await second.queue.cancel(TOPIC, 'a')).toBe('running');
      expect(await abortCode(message.signal)).toBe('CANCELLED');
      reject(new Error('aborted'));
      await drained;
      expect(await second.admin.counts(TOPIC)).toMatchObject(EMPTY);
    });

    it('is retried by the second', async () => {
      const { reject, drained } = await runLast(await startFirst({ retry: [10] }));
      const second = await startConsumer(other);
      reject(new Error('a|b'));
      await drained;
      expect((await second.calls.next()).message).toMatchObject({ payload: 'old', attempt: 2 });
      expect(await second.queue.get(TOPIC, 'a')).toMatchObject({ lastError: 'a|b' });
    });

    it('goes to the second after a snooze, with its attempt given back', async () => {
      const { message, resolve, drained } = await runLast(await startFirst());
      const second = await startConsumer(other);
      message.snooze(50);
      resolve();
      await drained;
      const next = (await second.calls.next()).message;
      expect(next).toMatchObject({ payload: 'old', attempt: 1 });
      expect(next.dueAt - message.dueAt).toBeGreaterThanOrEqual(50);
    });

    it('leaves a dead letter, which the second lists and replays', async () => {
      const [first, second] = [await startConsumer(one, { retry: false }), await start(other)];
      await first.queue.schedule(TOPIC, PAYLOAD, { id: 'a', ...NOW });
      (await first.calls.next()).reject(new Error('broken'));
      await second.reaches('a', 'dead');
      expect(await second.admin.list(TOPIC, { state: 'dead' })).toMatchObject([
        { id: 'a', payload: PAYLOAD, attempt: 1, lastError: 'broken' },
      ]);
      expect(await second.admin.replay(TOPIC, 'a')).toBe('replayed');
      expect((await first.calls.next()).message).toMatchObject({ payload: PAYLOAD, attempt: 1 });
    });

    it("holds back the second's successor until it ends", async () => {
      const { message, reject, drained } = await runLast(await startFirst({ retry: false }));
      const second = await startConsumer(other);
      const successor = await second.queue.schedule(TOPIC, 'new', { id: 'a', ...NOW });
      expect(successor.status).toBe('created');
      // It is due later than the successor, so it would be claimed second.
      await second.queue.schedule(TOPIC, 'marker', NOW);
      expect((await second.calls.next()).payload).toBe('marker');
      expect(message.signal.aborted).toBe(false);

      reject(new Error('superseded'));
      await drained;
      const { dueAt } = successor;
      const next = (await second.calls.next()).message;
      expect(next).toMatchObject({ id: 'a', payload: 'new', attempt: 1, dueAt });
    });

    it('is recovered by the second when its lease is lost, and then changes nothing', async () => {
      const proxy = await startProxy(redis.server.port);
      try {
        const first = await startConsumer(one, { lease: 600, retry: false }, { redis: proxy.url });
        await first.queue.schedule(TOPIC, 1, { id: 'a', ...NOW });
        const lost = await first.calls.next();
        const stall = proxy.stallRequests();
        const second = await startConsumer(other);
        const recovered = await second.calls.next();
        expect(recovered.message).toMatchObject({ id: 'a', attempt: 1 });
        expect(await abortCode(lost.message.signal)).toBe('LEASE_LOST');

        lost.reject(new Error('too late'));
        stall.release();
        await first.queue.drain();
        expect(await first.queue.get(TOPIC, 'a')).toMatchObject({ state: 'running' });
        expect(recovered.message.signal.aborted).toBe(false);
        recovered.resolve();
        await first.reaches('a', undefined);
      } finally {
        await proxy.stop();
      }
    });
  });

  describe('a topic', () => {
    it('carries a series from the first to the second, on its times', async () => {
      const first = await startConsumer(one, {}, { shutdownTimeout: '20s' });
      const rule = { id: 's', every: 100 };
      const { dueAt } = await first.queue.repeat(TOPIC, 'old', rule);
      const { resolve } = await first.calls.next();
      const drained = first.queue.drain();
      const second = await startConsumer(other, { retry: false });
      expect(await second.queue.repeat(TOPIC, 'new', rule)).toMatchObject({ status: 'kept' });
      resolve();
      await drained;

      const failing = await second.calls.next();
      failing.reject(new Error('broken'));
      for (const { message } of [failing, await second.calls.next()]) {
        expect(message.payload).toBe('new');
        expect(message.dueAt - dueAt).toBeGreaterThan(0);
        expect((message.dueAt - dueAt) % rule.every).toBe(0);
      }
      const letter = await first.queue.get(TOPIC, 's:failed');
      expect(letter).toMatchObject({ state: 'dead', lastError: 'broken' });
    });

    it("keeps the first's cron series when the second declares it again", async () => {
      const rule = { id: 's', cron: '0 3 1 1 *', timeZone: 'Asia/Shanghai' };
      const { dueAt } = await (await start(one)).queue.repeat(TOPIC, 1, rule);
      const again = await (await start(other)).queue.repeat(TOPIC, 1, rule);
      expect(again).toEqual({ id: 's', dueAt, status: 'kept' });
    });

    it("counts the first's starts against the second's rate limit", async () => {
      const options = { rateLimit: { max: 3, per: '1h' } };
      const first = await startConsumer(one, options);
      const items = (count) => range(count).map((payload) => ({ payload, ...NOW }));
      await first.queue.scheduleMany(TOPIC, items(2));
      for (const call of [await first.calls.next(), await first.calls.next()]) call.resolve();
      await first.queue.drain();

      // One claim would take all five.
      await first.queue.scheduleMany(TOPIC, items(5));
      const second = await startConsumer(other, options);
      await second.calls.next();
      expect(await first.admin.counts(TOPIC)).toMatchObject({ running: 1, pending: 4 });
    });

    it('stays paused for the second until the first resumes it', async () => {
      const [first, second] = [await start(one), await start(other)];
      await first.admin.pause(TOPIC);
      await second.queue.schedule(TOPIC, 1, { id: 'a', ...NOW });
      expect(await second.queue.take(TOPIC, { wait: 0 })).toBeUndefined();
      expect(await second.admin.counts(TOPIC)).toMatchObject({ paused: true, pending: 1 });

      const taken = second.queue.take(TOPIC);
      await first.admin.resume(TOPIC);
      expect(await (await taken).ack()).toBe(true);
    });

    it('runs each message once when both produce and consume', async () => {
      const apps = [await startConsumer(one), await startConsumer(other)];
      const ids = range(600).map(String);
      await Promise.all(ids.map((id) => apps[id % 2].queue.schedule(TOPIC, 1, { id, ...NOW })));
      // Until calls end, each has room for ten, so both must take part.
      await Promise.all(apps.map(({ calls }) => calls.next()));

      const calls = () => apps.flatMap((app) => app.calls.items);
      await until(async () => {
        for (const { resolve } of calls()) resolve();
        const { pending, running } = await apps[0].admin.counts(TOPIC);
        return pending + running === 0;
      });
      const handled = calls().map(({ message }) => message.id);
      expect(handled.sort()).toEqual(ids.sort());
      expect(await redis.client.keys(`*{${TOPIC}}*`)).toEqual([`dq:{${TOPIC}}:meta`]);
    });
  });
});
