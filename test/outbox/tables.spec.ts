import { createConnection } from 'mysql2/promise';
import { outboxTableSql } from 'nestjs-delay-queue/outbox';
import { range, rejection, TOPIC } from '../support/scripted.js';
import { onEachDatabase } from './support/databases.js';
import { expectToRelay, MEMORY } from './support/relays.js';

const three = (name) => [name, `${name}_relay`, `${name}_seen`];
const SYSTEM = "'information_schema', 'pg_catalog', 'mysql', 'performance_schema', 'sys'";

/** `home` is where a plain name goes, and `own` where the default tables do. */
const DIALECTS = {
  postgres: {
    ...{ home: 'public', own: 'delay_queue', suite: postgresSuite },
    dropSchema: (name) => `DROP SCHEMA "${name}" CASCADE`,
    grants: [
      'CREATE ROLE relay LOGIN',
      'GRANT USAGE ON SCHEMA delay_queue TO relay',
      'GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA delay_queue TO relay',
    ],
  },
  mysql: {
    ...{ home: 'app', own: 'app', suite: mysqlSuite },
    dropSchema: (name) => `DROP SCHEMA \`${name}\``,
    grants: [
      'CREATE USER relay',
      'GRANT SELECT, INSERT, UPDATE, DELETE, EXECUTE ON app.* TO relay',
    ],
  },
};

onEachDatabase((database) => {
  const { dialect, rows } = database;
  const { home, own, grants, dropSchema, suite } = DIALECTS[dialect];
  const start = (outbox?, options?) => database.startApp({ ...MEMORY, ...options }, [], { outbox });
  const all = () =>
    rows(`SELECT table_schema AS place, table_name AS name FROM information_schema.tables
      WHERE table_schema NOT IN (${SYSTEM})`);
  const tables = async () => (await all()).map(({ place, name }) => `${place}.${name}`).sort();
  afterEach(async () => {
    for (const place of new Set((await all()).map(({ place }) => place))) {
      await rows(dropSchema(place));
    }
  });

  describe('the tables', () => {
    it('are created once by processes that boot together', async () => {
      const apps = await Promise.all(range(6).map((n) => start({ relay: n === 0 })));
      expect(await tables()).toEqual(three(`${own}.delay_queue_outbox`));
      await expectToRelay(database, apps[0]);
    });

    it('are created with their schema by six replicas that boot together, time after time', async () => {
      for (const round of range(10)) {
        const table = `schema${round}.timers`;
        const apps = await Promise.all(range(6).map((n) => start({ table, relay: n === 0 })));
        await expectToRelay(database, apps[0]);
        await Promise.all(apps.map(({ close }) => close()));
      }
      expect(await tables()).toEqual(range(10).flatMap((round) => three(`schema${round}.timers`)));
    });

    it('do not make a boot wait for an open transaction', async () => {
      const { outbox } = await start({ relay: false });
      await database.rollBack(async (tx) => {
        await outbox.schedule(tx, TOPIC, 1);
        await outbox.isDuplicate(tx, 'a', { ttl: '1h' });
        await expectToRelay(database, await start());
      });
    });

    it('fail the boot if they are missing and may not be created', async () => {
      const error = await rejection(start({ createTable: false, table: 'app.timers' }));
      expect(error.message).toMatch(/"app.timers".*does not exist.*outboxTableSql/);
      expect(await tables()).toEqual([]);
    });

    it("fail the boot if the name is another table's", async () => {
      await rows('CREATE TABLE orders (id int)');
      expect((await rejection(start({ table: 'orders' }))).message).toMatch(
        /orders" exists.*another name/,
      );
      expect(await tables()).toEqual([`${home}.orders`]);
    });

    it('can come from a migration, for a user who may only change rows', async () => {
      const migration = outboxTableSql(undefined, { dialect }).split(';\n');
      for (const text of [...migration.filter((one) => one.trim()), ...grants]) await rows(text);
      const app = await start({ [dialect]: database.server.url.replace(/\w+@/, 'relay@') });
      await expectToRelay(database, app);
      expect(await app.admin.health()).toEqual({ status: 'up', reasons: [] });
    });

    it.each([
      ['Timers', home, 'Timers'],
      [` ${home} . timers\n`, home, 'timers'],
      ['"My App"."out.box"', 'My App', 'out.box'],
      ['select', home, 'select'],
      ['x"`; DROP TABLE orders; --', home, 'x"`; DROP TABLE orders; --'],
      ["新.\\ '", '新', "\\ '"],
      ...(dialect === 'postgres' ? [['$1 ? $$', home, '$1 ? $$']] : []),
    ])('can be named %j', async (table, schema, name) => {
      await rows('CREATE TABLE orders (id int)');
      await expectToRelay(database, await start({ table }));
      expect(await tables()).toEqual([`${home}.orders`, ...three(`${schema}.${name}`)].sort());
    });

    suite(database, start, tables);
  });
});

