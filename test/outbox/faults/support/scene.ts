import { afterTest, cleanUp, cleanUpAfterEach, startRig } from '../../../faults/support/rig.js';
import { startAppProcess } from '../../../support/app-process.mjs';
import { handler } from '../../../support/app.js';
import { startProxy } from '../../../support/proxy.mjs';
import { HOUR_MS, LATER, NOW, range } from '../../../support/scripted.js';
import { useDatabase } from '../../../support/use-database.js';
import { until } from '../../../support/waiting.js';
import { tablesOf } from '../../support/databases.js';

export { HOUR_MS, LATER, NOW };

/** What a proxy knows each of the relay's statements by. */
export const SQL = {
  read: 'AS payload',
  delete: '/* relayed */',
  ask: '/* begin term */',
  /** Only a process that has no term asks whether there is room. */
  look: 'AS free',
};

/** For a relay that must give up on a call, which it does only after `commandTimeout`. */
export const IMPATIENT = { options: { commandTimeout: 1500 } };

/** Arguments for a Redis that loses nothing when it is killed. */
export const DURABLE = ['--appendonly', 'yes', '--appendfsync', 'always'];

export const REDIS_OUTAGES = {
  down: { begin: (redis) => redis.kill(), end: (redis) => redis.start() },
  frozen: {
    begin: ({ pid }) => process.kill(pid, 'SIGSTOP'),
    end: ({ pid }) => process.kill(pid, 'SIGCONT'),
  },
};

export const idsOf = (name, count) => range(count).map((at) => `${name}-${at}`);

/** Whether a connection through a proxy has a reply waiting that holds `text`. */
export const holdsReply = ({ replies }, text = '') =>
  replies.length > 0 && Buffer.concat(replies.map(({ chunk }) => chunk)).includes(text);

/**
 * Gives a file one database. Each scene on it has its own prefix, Redis and proxies, so that scenes
 * can run side by side. Call once for each dialect.
 */
export function useScenes(dialect = 'postgres', databaseSettings?) {
  cleanUpAfterEach();
  // Jest runs no `afterEach` for a concurrent test.
  afterAll(cleanUp);
  const database = useDatabase(dialect, databaseSettings);
  let scenes = 0;
  return {
    database,
    tables: tablesOf(database),
    startScene: (settings?) => startScene(database, `scene${++scenes}`, settings),
  };
}

/**
 * The scene's own app, in this process, writes and handles the topic 'jobs'. It never relays, and it
 * reaches both servers directly. Relays go through the proxies. `outbox` has options for them all.
 */
async function startScene(database, prefix, { redisArgs, outbox: shared, imports } = {}) {
  const { redis, proxy: redisProxy, client } = await startRig(redisArgs);
  const databaseProxy = await startProxy(database.server.port);
  afterTest(databaseProxy.stop);
  const proxiedUrl = database.server.url.replace(database.server.port, databaseProxy.port);
  const direct = { options: { redis: redis.url, prefix }, outbox: { ...shared } };
  const proxied = ({ options, outbox } = {}) => ({
    // Long, so that a script which was held up is not turned away merely for being late.
    options: { redis: redisProxy.url, prefix, commandTimeout: '60s', ...options },
    outbox: { [database.dialect]: proxiedUrl, ...shared, ...outbox },
  });
  const startHere = ({ options, outbox }) => database.startApp(options, [], { outbox });

  const handled = [];
  const jobs = handler('jobs', (_, { id }) => void handled.push(id), { concurrency: 100 });
  const app = await database.startApp(direct.options, [jobs], {
    outbox: { ...shared, relay: false },
    imports,
  });
  const { outbox, queue, admin } = app;

  const schedule = (tx, ids, when = NOW, payload = 'first') =>
    outbox.scheduleMany(
      tx,
      'jobs',
      [ids].flat().map((id) => ({ id, payload, ...when })),
    );
  const tables = tablesOf(database);
  const term = () => tables.term(prefix);

  return {
    ...{ redis, client, redisProxy, databaseProxy, proxiedUrl, prefix, outbox, queue, admin, term },
    /** The id of each message that has started, in order. */
    handled,
    schedule,
    /** Schedules in a transaction of its own. */
    commit: (...args) => database.commit((tx) => schedule(tx, ...args)),
    get: (id) => queue.get('jobs', id),
    rowsLeft: async () => (await outbox.backlog()).rows,

    /** A transaction that stays open until its `end`. */
    async begin() {
      const tx = await (database.pool.getConnection?.() ?? database.pool.connect());
      let isOpen = true;
      const end = async (how = 'COMMIT') => {
        if (!isOpen) return;
        isOpen = false;
        await tx.query(how).finally(() => tx.release());
      };
      afterTest(() => end('ROLLBACK'));
      await tx.query('BEGIN');
      return { tx, end };
    },

    /** A relay in a process of its own: see support/apps/outbox.mjs. */
    async spawnRelay(settings?) {
      const child = startAppProcess('outbox', proxied(settings));
      afterTest(child.kill);
      await child.reported('ready');
      return child;
    },
    /** A relay in this process. */
    startRelay: (settings?) => startHere(proxied(settings)),
    /** A relay in this process that no proxy affects. It waits for its turn. */
    startStandby: () => startHere(direct),

    /** Ends the term of a relay that has stopped, as ten seconds would, and has another take over. */
    async takeOver(start = () => startHere(direct)) {
      const { epoch } = await term();
      const expire = () => tables.endTerm(prefix, { epoch });
      await expire();
      const successor = await start();
      // A renewal may have been on its way.
      await until(async () => (await expire(), (await term()).epoch !== epoch));
      return successor;
    },

    /** Waits until no row is left and nothing is due or running. Resolves to what ran, sorted. */
    async settled() {
      await until(async () => (await outbox.backlog()).rows === 0, 60_000);
      await until(async () => {
        const { due, running } = await admin.counts('jobs');
        return due + running === 0;
      }, 60_000);
      return [...handled].sort();
    },
  };
}

/** Returns a function that ends a fault, which the end of the test does at the latest. */
export function ending(end) {
  let ended;
  const endOnce = () => (ended ??= Promise.resolve(end()));
  afterTest(endOnce);
  return endOnce;
}

/** Resolves to the reasons for which health is down, once one of them matches. */
export const downFor = ({ admin }, pattern) =>
  until(async () => {
    const { status, reasons } = await admin.health();
    return status === 'down' && reasons.some((reason) => pattern.test(reason)) && reasons;
  });

export const healthy = ({ admin }) => until(async () => (await admin.health()).status === 'up');

/** Makes a call, and resolves to the time just before it and just after. */
export async function timeOf(call) {
  const fromMs = Date.now();
  await call();
  return { fromMs, toMs: Date.now() };
}

/** The relay's estimates of the two clocks each err late, by up to a round trip. */
const ESTIMATE_MS = 1000;

export function expectDue({ dueAt }, { fromMs, toMs }, afterMs) {
  expect(Number(dueAt) - afterMs).toBeGreaterThanOrEqual(fromMs - 2);
  expect(Number(dueAt) - afterMs).toBeLessThanOrEqual(toMs + ESTIMATE_MS);
}
