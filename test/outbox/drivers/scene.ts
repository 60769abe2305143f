import { inspect } from 'node:util';
import { outboxTableSql } from 'nestjs-delay-queue/outbox';

export const UNDO = new Error('Roll back.');
export const PAYLOAD = 'payload-of-a-customer';
export const TENANT = 'context-of-a-tenant';

const startMs = Date.now();
export const at = (hours) => new Date(startMs + hours * 3_600_000);
const items = (ids, hours) => ids.map((id) => ({ id, payload: PAYLOAD, at: at(hours) }));

/** What a topic holds once it is seeded, and once each of CALLS has been committed. */
export const BEFORE = {
  queued: { paid: at(1), extended: at(1), 'user:1': at(1), 'user:2': at(1) },
  isSeen: false,
};
export const AFTER = {
  queued: { extended: at(2), one: at(3), first: at(4), second: at(4), series: at(5) },
  isSeen: true,
};

/** Every call that takes a transaction, with what it resolves to. */
export const CALLS = [
  ['schedule', (topic) => [topic, PAYLOAD, { id: 'one', at: at(3) }], { id: 'one' }],
  [
    'scheduleMany',
    (topic) => [topic, items(['first', 'second'], 4)],
    [{ id: 'first' }, { id: 'second' }],
  ],
  [
    'repeat',
    (topic) => [topic, PAYLOAD, { id: 'series', every: '1h', startAt: at(5) }],
    { id: 'series' },
  ],
  ['cancel', (topic) => [topic, 'paid']],
  ['cancelAll', (topic) => [topic, { idPrefix: 'user:' }]],
  ['reschedule', (topic) => [topic, 'extended', { at: at(2) }]],
  ['isDuplicate', (topic) => [topic, { ttl: '1h' }], false],
].map(([name, argsFor, result]) => ({ name, argsFor, result }));

/** Base64 spells a text in one of three ways, by where it starts. A database quotes only its start. */
const spellingsOf = (text) => {
  const hex = Buffer.from(text).toString('hex').slice(0, 20);
  const bytes = hex.match(/../g).join(' ');
  const base64 = [0, 1, 2].map((from) => btoa(text.slice(from)).slice(0, 12));
  return [text.slice(0, 10), hex, hex.toUpperCase(), bytes, ...base64];
};

/** Every text that can be reached from an error, by hidden properties too. */
export const everythingIn = (error) =>
  inspect(error, { depth: null, showHidden: true, maxStringLength: null, maxArrayLength: null }) +
  error.stack +
  JSON.stringify(error);

export function expectNoSecretsIn(error) {
  const text = everythingIn(error);
  const spellings = [PAYLOAD, TENANT].flatMap(spellingsOf);
  const leaks = text.split('\n').filter((line) => spellings.some((one) => line.includes(one)));
  expect(leaks).toEqual([]);
}

/** Resolves to the error of a call that must fail. */
export const failureOf = (call) =>
  (async () => call())().then(
    () => Promise.reject(new Error('The call was not refused.')),
    (error) => error,
  );

let topics = 0;

/**
 * Gives the tests of one library a single app, on tables that the library has made as a migration.
 * Each test has a topic of its own, which holds BEFORE.
 */
export function useScene(database, open, storeOptions) {
  const { dialect } = database;
  const scene = {
    database,
    library: undefined,
    app: undefined,
    topic: undefined,
    tenant: TENANT,

    boot(outbox?, { on = database, ...options } = {}) {
      const context = { capture: () => ({ tenant: scene.tenant }), run: (_, next) => next() };
      return on.startApp(storeOptions({ context, ...options }), [], { outbox });
    },
    async migrate(table?) {
      if (dialect === 'postgres') return scene.library.migrate(outboxTableSql(table));
      const statements = outboxTableSql(table, { dialect }).split(';\n');
      for (const text of statements.filter((one) => one.trim())) await scene.library.migrate(text);
    },
    async seed({ outbox } = scene.app) {
      const seeds = items(Object.keys(BEFORE.queued), 1);
      await database.commit((tx) => outbox.scheduleMany(tx, scene.topic, seeds));
    },

    /** Makes one of CALLS with the library's own handle. */
    make: async ({ name, argsFor }, own, { outbox } = scene.app) =>
      outbox[name](scene.library.wrap(own), ...argsFor(scene.topic)),
    order: (own, id = 'one') => scene.library.run(own, `INSERT INTO orders VALUES ('${id}')`),
    orders: async () => (await database.rows('SELECT id FROM orders')).map(({ id }) => id),
    thenUndo: (work) => async (own) => {
      await work(own);
      throw UNDO;
    },

    /** In the shape of BEFORE, once all that was committed has been relayed. */
    async state({ outbox, admin } = scene.app) {
      await outbox.flush();
      const pending = await admin.list(scene.topic, { state: 'pending' });
      return {
        queued: Object.fromEntries(pending.map(({ id, dueAt }) => [id, dueAt])),
        isSeen: await database.rollBack((tx) => outbox.isDuplicate(tx, scene.topic, { ttl: '1h' })),
      };
    },
  };

  beforeAll(async () => {
    scene.library = await open(database.server.url, dialect);
    await database.rows("CREATE TABLE orders (id text, CHECK (id <> 'closed'))");
    await scene.migrate();
    scene.app = await scene.boot({ createTable: false });
  }, 120_000);
  beforeEach(async () => {
    scene.topic = `topic-${++topics}`;
    scene.tenant = TENANT;
    await Promise.all([database.rows('DELETE FROM orders'), scene.seed()]);
  });
  afterAll(async () => {
    await scene.library.close();
    await database.reset();
  });
  return scene;
}
