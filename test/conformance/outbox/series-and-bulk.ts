import { handler } from '../../support/app.js';
import { abortCode, HOUR_MS, LATER, range, scripted, TOPIC } from '../../support/scripted.js';
import { inbox, sleep } from '../../support/waiting.js';

const HOURLY = { id: 's', every: '1h' };
/** More than the relay reads at once, and than one step of a bulk call on Redis. */
const MANY = 1500;

const many = (name, options) => range(MANY).map((n) => ({ id: name + n, payload: n, ...options }));

/** The outbox's `repeat` and `cancelAll`. */
export function seriesAndBulkSuite(database, options) {
  async function start(providers = [], outbox?) {
    const app = await database.startApp(options({ shutdownTimeout: 200 }), providers, { outbox });
    return {
      ...app,
      commit: (work) => database.commit(work).finally(() => app.outbox.flush()),
      pendingIds: async (topic = TOPIC) =>
        (await app.admin.list(topic, { state: 'pending' })).map(({ id }) => id).sort(),
    };
  }

  describe('repeat', () => {
    it('starts a series at the commit, which runs until it is cancelled', async () => {
      const runs = inbox();
      const { outbox, queue, commit } = await start([handler(TOPIC, runs.push)]);
      await commit(async (tx) => {
        expect(await outbox.repeat(tx, TOPIC, 'p', { id: 7, every: 20 })).toEqual({ id: '7' });
        await outbox.flush();
        expect(await queue.get(TOPIC, 7)).toBeUndefined();
      });
      expect([await runs.next(), await runs.next(), await runs.next()]).toEqual(['p', 'p', 'p']);
      await commit((tx) => outbox.cancel(tx, TOPIC, 7));
      expect((await queue.get(TOPIC, 7))?.state).not.toBe('pending');
    });

    it('keeps the time of the same rule, and replaces another', async () => {
      const { outbox, queue, commit } = await start();
      const repeat = (...args) =>
        commit((tx) => outbox.repeat(tx, TOPIC, ...args)).then(() => queue.get(TOPIC, 's'));
      const { dueAt } = await repeat(1, HOURLY);
      expect(await repeat(2, { id: 's', every: '60 minutes' })).toMatchObject({
        payload: 2,
        dueAt,
      });

      const rule = { cron: '@yearly', timeZone: 'Asia/Shanghai' };
      const yearly = await repeat(3, { id: 's', ...rule, group: 'g', priority: 1 });
      expect(yearly).toMatchObject({ payload: 3, repeat: rule, group: 'g', priority: 1 });
      expect(yearly.dueAt.toISOString()).toMatch(/-12-31T16:00:00.000Z$/);
    });

    it('counts its first interval from the call', async () => {
      const { outbox, queue, commit } = await start();
      const fromMs = Date.now();
      const toMs = await commit(async (tx) => {
        await outbox.repeat(tx, TOPIC, 1, HOURLY);
        return sleep(800, Date.now());
      });
      const calledAtMs = (await queue.get(TOPIC, 's')).dueAt - HOUR_MS;
      expect(calledAtMs).toBeGreaterThanOrEqual(fromMs - 1);
      expect(calledAtMs).toBeLessThan(toMs + 400);
    });

    it('keeps its bounds', async () => {
      const { outbox, queue, commit } = await start();
      const rule = { ...HOURLY, startAt: '2100-01-01T00:00Z', endAt: new Date('2101-01-01Z') };
      await commit((tx) => outbox.repeat(tx, TOPIC, 1, rule));
      await queue.repeat('direct', 1, rule);
      expect(await queue.get(TOPIC, 's')).toEqual({
        ...(await queue.get('direct', 's')),
        topic: TOPIC,
      });
    });

    it('holds up no later row if it has ended by the time that it is relayed', async () => {
      const { outbox, pendingIds, commit } = await start();
      await commit(async (tx) => {
        const endAt = Date.now() + 600;
        await outbox.repeat(tx, TOPIC, 1, { id: 's', every: 100, endAt });
        await outbox.schedule(tx, TOPIC, 1, { id: 'next', ...LATER });
        await sleep(endAt + 100 - Date.now());
      });
      expect(await pendingIds()).toContain('next');
    });
  });

  describe('cancelAll', () => {
    it.each([
      [{ group: 'g' }, ['a2', 'b2']],
      [{ group: null }, ['a1', 'b1', 'b2']],
      [{ idPrefix: 'a' }, ['b1', 'b2']],
      [{ group: 'g', idPrefix: 'b' }, ['a1', 'a2', 'b2']],
      [{ idPrefix: '%' }, ['a1', 'a2', 'b1', 'b2']],
      [{ group: 'G' }, ['a1', 'a2', 'b1', 'b2']],
    ])('by %j cancels what matches, in the queue and in the table', async (filter, left) => {
      const { outbox, queue, pendingIds, commit } = await start();
      const groups = { a1: 'g', a2: null, b1: 'g', b2: 'h' };
      const items = Object.entries(groups).map(([id, group]) => ({ id, group, ...LATER }));
      for (const topic of ['stored', 'other']) await queue.scheduleMany(topic, items);
      await commit(async (tx) => {
        await outbox.scheduleMany(tx, TOPIC, items);
        expect(await outbox.cancelAll(tx, TOPIC, filter)).toBeUndefined();
        await outbox.cancelAll(tx, 'stored', filter);
      });
      expect([await pendingIds(), await pendingIds('stored')]).toEqual([left, left]);
      expect(await pendingIds('other')).toHaveLength(4);
    });

    it('applies after every row that was committed before it, and spares later ones', async () => {
      const { outbox } = await start([], { relay: false });
      const runs = inbox();
      const group = { group: 'g' };
      for (const write of [
        (tx) => outbox.scheduleMany(tx, TOPIC, many('due', group)),
        (tx) => outbox.repeat(tx, TOPIC, 1, { ...HOURLY, ...group }),
        (tx) => outbox.scheduleMany(tx, TOPIC, many('early', { ...group, ...LATER })),
        (tx) => outbox.cancelAll(tx, TOPIC, group),
        (tx) => outbox.scheduleMany(tx, TOPIC, many('late', { ...group, ...LATER })),
        (tx) => outbox.schedule(tx, TOPIC, 'again', { id: 'due0', ...group }),
      ]) {
        await database.commit(write);
      }

      const { admin, queue } = await start([handler(TOPIC, runs.push)]);
      await outbox.flush();

      expect(await runs.next()).toBe('again');
      expect(await admin.counts(TOPIC)).toMatchObject({ pending: MANY });
      expect(await queue.get(TOPIC, 'late0')).toMatchObject({ state: 'pending' });
    });

    it('takes in a row that was written after its transaction began', async () => {
      const { outbox, pendingIds, commit } = await start();
      await commit(async (tx) => {
        await outbox.schedule(tx, TOPIC, 1, { id: 'kept', ...LATER });
        await commit((other) => outbox.schedule(other, TOPIC, 1, { id: 'a', ...LATER }));
        await outbox.cancelAll(tx, TOPIC, { idPrefix: 'a' });
      });
      expect(await pendingIds()).toEqual(['kept']);
    });

    it('has cancelled any number by the end of a flush, and aborts a running handler', async () => {
      const { calls, provider } = scripted();
      const { outbox, queue, admin, commit } = await start([provider]);
      await queue.scheduleMany(TOPIC, [{ id: 'a', payload: 1 }, ...many('a', LATER)]);
      const { message } = await calls.next();
      await commit((tx) => outbox.cancelAll(tx, TOPIC, { idPrefix: 'a' }));
      expect(await admin.counts(TOPIC)).toMatchObject({ pending: 0 });
      expect(await abortCode(message.signal)).toBe('CANCELLED');
    });
  });
}