function mysqlSuite(database, start) {
  const ROWS = 'SELECT, INSERT, UPDATE, DELETE';
  async function startAs(user, rights, outbox?) {
    await database.rows(`CREATE USER ${user}`);
    await database.rows(`GRANT ${rights} ON app.* TO ${user}`);
    return start({ mysql: database.server.url.replace('root@', `${user}@`), ...outbox });
  }

  it('are created by a user who may call no other procedure', async () => {
    await expectToRelay(database, await startAs('maker', `${ROWS}, CREATE, CREATE ROUTINE`));
  });

  it.each([
    ['may not create it', 'lesser', {}, /procedure "app.delay_queue_outbox_write".*CREATE ROUTINE/],
    ['is not to', 'other', { createTable: false }, /procedure "app.\w+" does not exist.*'mysql'/],
  ])('fail the boot without the procedure, if the user %s', async (_, user, outbox, cause) => {
    await (await start()).close();
    await database.rows('DROP PROCEDURE delay_queue_outbox_write');
    await expect(startAs(user, `${ROWS}, EXECUTE`, outbox)).rejects.toThrow(cause);
  });

  it.each([{ typeCast: false }, { charset: 'binary' }])(
    'take the writes of a connection with %j',
    async (options) => {
      const { outbox, queue } = await start();
      const tx = await createConnection({ uri: database.server.url, ...options });
      try {
        await tx.beginTransaction();
        await outbox.schedule(tx, TOPIC, '新', { id: 'a', delay: '1h' });
        const check = () => outbox.isDuplicate(tx, 'a', { ttl: '1h' });
        expect([await check(), await check()]).toEqual([false, true]);
        await tx.commit();
      } finally {
        await tx.end();
      }
      await outbox.flush();
      expect(await queue.get(TOPIC, 'a')).toMatchObject({ payload: '新' });
    },
  );

  it.each(['a?', 'a$1'])('cannot be named %j, which drivers would misread', (table) =>
    expect(start({ table })).rejects.toThrow('for a parameter'),
  );

  it('refuse a call that is larger than the server takes, and the transaction goes on', async () => {
    const app = await start();
    const items = Array(100).fill({ payload: 'x'.repeat(700_000) });
    await expectToRelay(database, app, (tx) =>
      expect(app.outbox.scheduleMany(tx, 'large', items)).rejects.toThrow('max_allowed_packet'),
    );
  });

  it("are found by a transaction in a tenant's schema on the same server", async () => {
    const app = await start();
    await start({ table: 'tenant.delay_queue_outbox' });
    const use = (schema) => (tx) => tx.query(`USE ${schema}`);
    await expectToRelay(database, app, use('tenant')).finally(() => database.commit(use('app')));
  });
}

