import { inspect } from 'node:util';
import { InvalidArgumentError } from 'nestjs-delay-queue';
import { outboxTableSql } from 'nestjs-delay-queue/outbox';
import { usePostgres } from '../../support/use-postgres.js';
import { useRedis } from '../../support/use-redis.js';
import { DRIVERS } from './drivers.js';

const postgres = usePostgres();
const redis = useRedis();

const TOPIC = 'order.expire';
const ODD_TABLE = String.raw`My "odd" $1 ? :name 'out\box'`;
const CHECK_VIOLATION = '23514';
const UNDO = new Error('Roll back.');

const startMs = Date.now();
const at = (hours) => new Date(startMs + hours * 3_600_000);

/** Every text that can be reached from a value, by hidden properties too. */
const everythingIn = (value) =>
  inspect(value, { depth: null, showHidden: true, maxStringLength: null, maxArrayLength: null });

/** Base64 spells a text in one of three ways, by where it starts. */
const spellingsOf = (text) => [
  text,
  Buffer.from(text).toString('hex'),
  ...[0, 1, 2].map((from) => btoa(text.slice(from)).slice(0, 12)),
];

describe.each(Object.entries(DRIVERS))('through %s', (_, open) => {
  let driver, outbox, queue, admin;
  beforeAll(async () => void (driver = await open(postgres.server.url)), 120_000);
  afterAll(() => driver.close());

  async function boot(outboxOptions?, options?) {
    const more = { outbox: outboxOptions };
    ({ outbox, queue, admin } = await postgres.startApp(redis.options(options), [], more));
  }
  const commit = (work) => driver.transaction((own) => work(driver.wrap(own), own));
  const thenUndo = (work) => async (own) => {
    await work(driver.wrap(own), own);
    throw UNDO;
  };

  /** The payload and the time of each of these ids that is in the queue, which holds no others. */
  async function queued(...ids) {
    await outbox.flush();
    const found = (await Promise.all(ids.map((id) => queue.get(TOPIC, id)))).filter(Boolean);
    expect((await admin.counts(TOPIC)).pending).toBe(found.length);
    return Object.fromEntries(found.map(({ id, payload, dueAt }) => [id, [payload, dueAt]]));
  }

  describe('all four calls', () => {
    const IDS = ['paid', 'extended', 'one', 'first', 'second'];
    const BEFORE = { paid: ['paid', at(1)], extended: ['extended', at(1)] };
    const AFTER = {
      extended: ['extended', at(2)],
      one: [{ n: 1 }, at(3)],
      first: ['first', at(4)],
      second: ['second', at(4)],
    };
    const items = (ids, hours) => ids.map((id) => ({ id, payload: id, at: at(hours) }));
    const orders = () => postgres.rows('SELECT id FROM orders');

    async function prepare(outboxOptions?) {
      await boot(outboxOptions);
      await postgres.rows('CREATE TABLE orders (id text)');
      await commit((tx) => outbox.scheduleMany(tx, TOPIC, items(['paid', 'extended'], 1)));
    }
    async function writeAll(tx, own) {
      await driver.run(own, "INSERT INTO orders VALUES ('one')");
      return [
        await outbox.schedule(tx, TOPIC, { n: 1 }, { id: 'one', at: at(3) }),
        await outbox.scheduleMany(tx, TOPIC, items(['first', 'second'], 4)),
        await outbox.cancel(tx, TOPIC, 'paid'),
        await outbox.reschedule(tx, TOPIC, 'extended', { at: at(2) }),
      ];
    }

    it.each([true, false])('take effect at the commit, with notify %s', async (notify) => {
      await prepare({ notify });
      await commit(async (tx, own) => {
        const many = [{ id: 'first' }, { id: 'second' }];
        expect(await writeAll(tx, own)).toEqual([{ id: 'one' }, many, undefined, undefined]);
        expect(await queued(...IDS)).toEqual(BEFORE);
      });
      expect(await queued(...IDS)).toEqual(AFTER);
      expect(await orders()).toEqual([{ id: 'one' }]);
    });

    it('leave nothing after a rollback', async () => {
      await prepare();
      await expect(driver.transaction(thenUndo(writeAll))).rejects.toBe(UNDO);
      expect(await queued(...IDS)).toEqual(BEFORE);
      expect(await orders()).toEqual([]);
    });

    it('go with a savepoint that is rolled back, while the rest commits', async () => {
      await prepare();
      const write = (tx, id) => outbox.schedule(tx, TOPIC, 0, { id, at: at(5) });
      await commit(async (tx, own) => {
        await write(tx, 'before');
        await expect(driver.savepoint(own, thenUndo(writeAll))).rejects.toBe(UNDO);
        await driver.savepoint(own, (inner) => write(driver.wrap(inner), 'released'));
        await write(tx, 'after');
      });
      const kept = { before: [0, at(5)], released: [0, at(5)], after: [0, at(5)] };
      expect(await queued(...IDS, ...Object.keys(kept))).toEqual({ ...BEFORE, ...kept });
      expect(await orders()).toEqual([]);
    });

    it.each([
      ['the default table', undefined, 'delay_queue_outbox'],
      ['a table with an odd name', ODD_TABLE, ODD_TABLE],
    ])('work on %s, made by a migration', async (_, table, name) => {
      await driver.migrate(outboxTableSql(table));
      await prepare({ table, createTable: false });
      await commit(writeAll);
      expect(await queued(...IDS)).toEqual(AFTER);
      const tables = await postgres.rows(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
      );
      expect(new Set(tables.map(({ tablename }) => tablename))).toEqual(
        new Set([name, `${name}_relay`, 'orders']),
      );
    });
  });

  it('calls that do not await each other keep their order', async () => {
    await boot({ relay: false });
    const id = 'a';
    const list = [
      { id, payload: 'new', at: at(2) },
      { id, payload: 'ignored', at: at(2), ifExists: 'keep' },
    ];
    const round = (own) => [
      outbox.schedule(driver.wrap(own), TOPIC, 'old', { id, at: at(1) }),
      outbox.cancel(driver.wrap(own), TOPIC, id),
      outbox.scheduleMany(driver.wrap(own), TOPIC, list),
      outbox.reschedule(driver.wrap(own), TOPIC, id, { at: at(3) }),
    ];
    await driver.transaction((own) => Promise.all([own, own, own].flatMap(round)));
    const kinds = ['schedule', 'cancel', 'schedule', 'schedule', 'reschedule'];
    const rows = await postgres.rows('SELECT kind FROM delay_queue_outbox ORDER BY seq');
    expect(rows.map(({ kind }) => kind)).toEqual([...kinds, ...kinds, ...kinds]);
    await boot();
    expect(await queued('a')).toEqual({ a: ['new', at(3)] });
  });

  it.each(['schedule', 'scheduleMany'])('%s keeps odd ids and payloads intact', async (method) => {
    await boot();
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const items = [
      [`it's "$1" ? \\? :id --`, everyByte],
      ['nul\0, \\0 and \\', undefined],
      ['订单 🫖\n', null],
      ['{"a",NULL}', Buffer.alloc(0)],
      ['null', `'; $2 ? \0`],
      ['007', ''],
      ['2030-01-01T00:00:00.000Z', Buffer.alloc(200_000, everyByte)],
      [42, 42],
    ].map(([id, payload]) => ({ id, payload, at: at(1) }));
    const ids = items.map(({ id }) => id);
    await commit(async (tx) => {
      if (method === 'scheduleMany') return outbox.scheduleMany(tx, TOPIC, items);
      for (const { payload, ...rest } of items) await outbox.schedule(tx, TOPIC, payload, rest);
    });
    // As text, since comparing large buffers byte by byte is slow.
    const shown = (value) => (Buffer.isBuffer(value) ? { hex: value.toString('hex') } : value);
    const found = await queued(...ids);
    expect(ids.map((id) => shown(found[id][0]))).toEqual(items.map((one) => shown(one.payload)));

    await commit(async (tx) => {
      for (const id of ids) await outbox.cancel(tx, TOPIC, id);
    });
    expect(await queued(...ids)).toEqual({});
  });

  it('a handle that would commit by itself is refused, and writes nothing', async () => {
    await boot({ relay: false });
    const calls = [
      (tx) => outbox.schedule(tx, TOPIC, 1),
      (tx) => outbox.scheduleMany(tx, TOPIC, [{ payload: 1 }]),
      (tx) => outbox.cancel(tx, TOPIC, 'a'),
      (tx) => outbox.reschedule(tx, TOPIC, 'a', { delay: 1 }),
    ];
    for (const outsider of Object.values(driver.outsiders)) {
      for (const call of calls) {
        const wrapped = (async () => call(driver.wrap(outsider)))();
        await expect(wrapped).rejects.toThrow(InvalidArgumentError);
        await expect(wrapped).rejects.toThrow('would commit the write by itself');
        await expect(call(outsider)).rejects.toThrow(InvalidArgumentError);
      }
    }
    expect((await outbox.backlog()).rows).toBe(0);
  });

  describe.each([
    ['plain context', 'context-of-a-tenant'],
    ['context that SQL must escape', String.raw`context-of-a-tenant, O'Neil "Jr" \ ? $1`],
  ])('a write that fails, with %s,', (_, tenant) => {
    const payload = 'payload-of-a-customer';
    it.each([
      ['schedule', (tx) => outbox.schedule(tx, TOPIC, payload)],
      ['scheduleMany', (tx) => outbox.scheduleMany(tx, TOPIC, [{ payload }, { payload }])],
    ])("rejects %s with the driver's error, less payload and context", async (_, write) => {
      const context = { capture: () => ({ tenant }), run: (_, next) => next() };
      await boot({}, { context });
      await postgres.rows('ALTER TABLE delay_queue_outbox ADD CONSTRAINT closed CHECK (false)');
      const insert = `INSERT INTO delay_queue_outbox (prefix, topic, kind, id, options)
        VALUES ('', '', '', '', '')`;
      const ordinary = await commit((_, own) => driver.run(own, insert)).catch((error) => error);

      const error = await commit(write).catch((error) => error);

      expect(error.constructor).toBe(ordinary.constructor);
      expect([error.code, driver.codeOf(error)]).toEqual([ordinary.code, CHECK_VIOLATION]);
      const text = everythingIn(error) + error.stack + JSON.stringify(error);
      expect(text).toContain('violates check constraint');
      // PostgreSQL quotes only the start of each column of a row that it refuses.
      for (const secret of [...spellingsOf(payload), 'context-of', 'tenant']) {
        expect(text).not.toContain(secret);
      }
    });
  });
});
