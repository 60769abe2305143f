import { afterTest, cleanUpAfterEach } from '../faults/support/rig.js';
import { handler } from '../support/app.js';
import { startProxy } from '../support/proxy.mjs';
import { LATER, range, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { inbox, until } from '../support/waiting.js';
import { onEachDatabase, tablesOf } from './support/databases.js';

cleanUpAfterEach();
const redis = useRedis();

/** A full Redis refuses a `schedule`, and takes the other writes. */
const setFull = (isFull) => redis.client.config('SET', 'maxmemory', isFull ? 1 : 0);
afterEach(() => setFull(false));

/** How many rows the server has read and changed so far. */
const WORK = {
  async postgres({ rows }) {
    // A session reports its counts as it ends.
    const ours = "SELECT FROM pg_stat_activity WHERE application_name = 'nestjs-delay-queue'";
    await until(async () => (await rows(ours)).length === 0);
    const [{ work }] =
      await rows(`SELECT seq_tup_read + idx_tup_fetch + n_tup_upd + n_tup_del AS work
      FROM pg_stat_user_tables WHERE relname = 'delay_queue_outbox'`);
    return Number(work);
  },
  async mysql({ rows }) {
    const counts = await rows(
      "SHOW GLOBAL STATUS WHERE variable_name RLIKE '^Handler_(read|update|delete)'",
    );
    return counts.reduce((sum, { Value }) => sum + Number(Value), 0);
  },
};

onEachDatabase((database) => {
  const start = (options?, outbox?) => database.startApp(redis.options(options), [], { outbox });
  const { keptIds, refusedIds } = tablesOf(database);
  const untilKept = (count) => until(async () => (await keptIds()).length === count);

  /** It has the term, and has lost Redis until its `proxy` heals. */
  async function startCutOffRelay() {
    const proxy = await startProxy(redis.server.port);
    afterTest(proxy.stop);
    const app = await start({ redis: proxy.url, commandTimeout: 1000, shutdownTimeout: 100 });
    proxy.refuse();
    proxy.cut();
    return { ...app, proxy };
  }

  it('a refused row waits, with the later rows of its topic, and a cancel takes effect', async () => {
    const first = await start();
    await first.queue.schedule(TOPIC, 'other', { id: 'b', ...LATER });
    await setFull(true);
    await database.commit(async (tx) => {
      await first.outbox.schedule(tx, TOPIC, 'grouped', { id: 'a', group: 'g', ...LATER });
      await first.outbox.reschedule(tx, TOPIC, 'a', { at: '2100-01-01T00:00Z' });
      await first.outbox.cancel(tx, TOPIC, 'b');
    });
    await until(async () => !(await first.queue.get(TOPIC, 'b')));
    await until(async () => (await first.admin.health()).reasons[0]?.includes('OOM'));
    expect([await keptIds(), await refusedIds()]).toEqual([['a', 'a', 'b'], ['a']]);
    await first.close();

    await setFull(false);
    const { outbox, queue } = await start();
    await outbox.flush();
    const dueAt = new Date('2100-01-01T00:00Z');
    expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'grouped', group: 'g', dueAt });
  });

  it('a cancel overrules a refused replacement, and removes the message that it would replace', async () => {
    const { outbox, queue } = await start();
    await queue.schedule(TOPIC, 'old', { id: 'a', ...LATER });
    await setFull(true);
    await database.commit(async (tx) => {
      await outbox.schedule(tx, TOPIC, 'new', { id: 'a', group: 'g', ...LATER });
      await outbox.cancel(tx, TOPIC, 'a');
    });
    await outbox.flush();
    expect(await queue.get(TOPIC, 'a')).toBeUndefined();
    expect(await redis.client.hget(`dq:{${TOPIC}}:meta`, 'format')).toBe('1');
  });

  it('a move that waits behind a refused replacement does not bring the replaced message forward', async () => {
    const { outbox, queue } = await start();
    const { dueAt } = await queue.schedule(TOPIC, 'old', { id: 'a', delay: '1d' });
    await queue.schedule(TOPIC, 'other', { id: 'b', delay: '1h' });
    await setFull(true);
    const at = new Date(Date.now() + 2 * 3_600_000);
    await database.commit(async (tx) => {
      await outbox.schedule(tx, TOPIC, 'new', { id: 'a', delay: '1d' });
      await outbox.reschedule(tx, TOPIC, 'a', { at });
      await outbox.reschedule(tx, TOPIC, 'b', { at });
    });
    await until(async () => +(await queue.get(TOPIC, 'b')).dueAt === +at);
    expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'old', dueAt });

    await setFull(false);
    await outbox.flush();
    expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'new', dueAt: at });
  });

  it.each([
    ['is in a newer format', () => redis.client.hset('dq:{bad}:meta', 'format', '99'), 'format 99'],
    ['has a key of the wrong type', () => redis.client.set('dq:{bad}:meta', 'x'), 'WRONGTYPE'],
  ])(
    'batches of rows for a topic that %s hold no other up, and keep their order',
    async (_, spoil, why) => {
      await spoil();
      const { outbox, queue, admin, logs } = await start({}, { recheck: 100 });
      const items = range(2500).map((n) => ({ id: n % 7, payload: n, ...LATER }));
      await database.commit(async (tx) => {
        await outbox.scheduleMany(tx, 'bad', items);
        await outbox.schedule(tx, TOPIC, 'fine', { id: 'a', ...LATER });
      });
      await until(() => queue.get(TOPIC, 'a'));
      await untilKept(2500);
      expect((await admin.health()).reasons).toEqual([expect.stringContaining(why)]);
      expect(logs.filter(({ level }) => level === 'warn')).toHaveLength(1);

      // With no flush: the relay tries again by itself.
      await redis.client.del('dq:{bad}:meta');
      await untilKept(0);
      for (const { id, payload } of items.slice(-7)) {
        expect(await queue.get('bad', id)).toMatchObject({ payload });
      }
    },
  );

  it('an id that keeps being written catches up once its refusal is lifted', async () => {
    await redis.client.hset('dq:{bad}:meta', 'format', '99');
    const { outbox, queue, admin } = await start({}, { recheck: 100 });
    let [written, isWriting] = [0, true];
    const writing = (async () => {
      while (isWriting) {
        await database.commit((tx) => outbox.schedule(tx, 'bad', ++written, { id: 'a', ...LATER }));
      }
    })();
    await until(async () => written > 50 && (await admin.health()).status === 'down');
    await redis.client.del('dq:{bad}:meta');
    await until(async () => (await admin.health()).status === 'up').finally(
      () => (isWriting = false),
    );
    await writing;
    await outbox.flush();
    expect(await queue.get('bad', 'a')).toMatchObject({ payload: written });
  });

  it('an ordered group keeps its order when Redis is full for a moment', async () => {
    const runs = inbox();
    const ordered = handler(TOPIC, runs.push, { perGroup: { ordered: true } });
    const { outbox } = await database.startApp(redis.options(), [ordered]);
    const write = (n) => database.commit((tx) => outbox.schedule(tx, TOPIC, n, { group: 'g' }));
    await setFull(true);
    await write(1);
    await until(async () => (await refusedIds()).length === 1);

    await setFull(false);
    await write(2);

    expect([await runs.next(), await runs.next()]).toEqual([1, 2]);
  });

  it('a flush waits for a cancel that has gone ahead of a refused row, until its turn', async () => {
    const { outbox, queue } = await start();
    await queue.schedule(TOPIC, 'old', { id: 'a', ...LATER });
    await setFull(true);
    await database.commit(async (tx) => {
      await outbox.schedule(tx, TOPIC, 'refused', { id: 'b', ...LATER });
      await outbox.cancel(tx, TOPIC, 'a');
      await outbox.schedule(tx, TOPIC, 'new', { id: 'a', ...LATER });
    });
    await until(async () => !(await queue.get(TOPIC, 'a')));
    await expect(outbox.flush({ timeout: 200 })).rejects.toMatchObject({ code: 'NOT_FLUSHED' });

    await setFull(false);
    await outbox.flush();
    expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'new' });
  });

  it('a cancel stays in the table, for a flush to wait on, when a later one overrules a due row', async () => {
    const { outbox, queue } = await start({}, { relay: false });
    await queue.schedule(TOPIC, 'old', { id: 'a', ...LATER });
    const { proxy } = await startCutOffRelay();
    await database.commit(async (tx) => {
      await outbox.cancel(tx, TOPIC, 'a');
      await outbox.schedule(tx, TOPIC, 'due', { id: 'a' });
      await outbox.cancel(tx, TOPIC, 'a');
    });
    await expect(outbox.flush({ timeout: 500 })).rejects.toMatchObject({ code: 'NOT_FLUSHED' });
    expect(await keptIds()).toEqual(['a', 'a', 'a']);

    proxy.heal();
    await outbox.flush();
    expect(await queue.get(TOPIC, 'a')).toBeUndefined();
  });

  it('a relay that cannot reach Redis gives way to a process that can', async () => {
    const cutOff = await startCutOffRelay();
    const { queue } = await start();
    await database.commit((tx) => cutOff.outbox.schedule(tx, TOPIC, 'x', { id: 'a', ...LATER }));
    await cutOff.outbox.flush({ timeout: '25s' });
    expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'x' });
  });

  it('passes 60,000 refused rows with a few looks at each, and marks only the first', async () => {
    const count = 60_000;
    const writer = await start({}, { relay: false });
    await database.commit(async (tx) => {
      await writer.outbox.scheduleMany(tx, 'bad', Array(count).fill(LATER));
      await writer.outbox.schedule(tx, TOPIC, 1, { id: 'a', ...LATER });
    });
    await writer.close();
    await redis.client.hset('dq:{bad}:meta', 'format', '99');
    const before = await WORK[database.dialect](database);

    const { queue, close } = await start({}, { recheck: '1h' });
    await until(() => queue.get(TOPIC, 'a'));
    await close();

    // To pass the refused rows again for each batch would take 30 looks at each.
    const looks = async () => ((await WORK[database.dialect](database)) - before) / count;
    // Before version 15, PostgreSQL publishes its counts late.
    await until(async () => (await looks()) > 0.9);
    expect(await looks()).toBeLessThan(15);
    expect(await refusedIds()).toHaveLength(1);
  });
});
