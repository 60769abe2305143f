import { AsyncLocalStorage } from 'node:async_hooks';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { EMPTY, map, of } from 'rxjs';
import { batchHandler, handler } from '../../../support/app.js';
import { LATER, TOPIC } from '../../../support/scripted.js';
import { startWith } from '../handling/support.js';
import { dueItems, listen } from '../support.js';
import { KEEP_ALL, startKeeping, warnings } from './support.js';

const storage = new AsyncLocalStorage();
const context = {
  capture: () => ({ tenant: 'a' }),
  run: (fields, next) => storage.run(fields, next),
};
/** Its `run` resolves to something else than `next` does. */
const forgetful = {
  ...context,
  run: async (fields, next) => void (await context.run(fields, next)),
};
const wrapping = {
  provide: APP_INTERCEPTOR,
  useValue: { intercept: (_, next) => next.handle().pipe(map((data) => ({ data }))) },
};

const cycle = {};
cycle.self = cycle;

export function returnValueSuite(options) {
  /** Resolves to the app and to the entry of one message that has succeeded. */
  async function succeed(more, ...providers) {
    const app = await startWith(options, more, ...providers);
    const successes = listen(app.queue, 'completed');
    await app.queue.schedule(TOPIC, 'given', { id: 'a' });
    await successes.next();
    return { ...app, entry: await app.admin.history(TOPIC, 'a') };
  }

  describe("a handler's return value", () => {
    it.each([
      ['at once', () => 1, 1],
      ['as an Observable', () => of(1, 2, 3), 3],
      ['as a promise of an Observable', async () => of(1, 2), 2],
      ['as an empty Observable', () => EMPTY, undefined],
    ])('that comes %s is the result, whatever the call passes through', async (_, body, result) => {
      for (const [more, enhancers] of [
        [{}, false],
        [{ context }, false],
        [{ context: forgetful }, true],
      ]) {
        const { entry } = await succeed(more, handler(TOPIC, body, { ...KEEP_ALL, enhancers }));
        expect([entry.outcome, entry.result]).toEqual(['completed', result]);
      }
    });

    it('is what its interceptors make of it', async () => {
      const provider = handler(TOPIC, () => storage.getStore().tenant, {
        ...KEEP_ALL,
        enhancers: true,
      });
      const { entry } = await succeed({ context }, provider, wrapping);
      expect(entry).toMatchObject({ result: { data: 'a' }, payload: 'given' });
    });

    it('is the result of each message of a batch that succeeds', async () => {
      const body = (messages) => (messages[1].fail(new Error('boom')), messages.length);
      const provider = batchHandler(TOPIC, body, { ...KEEP_ALL, maxSize: 3, retry: false });
      const { queue } = await startWith(options, {}, provider);
      await queue.scheduleMany(TOPIC, dueItems(3));
      const entries = await Promise.all([0, 1, 2].map((id) => queue.wait(TOPIC, id)));
      expect(entries.map(({ payload, result, error }) => [payload, result, error])).toEqual([
        [0, 3, undefined],
        [1, undefined, 'boom'],
        [2, 3, undefined],
      ]);
    });

    it.each([
      ['no history', {}],
      ['no `result`', { history: { for: '1h', payload: true } }],
    ])('is never looked at with %s', async (_, settings) => {
      const looks = [];
      const value = {
        get field() {
          return looks.push('field');
        },
        toJSON: () => looks.push('toJSON'),
      };
      const app = await succeed(
        {},
        handler(TOPIC, () => value, settings),
      );
      expect([looks, warnings(app), app.entry?.result]).toEqual([[], [], undefined]);
    });

    it.each([
      ['has a cycle', cycle, 'cycle'],
      ['is too large', 'x'.repeat(2000), 'maxPayloadBytes'],
    ])('that %s is logged and left out, and the attempt succeeds', async (_, value, reason) => {
      const app = await succeed(
        { maxPayloadBytes: 1000 },
        handler(TOPIC, () => value, KEEP_ALL),
      );
      expect(app.entry).toMatchObject({ outcome: 'completed', attempt: 1, payload: 'given' });
      expect(app.entry).not.toHaveProperty('result');
      expect(warnings(app)).toEqual([expect.stringMatching(`"a".* result.*${reason}`)]);
    });

    it('goes through a custom serializer, whose failure to read spoils no other field', async () => {
      const unreadable = new Set();
      const serializer = {
        serialize: (value) => `<${value}>`,
        deserialize: (bytes) => (unreadable.has(`${bytes}`) ? JSON.parse('{') : `${bytes}`),
      };
      const { queue, admin, end } = await startKeeping({ ...(await options()), serializer });
      const { result, payload, ...rest } = await end('a', 'done');
      expect([result, payload]).toEqual(['<done>', '<given>']);

      const reason = expect.stringContaining('SyntaxError');
      unreadable.add(result);
      expect(await queue.wait(TOPIC, 'a')).toEqual({ ...rest, payload, resultError: reason });
      unreadable.add(payload);
      await queue.schedule(TOPIC, 'next', { id: 'a', ...LATER });
      expect(await admin.endings(TOPIC)).toEqual([
        { ...rest, id: 'a', resultError: reason, payloadError: reason },
      ]);
    });
  });
}
