import { AsyncLocalStorage } from 'node:async_hooks';
import { defineTopic } from 'nestjs-delay-queue';
import { z } from 'zod';
import { handler } from '../../support/app.js';
import { abortCode, HOUR_MS, LATER, range, scripted, TOPIC } from '../../support/scripted.js';
import { inbox, sleep, until } from '../../support/waiting.js';

const FAR_MS = Date.UTC(2100, 0, 1);

/** What each call of the outbox does to the queue. */
export function writingSuite(database, options) {
  async function start(providers = [], more?) {
    const app = await database.startApp(options({ shutdownTimeout: 200, ...more }), providers);
    const commit = (work) => database.commit(work).finally(() => app.outbox.flush());
    return { ...app, commit };
  }

  describe('a write', () => {
    it('takes effect at the commit, and not before', async () => {
      const { outbox, queue, commit } = await start();
      await commit(async (tx) => {
        expect(await outbox.schedule(tx, TOPIC, 'x', { id: 7, ...LATER })).toEqual({ id: '7' });
        await outbox.flush();
        expect(await queue.get(TOPIC, 7)).toBeUndefined();
        expect(await outbox.backlog()).toEqual({ rows: 0, oldestAgeMs: 0 });
      });
      expect(await queue.get(TOPIC, 7)).toMatchObject({ payload: 'x', state: 'pending' });
    });

    it('of any kind has no effect after a rollback', async () => {
      const { outbox, admin, commit } = await start();
      const items = ['a', 'b'].map((id) => ({ id, payload: id, at: FAR_MS }));
      await commit((tx) => outbox.scheduleMany(tx, TOPIC, items));
      const before = await admin.list(TOPIC, { state: 'pending' });
      await database.rollBack(async (tx) => {
        await outbox.schedule(tx, TOPIC, 'c', LATER);
        await outbox.scheduleMany(tx, TOPIC, [{ payload: 'd' }, { payload: 'e' }]);
        expect(await outbox.cancel(tx, TOPIC, 'a')).toBeUndefined();
        expect(await outbox.reschedule(tx, TOPIC, 'b', LATER)).toBeUndefined();
        await outbox.repeat(tx, TOPIC, 'f', { id: 'f', every: '1h' });
        await outbox.cancelAll(tx, TOPIC, { group: null });
      });
      await outbox.flush();
      expect(before).toHaveLength(2);
      expect(await admin.list(TOPIC, { state: 'pending' })).toEqual(before);
    });

    it('gives the ids that it has made up', async () => {
      const { outbox, queue, commit } = await start();
      const ids = await commit(async (tx) => [
        await outbox.schedule(tx, TOPIC, 0, LATER),
        ...(await outbox.scheduleMany(
          tx,
          TOPIC,
          [1, 2].map((payload) => ({ payload, ...LATER })),
        )),
        ...(await outbox.scheduleMany(tx, TOPIC, [])),
      ]);
      const found = await Promise.all(ids.map(({ id }) => queue.get(TOPIC, id)));
      expect(found.map(({ payload }) => payload)).toEqual([0, 1, 2]);
    });

    it.each(['schedule', 'scheduleMany'])('by %s keeps any id and payload', async (call) => {
      const ids = [
        'a\0b',
        'a\\0b',
        '\\',
        'A\0b ',
        "'); DROP TABLE x; --",
        '$1 ?',
        '\ufeff订单😀',
        '\0'.repeat(512),
      ];
      const payloads = [
        undefined,
        null,
        '',
        '?',
        Buffer.of(0, 255),
        new Date(5),
        new Map([[1n, '\0']]),
        'x'.repeat(900_000),
      ];
      const items = ids.map((id, at) => ({ id, payload: payloads[at], ...LATER }));
      const { outbox, queue, commit } = await start();
      await commit(async (tx) => {
        if (call === 'scheduleMany') return outbox.scheduleMany(tx, "it's", items);
        for (const { payload, ...rest } of items) await outbox.schedule(tx, "it's", payload, rest);
      });
      await queue.scheduleMany('direct', items);
      for (const id of ids) {
        expect((await queue.get("it's", id)).payload).toEqual(
          (await queue.get('direct', id)).payload,
        );
      }
    });

    it('tells apart ids and topics that differ only in case, accents or spaces', async () => {
      const { outbox, admin, commit } = await start();
      const items = ['a', 'A', 'á', 'a '].map((id) => ({ id, ...LATER }));
      await commit(async (tx) => {
        for (const topic of ['t', 'T']) await outbox.scheduleMany(tx, topic, items);
        await outbox.cancel(tx, 't', 'a');
      });
      const idsOf = async (topic) =>
        (await admin.list(topic, { state: 'pending' })).map(({ id }) => id);
      expect(await idsOf('t')).toEqual(['A', 'á', 'a ']);
      expect(await idsOf('T')).toEqual(['a', 'A', 'á', 'a ']);
    });

    it('keeps the order of a long list that commits after a later call', async () => {
      const { outbox, admin, commit } = await start();
      const ids = range(2500).map((n) => String(9999 - n));
      await commit(async (tx) => {
        await outbox.scheduleMany(
          tx,
          TOPIC,
          ids.map((id) => ({ id, ...LATER })),
        );
        await commit((other) => outbox.schedule(other, TOPIC, 1, { id: 'later', delay: '9d' }));
      });
      const found = [];
      for (const offset of [0, 1000, 2000])
        found.push(...(await admin.list(TOPIC, { state: 'pending', offset, limit: 1000 })));
      expect(found.map(({ id }) => id)).toEqual([...ids, 'later']);
    });

    it('copies its payload at the call, through the serializer', async () => {
      const serializer = { serialize: JSON.stringify, deserialize: (bytes) => `read ${bytes}` };
      const { outbox, queue, commit } = await start([], { serializer });
      await commit((tx) => {
        const payload = { n: 1 };
        const written = outbox.schedule(tx, TOPIC, payload, { id: 'a', ...LATER });
        payload.n = 2;
        return written;
      });
      expect((await queue.get(TOPIC, 'a')).payload).toBe('read {"n":1}');
    });

    it('is checked at the call, and leaves the transaction fit for use', async () => {
      const typed = defineTopic('typed', { schema: z.number() });
      const { outbox, admin, commit } = await start([], { maxPayloadBytes: 100 });
      await commit(async (tx) => {
        const outside = 'would commit the write by itself';
        for (const [call, cause] of [
          [() => outbox.schedule(tx, typed, 'one'), 'schema'],
          [() => outbox.schedule(tx, TOPIC, 'x'.repeat(200)), 'maxPayloadBytes'],
          [() => outbox.schedule(tx, TOPIC, 1, { dealy: 1 }), 'dealy'],
          [() => outbox.schedule(tx, 'a b', 1), 'topic'],
          [() => outbox.scheduleMany(tx, TOPIC, [{ payload: 1 }, { delay: 'soon' }]), 'items[1]'],
          [() => outbox.cancel(tx, TOPIC, ''), 'id'],
          [() => outbox.reschedule(tx, TOPIC, 'a', {}), 'exactly one'],
          [() => outbox.schedule(TOPIC, 1, LATER), 'first argument'],
          [() => outbox.repeat(tx, TOPIC, 1, { every: '1h' }), 'id'],
          [() => outbox.repeat(tx, TOPIC, 1, { id: 's', cron: 'often' }), 'cron'],
          [() => outbox.repeat(tx, typed, 'one', { id: 's', every: '1h' }), 'schema'],
          [
            () => outbox.repeat(tx, TOPIC, 1, { id: 's', every: '1h', endAt: '2020-01-01T00:00Z' }),
            'endAt',
          ],
          [() => outbox.cancelAll(tx, TOPIC, {}), 'idPrefix'],
          [() => outbox.cancelAll(tx, TOPIC, { grop: 'g' }), 'grop'],
          [() => outbox.schedule(database.pool, TOPIC, 1), outside],
          [() => outbox.scheduleMany(database.pool, TOPIC, [{}, {}]), outside],
          [() => outbox.repeat(database.pool, TOPIC, 1, { id: 's', every: '1h' }), outside],
          [() => outbox.reschedule(database.pool, TOPIC, 'a', LATER), outside],
          [() => outbox.cancel(database.pool, TOPIC, 'a'), outside],
          [() => outbox.cancelAll(database.pool, TOPIC, { group: null }), outside],
        ]) {
          const message = expect.stringContaining(cause);
          await expect(call()).rejects.toMatchObject({ code: 'INVALID_ARGUMENT', message });
        }
        await outbox.schedule(tx, TOPIC, 1, LATER);
      });
      expect(await admin.counts(TOPIC)).toMatchObject({ pending: 1 });
    });

    it("carries its caller's context to the handler", async () => {
      const storage = new AsyncLocalStorage();
      const context = {
        capture: () => storage.getStore(),
        run: (all, next) => storage.run(all, next),
      };
      const seen = inbox();
      const app = await start([handler(TOPIC, () => seen.push(storage.getStore()))], { context });
      await app.commit(async (tx) => {
        await storage.run({ tenant: 'a\0"' }, () => app.outbox.schedule(tx, TOPIC));
        await storage.run({ tenant: 'b' }, () => app.outbox.scheduleMany(tx, TOPIC, [{}, {}]));
        const series = { id: 's', every: '1h' };
        await storage.run({ tenant: '店😀' }, () => app.outbox.repeat(tx, TOPIC, 1, series));
        await app.outbox.reschedule(tx, TOPIC, 's', { delay: 0 });
      });
      await until(() => seen.items.length === 4);
      expect(seen.items.map(({ tenant }) => tenant)).toEqual(['a\0"', 'b', 'b', '店😀']);
    });

    it('counts a delay, and a longest wait, from the call', async () => {
      const { outbox, queue, commit } = await start();
      const spans = {};
      const timed = async (id, call) => {
        const fromMs = Date.now();
        await call();
        spans[id] = [fromMs, Date.now()];
      };
      await commit(async (tx) => {
        await sleep(300);
        await outbox.schedule(tx, TOPIC, 1, { id: 'moved', at: FAR_MS });
        await timed('new', () => outbox.schedule(tx, TOPIC, 1, { id: 'new', ...LATER }));
        await timed('moved', () => outbox.reschedule(tx, TOPIC, 'moved', LATER));
        const debounced = { id: 'capped', ...LATER, maxWait: '1h' };
        await timed('capped', () => outbox.schedule(tx, TOPIC, 1, debounced));
        await sleep(800);
        await outbox.schedule(tx, TOPIC, 2, debounced);
      });
      for (const [id, [fromMs, toMs]] of Object.entries(spans)) {
        const calledAtMs = (await queue.get(TOPIC, id)).dueAt - HOUR_MS;
        expect(calledAtMs).toBeGreaterThanOrEqual(fromMs - 1);
        // Halfway to the commit, which leaves room for a busy machine's view of the clocks.
        expect(calledAtMs).toBeLessThan(toMs + 400);
      }
    });

    it.each([{}, { group: 'g' }])(
      'keeps equal delays in call order, with %j',
      async (placement) => {
        const runs = [];
        const { outbox, commit } = await start([handler(TOPIC, (n) => runs.push(n))]);
        const items = range(2500).map((n) => ({ payload: n, id: 9999 - n, ...placement }));
        await commit((tx) => outbox.scheduleMany(tx, TOPIC, items));
        await until(() => runs.length === items.length);
        expect(runs).toEqual(range(items.length));
      },
    );

    it('that is due and cancelled in one transaction never starts', async () => {
      const { calls, provider } = scripted();
      const { outbox, commit } = await start([provider]);
      await commit(async (tx) => {
        await outbox.schedule(tx, TOPIC, 'cancelled', { id: 'a' });
        await outbox.scheduleMany(
          tx,
          TOPIC,
          range(300).map(() => LATER),
        );
        await outbox.cancel(tx, TOPIC, 'a');
      });
      await commit((tx) => outbox.schedule(tx, TOPIC, 'later'));
      expect((await calls.next()).payload).toBe('later');
    });

    it.each([
      ['reschedule', (outbox, tx, id) => outbox.reschedule(tx, TOPIC, id, LATER)],
      [
        'reschedule to a time',
        (outbox, tx, id) => outbox.reschedule(tx, TOPIC, id, { at: FAR_MS }),
      ],
      ['schedule', (outbox, tx, id) => outbox.schedule(tx, TOPIC, 'new', { id, ...LATER })],
    ])('that is due never starts if a %s behind it moves it', async (_, move) => {
      const { calls, provider } = scripted();
      const { outbox, admin, commit } = await start([provider]);
      await commit(async (tx) => {
        await outbox.scheduleMany(
          tx,
          TOPIC,
          range(300).map((id) => ({ id, maxWait: id % 2 ? 5 : undefined })),
        );
        for (const id of range(300)) await move(outbox, tx, id);
      });
      await commit((tx) => outbox.schedule(tx, TOPIC, 'later'));
      expect((await calls.next()).payload).toBe('later');
      expect(await admin.counts(TOPIC)).toMatchObject({ pending: 300, due: 0 });
    });

    it('that cancels aborts a running handler, and shows in the history', async () => {
      const { calls, provider } = scripted({ history: { for: '1h' } });
      const { outbox, admin, commit } = await start([provider]);
      await commit((tx) => outbox.schedule(tx, TOPIC, 1, { id: 'a' }));
      const { message } = await calls.next();
      await commit((tx) => outbox.cancel(tx, TOPIC, 'a'));
      expect(await abortCode(message.signal)).toBe('CANCELLED');
      expect(await admin.history(TOPIC, 'a')).toMatchObject({ outcome: 'cancelled', attempt: 1 });
    });
  });
}
