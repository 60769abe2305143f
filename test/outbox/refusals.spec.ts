import { freePort } from '../support/ports.mjs';
import { LATER, range, TOPIC } from '../support/scripted.js';
import { usePostgres } from '../support/use-postgres.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';

const redis = useRedis();
const postgres = usePostgres();
const start = (options?, outbox?) => postgres.startApp(redis.options(options), [], { outbox });
const keptIds = async () =>
  (await postgres.rows('SELECT id FROM delay_queue_outbox ORDER BY seq')).map(({ id }) => id);
const untilKept = (count) => until(async () => (await keptIds()).length === count);

/** Gives the newest row a kind that only a later version could know, and so the relay refuses. */
const spoilLastRow = (tx) =>
  tx.query(`UPDATE delay_queue_outbox SET kind = 'newer'
    WHERE seq = (SELECT max(seq) FROM delay_queue_outbox)`);

it('a refused row waits, with the later rows of its id alone', async () => {
  const first = await start();
  await postgres.commit(async (tx) => {
    await first.outbox.schedule(tx, TOPIC, 'grouped', { id: 'a', group: 'g', ...LATER });
    await spoilLastRow(tx);
    await first.outbox.reschedule(tx, TOPIC, 'a', { at: '2100-01-01T00:00Z' });
    await first.outbox.schedule(tx, TOPIC, 'plain', { id: 'b', ...LATER });
  });
  await until(() => first.queue.get(TOPIC, 'b'));
  await until(async () => (await first.admin.health()).reasons[0]?.includes('cannot read'));
  await untilKept(2);
  expect(await keptIds()).toEqual(['a', 'a']);
  await first.close();

  await postgres.rows("UPDATE delay_queue_outbox SET kind = 'schedule' WHERE kind = 'newer'");
  const { outbox, queue } = await start();
  await outbox.flush();
  const dueAt = new Date('2100-01-01T00:00Z');
  expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'grouped', group: 'g', dueAt });
});

it('a cancel discards a refused replacement, and removes the message that it would replace', async () => {
  const { outbox, queue } = await start();
  await postgres.commit(async (tx) => {
    await outbox.schedule(tx, TOPIC, 'old', { id: 'a', ...LATER });
    await outbox.schedule(tx, TOPIC, 'new', { id: 'a', ...LATER });
    await spoilLastRow(tx);
    await outbox.cancel(tx, TOPIC, 'a');
  });
  await outbox.flush();
  expect(await queue.get(TOPIC, 'a')).toBeUndefined();
  expect(await keptIds()).toEqual([]);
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
    await postgres.commit(async (tx) => {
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
      await postgres.commit((tx) => outbox.schedule(tx, 'bad', ++written, { id: 'a', ...LATER }));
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

it('a cancel stays in the table, for a flush to wait on, when a later one discards a due row', async () => {
  const { outbox, queue } = await start({}, { relay: false });
  await queue.schedule(TOPIC, 'old', { id: 'a', ...LATER });
  await postgres.commit(async (tx) => {
    await outbox.cancel(tx, TOPIC, 'a');
    await outbox.schedule(tx, TOPIC, 'due', { id: 'a' });
    await outbox.cancel(tx, TOPIC, 'a');
  });
  const away = { redis: `redis://127.0.0.1:${await freePort()}`, startWithoutRedis: true };
  await start({ ...away, shutdownTimeout: 100 });
  await until(async () => (await keptIds()).length < 3);
  const kept = await postgres.rows('SELECT seq::int FROM delay_queue_outbox ORDER BY seq');
  expect(kept).toEqual([{ seq: 1 }, { seq: 3 }]);
});

it('a relay that cannot reach Redis gives way to a process that can', async () => {
  const away = { redis: `redis://127.0.0.1:${await freePort()}`, startWithoutRedis: true };
  const cutOff = await start({ ...away, commandTimeout: 100 });
  const { queue } = await start();
  await postgres.commit((tx) => cutOff.outbox.schedule(tx, TOPIC, 'x', { id: 'a', ...LATER }));
  await cutOff.outbox.flush({ timeout: '25s' });
  expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: 'x' });
});
