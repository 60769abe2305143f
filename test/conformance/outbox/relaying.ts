import { tablesOf } from '../../outbox/support/databases.js';
import { handler } from '../../support/app.js';
import { LATER, range, rejection, TOPIC } from '../../support/scripted.js';
import { deferred, inbox, sleep, until } from '../../support/waiting.js';

/** How rows get from the table to the store. */
export function relayingSuite(database, options, store) {
  const tables = tablesOf(database);

  /** With a `recheck` that no test reaches, so that only a wake-up moves a row. */
  async function start(outbox?, more?) {
    const runs = inbox();
    const app = await database.startApp(options(more), [handler(TOPIC, runs.push)], {
      outbox: { recheck: '1h', ...outbox },
    });
    const schedule = (...args) => database.commit((tx) => app.outbox.schedule(tx, TOPIC, ...args));
    return { ...app, runs, schedule };
  }

  describe('the relay', () => {
    /** On the memory store, only PostgreSQL's NOTIFY leads from one app to another. */
    const reachesOtherApps = store !== 'memory' || database.dialect === 'postgres';
    async function startPair() {
      const worker = await start();
      return [
        worker,
        reachesOtherApps ? await start({ relay: false }, { consume: false }) : worker,
      ];
    }

    it('is woken by a commit', async () => {
      const [worker, writer] = await startPair();
      for (const payload of ['x', 'y']) {
        await writer.schedule(payload);
        expect(await worker.runs.next()).toBe(payload);
      }
    });

    it('is woken for a write in a burst, however late that commits', async () => {
      const { outbox, runs } = await start();
      await database.commit(async (tx) => {
        await database.rollBack(async (other) => {
          for (const n of range(500)) await outbox.schedule(other, TOPIC, n);
        });
        await outbox.schedule(tx, TOPIC, 'x');
        await sleep(300);
      });
      expect(await runs.next()).toBe('x');
    });

    it('is woken with `notify` off too, by writes that do not notify', async () => {
      const { outbox, runs } = await start({ notify: false });
      const values = [];
      await database.commit((client) => {
        const query = (text, given) => (values.push(...given), client.query(text, given));
        return outbox.schedule({ query }, TOPIC, 'x');
      });
      expect(await runs.next()).toBe('x');
      // A write that notifies names the channel.
      expect(values.join()).not.toMatch(/delay_queue_/);
    });

    it('finds at `recheck` a row that nothing tells it of', async () => {
      const { runs } = await start({ recheck: 100 });
      await database.rows(`INSERT INTO ${database.table} (called_at, prefix, topic, kind, id, options)
        VALUES (${database.dialect === 'mysql' ? 0 : "'epoch'"}, 'dq', '${TOPIC}', 'schedule', 'a',
          '{"due":{"kind":"delay","ms":0}}')`);
      await runs.next();
      expect(runs.items).toEqual([undefined]);
    });

    it('takes a row that commits after one with a higher number', async () => {
      const { outbox, runs, schedule } = await start();
      const [written, mayCommit] = [deferred(), deferred()];
      const slow = database.commit(async (tx) => {
        written.resolve(await outbox.schedule(tx, TOPIC, 'first'));
        await mayCommit.promise;
      });
      await written.promise;
      await schedule('second');
      expect(await runs.next()).toBe('second');
      mayCommit.resolve();
      await slow;
      expect(await runs.next()).toBe('first');
    });

    it('takes only the rows of its prefix', async () => {
      const other = await start({ relay: false }, { prefix: 'other' });
      const ours = await start();
      await other.schedule('theirs');
      await ours.schedule('ours');
      await ours.outbox.flush();
      expect(await ours.outbox.backlog()).toEqual({ rows: 0, oldestAgeMs: 0 });
      expect(await other.outbox.backlog()).toEqual({ rows: 1, oldestAgeMs: expect.any(Number) });
      expect(await ours.runs.next()).toBe('ours');
    });

    it('takes a backlog of large payloads and many topics', async () => {
      const writer = await start({ relay: false });
      await database.commit(async (tx) => {
        const large = range(10).map(() => ({ payload: 'x'.repeat(700_000), ...LATER }));
        for (const items of [large, large, large])
          await writer.outbox.scheduleMany(tx, 'large', items);
        for (const n of range(60)) await writer.outbox.schedule(tx, `topic${n}`, n, LATER);
      });
      const { outbox, admin } = await start();
      await outbox.flush();
      expect(await admin.counts('large')).toMatchObject({ pending: 30 });
      expect(await admin.topics()).toEqual(
        expect.arrayContaining(range(60).map((n) => `topic${n}`)),
      );
    });

    it('applies a row once while it cannot be deleted, in its term and the next', async () => {
      const { outbox, admin, runs, schedule } = await start();
      const mend = await tables.fail('DELETE', 'no deletes');
      await schedule('once');
      await runs.next();
      await until(async () => (await admin.health()).reasons[0]?.includes('no deletes'));

      await tables.endTerm('dq', { set: 'epoch = epoch + 1' });
      await mend();
      await schedule('next');
      await outbox.flush();
      await until(() => runs.items.includes('next'));
      expect(runs.items).toEqual(['once', 'next']);
    });

    it.each([
      ['its rows', () => tables.truncate()],
      ['both tables', () => tables.truncate().then(() => tables.truncate('_relay'))],
      ['the epoch', () => tables.endTerm('dq', { set: 'epoch = 1' })],
    ])('goes on after a reset of %s, as by a restore', async (_, reset) => {
      const { outbox, runs, schedule } = await start();
      await schedule('before');
      await outbox.flush();
      await reset();
      await schedule('after');
      await outbox.flush();
      await until(() => runs.items.includes('after'));
      expect(runs.items).toEqual(['before', 'after']);
    });

    it('hands its place on when its app closes', async () => {
      const first = await start({ notify: false });
      const second = await start({ notify: false });
      await first.close();
      await second.schedule('x');
      // Sooner than a term runs out.
      await second.outbox.flush({ timeout: '8s' });
      expect(await second.runs.next()).toBe('x');
    });
  });

  describe('a row that cannot be applied', () => {
    async function startWithUnreadable(damage = "kind = 'newer'") {
      const app = await start();
      await database.commit(async (tx) => {
        await app.outbox.schedule(tx, TOPIC, 'secret', { id: 'a' });
        await tx.query(`UPDATE ${database.table} SET ${damage}`);
      });
      await app.schedule('held', { id: 'a' });
      await app.schedule('other', { id: 'b' });
      await database.commit((tx) => app.outbox.schedule(tx, 'free', 1, { id: 'c', ...LATER }));
      await until(() => app.queue.get('free', 'c'));
      await until(async () => (await tables.keptIds()).length === 3);
      await until(async () => (await tables.refusedIds()).length > 0);
      return app;
    }

    it.each(["kind = 'newer'", "options = '{'", "options = 'null'"])(
      'is kept and reported, and holds up only its topic (%s)',
      async (damage) => {
        const { outbox, admin, logs, runs } = await startWithUnreadable(damage);
        const why = expect.stringMatching(/"a" of topic "orders".*cannot read/);
        expect(await admin.health()).toEqual({ status: 'down', reasons: [why] });
        expect(logs.filter(({ level }) => level === 'warn')).toEqual([
          { level: 'warn', text: why },
        ]);
        const error = await rejection(outbox.flush({ timeout: 500 }));
        expect(error).toMatchObject({ code: 'NOT_FLUSHED', message: why });
        expect(await outbox.backlog()).toMatchObject({ rows: 3 });
        expect([await tables.refusedIds(), runs.items]).toEqual([['a'], []]);
      },
    );

    it('goes through, with those behind it, once it can', async () => {
      const { outbox, admin, queue } = await startWithUnreadable();
      await admin.pause(TOPIC);
      await database.rows(`UPDATE ${database.table} SET kind = 'schedule'`);
      await outbox.flush();
      expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'held' });
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });
    });

    it('is overruled by a later cancel, after which its topic goes on', async () => {
      const { outbox, runs } = await startWithUnreadable();
      await database.commit(async (tx) => {
        await outbox.cancel(tx, TOPIC, 'a');
        await outbox.schedule(tx, TOPIC, 'anew', { id: 'a' });
      });
      await until(() => runs.items.includes('anew'));
      await outbox.flush();
      expect(runs.items).toEqual(['other', 'anew']);
    });
  });

  describe('flush', () => {
    it('waits for a relay in another process', async () => {
      const worker = await start();
      const writer = await start({ relay: false }, { consume: false });
      const items = range(3000).map(() => LATER);
      await database.commit((tx) => writer.outbox.scheduleMany(tx, TOPIC, items));
      await writer.outbox.flush();
      expect(await worker.admin.counts(TOPIC)).toMatchObject({ pending: 3000 });
    });

    it('does not wait for rows that keep coming', async () => {
      const { outbox, queue, schedule } = await start();
      let isWriting = true;
      const writers = range(4).map(async () => {
        while (isWriting) await schedule(1, LATER);
      });
      await schedule(1, { id: 'a', ...LATER });
      await outbox.flush().finally(() => (isWriting = false));
      await Promise.all(writers);
      expect(await queue.get(TOPIC, 'a')).toBeDefined();
    });

    it('rejects when nothing relays, and the row stays and ages', async () => {
      const { outbox, admin, schedule } = await start({ relay: false });
      await schedule('x', { id: 'a' });
      const why = expect.stringContaining('no process has `relay` on');
      const error = await rejection(outbox.flush({ timeout: 1000 }));
      expect(error).toMatchObject({ code: 'NOT_FLUSHED', message: why });
      expect(await admin.health()).toEqual({ status: 'up', reasons: [] });

      await tables.backdate('a');
      const { rows, oldestAgeMs } = await outbox.backlog();
      expect([rows, Math.floor(oldestAgeMs / 60_000)]).toEqual([1, 1]);
      expect(await admin.health()).toEqual({ status: 'down', reasons: [why] });
    });
  });
}
