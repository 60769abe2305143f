import { AFTER, at, BEFORE, CALLS, UNDO } from './scene.js';

const ODD = String.raw`My "odd" :name 'out\box' ` + '`s`';
const ODD_TABLES = { postgres: `${ODD} $1 ?`, mysql: ODD };

/** What commits with a library's transaction, and what does not. */
export function writesSuite(scene) {
  const transaction = (work) => scene.library.transaction(work);
  const commit = (work) => transaction((own) => work(scene.library.wrap(own)));
  async function makeAll(own, app?) {
    await scene.order(own);
    for (const call of CALLS) expect(await scene.make(call, own, app)).toEqual(call.result);
  }

  describe.each([
    ['as the first statement', () => {}],
    ['after another write', (own) => scene.order(own)],
  ])('each call, %s of its transaction,', (_, begin) => {
    const workOf = (call) => async (own) => {
      await begin(own);
      expect([call.name, await scene.make(call, own)]).toEqual([call.name, call.result]);
    };

    it('takes effect with a commit', async () => {
      for (const call of CALLS) await transaction(workOf(call));
      expect(await scene.state()).toEqual(AFTER);
    });

    it('leaves nothing after a rollback', async () => {
      for (const call of CALLS) {
        await expect(transaction(scene.thenUndo(workOf(call)))).rejects.toBe(UNDO);
      }
      expect(await scene.state()).toEqual(BEFORE);
      expect(await scene.orders()).toEqual([]);
    });
  });

  it('the calls of one transaction take effect at its commit, and not before', async () => {
    await transaction(async (own) => {
      await makeAll(own);
      await scene.app.outbox.flush();
      const pending = await scene.app.admin.list(scene.topic, { state: 'pending' });
      expect(Object.fromEntries(pending.map(({ id, dueAt }) => [id, dueAt]))).toEqual(
        BEFORE.queued,
      );
    });
    expect(await scene.state()).toEqual(AFTER);
    expect(await scene.orders()).toEqual(['one']);
  });

  it('calls go with a savepoint that is rolled back, while the rest commits', async () => {
    const { library, app, topic } = scene;
    const write = (own, id) => app.outbox.schedule(library.wrap(own), topic, 0, { id, at: at(6) });
    await transaction(async (own) => {
      await write(own, 'before');
      await expect(library.savepoint(own, scene.thenUndo(makeAll))).rejects.toBe(UNDO);
      await library.savepoint(own, (inner) => write(inner, 'released'));
      await write(own, 'after');
    });
    const queued = { ...BEFORE.queued, before: at(6), released: at(6), after: at(6) };
    expect(await scene.state()).toEqual({ ...BEFORE, queued });
    expect(await scene.orders()).toEqual([]);
  });

  it('isDuplicate lets one of several transactions through, and knows its own', async () => {
    const check = (tx) => scene.app.outbox.isDuplicate(tx, scene.topic, { ttl: '1h' });
    const twice = async (tx) => [await check(tx), await check(tx)];
    const answers = await Promise.all([twice, twice, twice].map(commit));
    expect(answers.map(String).sort()).toEqual(['false,true', 'true,true', 'true,true']);
  });

  it('every call works on a migrated table with an odd name, and without notify', async () => {
    const table = ODD_TABLES[scene.database.dialect];
    await scene.migrate(table);
    const app = await scene.boot({ table, createTable: false, notify: false });
    await scene.seed(app);
    await transaction((own) => makeAll(own, app));
    expect(await scene.state(app)).toEqual(AFTER);
    await app.close();

    const schema = scene.database.dialect === 'mysql' ? 'database()' : 'current_schema()';
    const tables = await scene.database.rows(
      `SELECT table_name AS name FROM information_schema.tables
       WHERE table_schema = ${schema} AND table_name LIKE 'My%'`,
    );
    expect(tables.map(({ name }) => name).sort()).toEqual(
      ['', '_relay', '_seen'].map((ending) => table + ending),
    );
  });

  it('calls that do not await each other keep their order', async () => {
    const { library, topic, database } = scene;
    const app = await scene.boot({ relay: false }, { prefix: topic });
    const id = 'a';
    const list = [
      { id, payload: 'new', at: at(2) },
      { id, payload: 'ignored', at: at(2), ifExists: 'keep' },
    ];
    const round = (own) => [
      app.outbox.schedule(library.wrap(own), topic, 'old', { id, at: at(1) }),
      app.outbox.cancel(library.wrap(own), topic, id),
      app.outbox.scheduleMany(library.wrap(own), topic, list),
      app.outbox.reschedule(library.wrap(own), topic, id, { at: at(3) }),
    ];
    await scene.app.outbox.flush();
    await transaction((own) => Promise.all([own, own, own].flatMap(round)));
    await app.close();
    const rows = await database.rows(
      `SELECT kind FROM ${database.table} WHERE topic = $1 ORDER BY seq`,
      [topic],
    );
    const kinds = ['schedule', 'cancel', 'schedule', 'schedule', 'reschedule'];
    expect(rows.map(({ kind }) => String(kind))).toEqual([...kinds, ...kinds, ...kinds]);

    const relaying = await scene.boot({}, { prefix: topic });
    await relaying.outbox.flush();
    expect(await relaying.queue.get(topic, id)).toMatchObject({ payload: 'new', dueAt: at(3) });
    await relaying.close();
  });

  it.each(['schedule', 'scheduleMany'])('%s keeps odd ids and payloads intact', async (method) => {
    const { outbox, queue } = scene.app;
    const { topic } = scene;
    const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    const items = [
      [`it's "$1" ? \\? :id --`, everyByte],
      ['nul\0, \\0 and \\', undefined],
      ['订单 🫖\n', null],
      ['{"a",NULL}', Buffer.alloc(0)],
      ['null', `'; $2 ? \0`],
      ['007', ''],
      ['$$ $& ??', { n: 1 }],
      ['2030-01-01T00:00:00.000Z', Buffer.alloc(200_000, everyByte)],
      [42, 42],
    ].map(([id, payload]) => ({ id, payload, at: at(1) }));
    await commit(async (tx) => {
      if (method === 'scheduleMany') return outbox.scheduleMany(tx, topic, items);
      for (const { payload, ...rest } of items) await outbox.schedule(tx, topic, payload, rest);
    });
    await outbox.flush();
    // As text, since comparing large buffers byte by byte is slow.
    const shown = ({ payload }) =>
      Buffer.isBuffer(payload) ? { hex: payload.toString('hex') } : payload;
    const found = await Promise.all(items.map(({ id }) => queue.get(topic, id)));
    expect(found.map(shown)).toEqual(items.map(shown));

    await commit(async (tx) => {
      for (const { id } of items) await outbox.cancel(tx, topic, id);
    });
    expect(await scene.state()).toEqual(BEFORE);
  });
}
