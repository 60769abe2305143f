import * as today from 'nestjs-delay-queue';
import { keyOf } from '../redis/tracked.js';
import { HOUR_MS, LATER, NOW, TOPIC } from '../support/scripted.js';
import { RELEASED, useApps } from './support.js';

const { redis, start, startConsumer } = useApps();

const FIELDS = { tenant: '店/"1' };
const context = { capture: () => FIELDS, run: (_, next) => next() };
const DEBOUNCED = { id: 'a', delay: '1h', maxWait: '1h' };

const dueMsOf = async ({ queue }, id = 's') => (await queue.get(TOPIC, id)).dueAt.getTime();

describe.each(RELEASED)('beside %s', (_name, release) => {
  it('context outlasts a retry, a death and a replay by the release', async () => {
    const { queue } = await start(today, { context });
    const old = await startConsumer(release, { retry: [0] });
    await queue.schedule(TOPIC, 'payload', { id: 'a', delay: 1, maxWait: '1h' });
    for (const attempt of [1, 2]) {
      const call = await old.calls.next();
      expect(call.message).toMatchObject({ payload: 'payload', attempt });
      call.reject(new Error('broken'));
    }
    await old.reaches('a', 'dead');
    await old.queue.drain();
    await old.admin.replay(TOPIC, 'a');
    expect(await queue.take(TOPIC)).toMatchObject({ payload: 'payload', context: FIELDS });
  });

  describe('a cap of `maxWait`', () => {
    /** Resolves to how far past the first call's cap a later call can push the message. */
    async function pushAfter(act) {
      const [app, old] = [await start(today), await start(release)];
      const { dueAt } = await app.queue.schedule(TOPIC, 1, DEBOUNCED);
      await act(old.queue, dueAt);
      const pushed = await app.queue.schedule(TOPIC, 2, { id: 'a', delay: '3h', maxWait: '3h' });
      expect(await old.queue.get(TOPIC, 'a')).toMatchObject({ payload: 2, dueAt: pushed.dueAt });
      return Math.round((pushed.dueAt - dueAt) / HOUR_MS);
    }

    it("stands through the release's `keep`", async () => {
      const keep = (queue) => queue.schedule(TOPIC, 1, { id: 'a', ifExists: 'keep', ...NOW });
      expect(await pushAfter(keep)).toBe(0);
    });

    it.each([
      ['`schedule`', (queue) => queue.schedule(TOPIC, 1, { id: 'a', ...LATER })],
      ['`reschedule`', (queue) => queue.reschedule(TOPIC, 'a', LATER)],
      ['`reschedule` to the same time', (queue, at) => queue.reschedule(TOPIC, 'a', { at })],
    ])("is cleared by the release's %s", async (_, act) => {
      expect(await pushAfter(act)).toBe(2);
    });
  });

  describe('a series with `startAt`', () => {
    it.each([
      ['every', { every: '1h' }, (ms) => ms],
      ['cron', { cron: '* * * * * *' }, (ms) => Math.ceil(ms / 1000) * 1000],
    ])('by `%s` keeps its times, rule and context under the release', async (_, rule, firstMs) => {
      const app = await start(today, { context });
      const old = await startConsumer(release);
      const startAt = new Date(Date.now() + 50);
      const { dueAt } = await app.queue.repeat(TOPIC, 1, { id: 's', ...rule, startAt });
      const call = await old.calls.next();
      void old.queue.drain();
      call.resolve();
      await old.reaches('s', 'pending');

      const stepMs = rule.every ? HOUR_MS : 1000;
      expect(call.message.dueAt).toEqual(dueAt);
      expect(dueAt.getTime()).toBeGreaterThanOrEqual(startAt.getTime());
      const sinceFirstMs = (await dueMsOf(app)) - firstMs(startAt.getTime());
      expect([sinceFirstMs > 0, sinceFirstMs % stepMs]).toEqual([true, 0]);
      expect((await app.queue.get(TOPIC, 's')).repeat).toMatchObject({ startAt });
      await app.queue.reschedule(TOPIC, 's', NOW);
      expect((await app.queue.take(TOPIC)).context).toEqual(FIELDS);
    });
  });

  describe('`occurrenceAt`', () => {
    /** A series that is hours old, with its first occurrence still waiting. Resolves to that time. */
    async function declareLongAgo(library) {
      const { queue } = await start(library);
      await queue.repeat(TOPIC, 1, { id: 's', every: '1h' });
      const dueMs = await dueMsOf({ queue });
      const record = await redis.client.hgetBuffer(keyOf('data'), 's');
      const earlier = record.toString('latin1').replace(/\d{13}/g, (ms) => ms - 3 * HOUR_MS);
      await redis.client.hset(keyOf('data'), 's', Buffer.from(earlier, 'latin1'));
      await redis.client.zadd(keyOf('due'), (dueMs - 3 * HOUR_MS) * 1000, 's');
      return dueMs - 3 * HOUR_MS;
    }

    /** The release runs one attempt, and stops. */
    async function runOnRelease(options, error?) {
      const old = await startConsumer(release, options);
      const call = await old.calls.next();
      void old.queue.drain();
      if (error) call.reject(error);
      else call.resolve();
      await old.reaches('s', 'pending');
    }

    /** The release runs the first occurrence, and a later one falls due. Resolves to its time. */
    async function moveOnByRelease() {
      const firstMs = await declareLongAgo(today);
      await runOnRelease();
      await redis.client.zadd(keyOf('due'), (firstMs + 2 * HOUR_MS) * 1000, 's');
      return firstMs + 2 * HOUR_MS;
    }

    async function expectOnEveryAttempt(occurrenceMs) {
      const { calls } = await startConsumer(today, { retry: [0, 0, 0] });
      for (let left = 2; left > 0; left--) {
        const { message, reject } = await calls.next();
        expect(message.occurrenceAt).toEqual(new Date(occurrenceMs));
        if (left > 1) reject(new Error('broken'));
      }
    }

    it('is right for a series that the release declared', async () => {
      await expectOnEveryAttempt(await declareLongAgo(release));
    });

    it('is right for a series that the release moved on', async () => {
      await expectOnEveryAttempt(await moveOnByRelease());
    });

    it("is right for the release's retry of an occurrence that today's code stored", async () => {
      const occurrenceMs = await declareLongAgo(today);
      await runOnRelease({ retry: [0] }, new Error('broken'));
      await expectOnEveryAttempt(occurrenceMs);
    });
  });
});