function postgresSuite(database, start, tables) {
  const { rows } = database;

  it("are found by a transaction with a tenant's search path", async () => {
    const app = await start();
    await rows(`CREATE SCHEMA tenant; ${outboxTableSql('tenant.delay_queue_outbox')}`);
    await expectToRelay(database, app, (tx) => tx.query('SET LOCAL search_path = tenant'));
  });

  it.each([
    ['that the boot makes', {}, 2],
    ['of a migration', { table: 'public.timers', createTable: false }, 2],
    ['that a migration left out', { table: 'timers', createTable: false }, 0],
  ])('take writes and ids with the functions %s', async (_, options, count) => {
    if (options.table) await rows(outboxTableSql(options.table));
    const app = await start(options);
    const texts = new Set<string>();
    const [first, second] = await database.commit(async (own) => {
      const tx = { query: (text, values) => (texts.add(text), own.query(text, values)) };
      const check = () => app.outbox.isDuplicate(tx, 'a', { ttl: '1h' });
      await app.outbox.schedule(tx, 'other', 1, { id: 'a', delay: '1h' });
      return [await check(), await check()];
    });
    await app.outbox.flush();

    expect([first, second]).toEqual([false, true]);
    expect(await app.queue.get('other', 'a')).toMatchObject({ payload: 1 });
    expect([...texts].filter((text) => /^SELECT "\w+".delay_queue_/.test(text))).toHaveLength(
      count,
    );
  });

  it("take writes after their schema was renamed, which the functions' bodies still name", async () => {
    await (await start({ table: 'old.timers' })).close();
    await rows('ALTER SCHEMA old RENAME TO new');
    await expectToRelay(database, await start({ table: 'new.timers', createTable: false }));
  });

  it('take the writes of a role that may only insert', async () => {
    const app = await start();
    await rows(`CREATE ROLE writer; GRANT USAGE ON SCHEMA delay_queue TO writer;
      GRANT INSERT ON ${database.table} TO writer`);
    await expectToRelay(database, app, (tx) => tx.query('SET LOCAL ROLE writer'));
  });

  it("put nothing in `public`, where an ORM's migrations and a REST API's default grants reach", async () => {
    await rows(`CREATE ROLE anon; GRANT USAGE ON SCHEMA public TO anon;
      ${['TABLES', 'SEQUENCES', 'FUNCTIONS']
        .map((kind) => `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON ${kind} TO anon`)
        .join(';')}`);
    await expectToRelay(database, await start());

    for (const [catalog, column] of [
      ['pg_class', 'relnamespace'],
      ['pg_proc', 'pronamespace'],
      ['pg_type', 'typnamespace'],
    ]) {
      expect(
        await rows(`SELECT * FROM ${catalog} WHERE ${column} = 'public'::regnamespace`),
      ).toEqual([]);
    }
    const asAnon = (text) => database.rollBack((tx) => tx.query(`SET LOCAL ROLE anon; ${text}`));
    await rows('CREATE TABLE orders (id int)');
    await asAnon('SELECT FROM orders; INSERT INTO orders DEFAULT VALUES');
    for (const table of three(database.table)) {
      for (const text of [`SELECT FROM ${table}`, `INSERT INTO ${table} DEFAULT VALUES`]) {
        await expect(asAnon(text)).rejects.toMatchObject({ code: '42501' });
      }
    }
  });

  it.each([
    ['shop', undefined, 'shop.delay_queue_outbox'],
    ['My%20Shop', undefined, 'My Shop.delay_queue_outbox'],
    ['public', undefined, 'delay_queue.delay_queue_outbox'],
    ['shop', 'timers', 'shop.timers'],
    ['shop', 'other.timers', 'other.timers'],
  ])('with `?schema=%s` and the table %p are %s', async (schema, table, name) => {
    const postgres = `${database.server.url}?schema=${schema}`;
    await (await start({ postgres, table })).close();
    await expectToRelay(database, await start({ postgres, table, createTable: false }));
    expect(await tables()).toEqual(three(name));
  });

  it("keep out of the URL's schema if Prisma migrates that", async () => {
    await rows('CREATE SCHEMA shop; CREATE TABLE shop._prisma_migrations (id text)');
    await expectToRelay(database, await start({ postgres: `${database.server.url}?schema=shop` }));
    expect(await tables()).toEqual([...three(database.table), 'shop._prisma_migrations']);
  });

  it('are kept when another app makes its own on the search path', async () => {
    const check = ({ outbox }) =>
      database.commit((tx) => outbox.isDuplicate(tx, 'a', { ttl: '1h' }));
    await check(await start({ relay: false }));
    await start({ table: 'public.delay_queue_outbox' }, { prefix: 'other' });
    expect(await check(await start())).toBe(true);
  });

  it('fail the boot if its prefix has used two sets', async () => {
    await start();
    await start({ table: 'public.delay_queue_outbox' });
    await expect(start()).rejects.toThrow(/both "public.\w+" and "delay_queue.\w+".*`table`/);
  });

  it('stay in `public` if they were made there, though the URL names a schema', async () => {
    await rows(outboxTableSql('public.delay_queue_outbox'));
    await expectToRelay(database, await start({ postgres: `${database.server.url}?schema=shop` }));
    expect(await tables()).toEqual(three('public.delay_queue_outbox'));
  });

  it('go in the current schema for a role that may not create one', async () => {
    await rows('CREATE ROLE modest LOGIN; GRANT ALL ON SCHEMA public TO modest');
    const postgres = database.server.url.replace('postgres@', 'modest@');
    const [app] = await Promise.all(range(6).map((n) => start({ postgres, relay: n === 0 })));
    await expectToRelay(database, app);
    expect(await tables()).toEqual(three('public.delay_queue_outbox'));
  });
}
