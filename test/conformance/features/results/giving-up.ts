import { getEventListeners } from 'node:events';
import { startApp } from '../../../support/app.js';
import { LATER, rejection, TOPIC } from '../../../support/scripted.js';
import { invalid, startKeeping, startWaiting } from './support.js';

const NO_HISTORY = invalid('`history`');
const CLOSED = { name: 'QueueClosedError' };

export function givingUpSuite(options) {
  const start = async (settings?, more?) =>
    startKeeping({ ...(await options()), ...more }, settings);

  describe('`wait` gives up', () => {
    it('at its timeout, and leaves the message to a later call', async () => {
      const app = await start();
      const call = await app.begin('a');
      expect(await rejection(app.queue.wait(TOPIC, 'a', { timeout: '20ms' }))).toMatchObject({
        code: 'WAIT_TIMED_OUT',
        message: expect.stringMatching(/"a".*"orders".*20 ms/),
      });
      const { ended } = await startWaiting(app, 'a', { timeout: Infinity });
      call.resolve('done');
      expect(await ended).toMatchObject({ outcome: 'completed', result: 'done' });
    });

    it("with its signal's reason, even if that was aborted before", async () => {
      const app = await start();
      await app.begin('a');
      const [controller, reason] = [new AbortController(), new Error('gone')];
      const { signal } = controller;
      const { ended } = await startWaiting(app, 'a', { signal });
      controller.abort(reason);
      expect(await ended).toBe(reason);
      expect(await rejection(app.queue.wait(TOPIC, 'unknown', { signal }))).toBe(reason);
      expect(await app.queue.get(TOPIC, 'a')).toMatchObject({ state: 'running' });
    });

    it('its listener on the signal, however it ends', async () => {
      const app = await start();
      const { signal } = new AbortController();
      const call = await app.begin('a');
      await rejection(app.queue.wait(TOPIC, 'a', { signal, timeout: 1 }));
      const { ended } = await startWaiting(app, 'a', { signal });
      expect(getEventListeners(signal, 'abort')).toHaveLength(1);
      call.resolve();
      await ended;
      expect(getEventListeners(signal, 'abort')).toEqual([]);
    });

    it('at once on a topic that it handles with no history, or where nothing is live', async () => {
      const { queue, admin, begin } = await start({ history: false });
      await begin('a');
      for (const [topic, id] of [
        [TOPIC, 'a'],
        [TOPIC, 'unknown'],
        ['other', 'a'],
      ]) {
        expect(await rejection(queue.wait(topic, id, { timeout: '1h' }))).toMatchObject(NO_HISTORY);
      }
      expect(await admin.topics()).toEqual([TOPIC]);
    });

    it('on another topic with no history, when the message ends or the timeout passes', async () => {
      const app = await start({}, { consume: false });
      const { queue } = app;
      for (const id of ['taken', 'cancelled']) await queue.schedule(TOPIC, 1, { id });
      const waits = [await startWaiting(app, 'taken'), await startWaiting(app, 'cancelled')];
      expect(await rejection(queue.wait(TOPIC, 'taken', { timeout: 500 }))).toMatchObject(
        NO_HISTORY,
      );
      await queue.cancel(TOPIC, 'cancelled');
      await (await queue.take(TOPIC)).ack();
      for (const { ended } of waits) expect(await ended).toMatchObject(NO_HISTORY);
    });

    it('on an argument that is wrong, and names it', async () => {
      const { queue } = await start();
      for (const [args, name] of [
        [['', 'a'], 'topic'],
        [[TOPIC], 'id'],
        [[TOPIC, { id: 'a' }], 'id'],
        [[TOPIC, 'a', 5000], 'options'],
        [[TOPIC, 'a', { timeout: 'soon' }], 'timeout'],
        [[TOPIC, 'a', { timeout: -1 }], 'timeout'],
        [[TOPIC, 'a', { signal: new AbortController() }], 'signal'],
        [[TOPIC, 'a', { timeoutMs: 5 }], 'timeoutMs'],
      ]) {
        await expect(queue.wait(...args)).rejects.toMatchObject(invalid(name));
      }
    });

    it('at shutdown, and after it', async () => {
      const app = await start({}, { shutdownTimeout: '1h' });
      await app.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });
      const { ended } = await startWaiting(app, 'a');
      await app.close();
      expect(await ended).toMatchObject(CLOSED);
      await expect(app.queue.wait(TOPIC, 'a')).rejects.toMatchObject(CLOSED);
    });

    it("well before the shutdown's time is up, if a request holds the server open", async () => {
      const server = { provide: 'server', useValue: { beforeApplicationShutdown: () => ended } };
      const app = await startApp({ ...(await options()), shutdownTimeout: 1500 }, [server]);
      await app.queue.schedule(TOPIC, 1, { id: 'a', ...LATER });
      const { ended } = await startWaiting(app, 'a', { timeout: 1300 });
      await app.close();
      expect(await ended).toMatchObject(CLOSED);
    });

    it("before the shutdown's time is up, so that a handler that waits can return", async () => {
      const app = await start({}, { shutdownTimeout: 200 });
      await app.queue.schedule(TOPIC, 1, { id: 'child', ...LATER });
      const { resolve } = await app.begin('parent');
      const { ended } = await startWaiting(app, 'child');
      const closed = app.close();
      expect(await Promise.race([ended, closed])).toMatchObject(CLOSED);
      resolve();
      await closed;
    });
  });

  it('`wait` gets the ending of a message that finishes during the shutdown', async () => {
    const app = await start({}, { shutdownTimeout: '20s' });
    const [call, other] = [await app.begin('a'), await app.begin('b')];
    const waits = [await startWaiting(app, 'a'), await startWaiting(app, 'b')];
    const closed = app.close();
    call.resolve('done');
    expect(await waits[0].ended).toMatchObject({ result: 'done' });
    other.resolve('last');
    expect(await waits[1].ended).toMatchObject({ result: 'last' });
    await closed;
  });
}
