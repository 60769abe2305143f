import { DelayQueueService, defineTopic, InvalidArgumentError } from 'nestjs-delay-queue';
import { defer, of, switchMap, throwError } from 'rxjs';
import { z } from 'zod';
import { mourner } from '../../../redis/tracked.js';
import { handler } from '../../../support/app.js';
import { rejection } from '../../../support/scripted.js';
import { inbox, sleep } from '../../../support/waiting.js';
import { startWith } from '../handling/support.js';
import { boom, listen } from '../support.js';
import { idle, startPool } from './support.js';

/** Providers that each call `use(queue)` at one point of the boot. */
export const DURING_BOOT = {
  'a factory': (use) => ({ provide: 'early', inject: [DelayQueueService], useFactory: use }),
  onModuleInit: (use) => DURING_BOOT['a factory']((queue) => ({ onModuleInit: () => use(queue) })),
  onApplicationBootstrap: (use) =>
    DURING_BOOT['a factory']((queue) => ({ onApplicationBootstrap: () => use(queue) })),
};

export function handleSuite(options) {
  const start = (more = {}, ...providers) => startWith(options, more, ...providers);

  describe('handle', () => {
    it('gets the payload and the message of what was waiting, and of what comes', async () => {
      const { queue, admin } = await start();
      const seen = inbox();
      await queue.schedule('t', 'before', { id: 'a', group: 'g' });
      await queue.handle('t', (...args) => seen.push(args));
      expect(await seen.next()).toMatchObject([
        'before',
        { topic: 't', id: 'a', group: 'g', attempt: 1, payload: 'before' },
      ]);
      await queue.schedule('t', 'after', { delay: 10 });
      expect((await seen.next())[0]).toBe('after');
      expect(await admin.describe('t')).toMatchObject({ consumers: 1 });
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
    });

    it("takes the decorator's options over the defaults, in force once it resolves", async () => {
      const handlerDefaults = { retry: false, history: { for: '1h' } };
      const { queue, admin } = await start({ handlerDefaults });
      const deaths = listen(queue, 'dead');
      await queue.handle('t', boom, { retry: [0], repeat: { every: '1h', payload: 'tick' } });
      expect(await queue.get('t', 'repeat')).toMatchObject({ payload: 'tick' });
      await queue.schedule('t', 1, { id: 'a' });
      expect(await deaths.next()).toMatchObject({ id: 'a', attempt: 2 });
      expect(await admin.history('t', 'a')).toMatchObject({ outcome: 'dead' });
    });

    it("applies a topic's schema, and awaits an Observable", async () => {
      const { queue } = await start();
      const deaths = listen(queue, 'dead');
      const topic = defineTopic('t', { schema: z.string().transform(({ length }) => length) });
      const failLater = (length) =>
        defer(() => sleep(1)).pipe(
          switchMap(() => (length === 3 ? throwError(() => new Error('three')) : of(1))),
        );
      await queue.handle(topic, failLater, { retry: false });
      await queue.schedule(topic, 'abc', { id: 'a' });
      await deaths.next();
      expect(await queue.get(topic, 'a')).toMatchObject({ lastError: 'three' });
    });

    it('shares a pool with decorated handlers, and follows setConcurrency', async () => {
      const app = await startPool(options, { concurrency: 3 }, { a: {} });
      await app.queue.handle('b', app.hold, { pool: 'p' });
      app.queue.setConcurrency('b', 1);
      await app.fill(5, ['b']);
      await app.stopsAt(1);
      await app.fill(5);
      await app.stopsAt(3);
    });

    it('refuses a second handler for a topic, and leaves the first as it was', async () => {
      const seen = inbox();
      const { queue } = await start({}, handler('decorated', seen.push));
      const first = queue.handle('t', seen.push);
      for (const topic of ['t', 'decorated']) {
        const error = await rejection(queue.handle(topic, boom, { repeat: { every: '1h' } }));
        expect(error).toBeInstanceOf(InvalidArgumentError);
        expect(error.message).toMatch(`Topic "${topic}" has a handler already`);
        expect(await queue.get(topic, 'repeat')).toBeUndefined();
        await queue.schedule(topic, topic);
        expect(await seen.next()).toBe(topic);
      }
      await first;
    });

    it.each([false, ['other']])('runs under `consume: %j`', async (consume) => {
      const { queue } = await start({ consume }, handler('t', boom), handler('other', idle));
      const seen = inbox();
      await queue.handle('t', seen.push);
      await queue.schedule('t', 'a');
      expect(await seen.next()).toBe('a');
    });

    it('tells an @OnDead of its deaths, also when handled anew', async () => {
      const { notices, provider } = mourner('t');
      const { queue } = await start({}, provider);
      for (const id of ['a', 'b']) {
        const running = await queue.handle('t', boom, { retry: false });
        await queue.schedule('t', id, { id });
        expect(await notices.next()).toMatchObject({ id, payload: id, error: 'boom' });
        await running.close();
      }
    });
  });

  describe.each(Object.keys(DURING_BOOT))('handle in %s', (point) => {
    it('starts with the other handlers', async () => {
      const seen = inbox();
      const early = async (queue) => {
        await queue.handle('t', seen.push, { repeat: { every: '1h' } });
        await queue.schedule('t', 'a');
        await sleep(20);
        if (point !== 'onApplicationBootstrap') expect(seen.items).toEqual([]);
      };
      const { queue } = await start({}, DURING_BOOT[point](early));
      expect(await seen.next()).toBe('a');
      expect(await queue.get('t', 'repeat')).toMatchObject({ state: 'pending' });
    });

    it('fails the boot if a decorator has the topic', async () => {
      const early = DURING_BOOT[point]((queue) => queue.handle('t', idle));
      await expect(start({}, handler('t', idle), early)).rejects.toThrow(/has a handler already/);
    });

    it('can be closed there', async () => {
      const early = DURING_BOOT[point](async (queue) => (await queue.handle('t', boom)).close());
      const { queue, admin } = await start({}, early);
      await queue.schedule('t', 'a');
      const taken = await queue.take('t');
      expect([taken.attempt, await taken.ack()]).toEqual([1, true]);
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
    });
  });
}
