// Transactions with the outbox, and without it. Each function checks its work.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { insertInto, openPool, openTypeOrm } from '../drivers.mjs';
import {
  forkReady,
  HOUR_MS,
  idOf,
  idsOf,
  machineMs,
  PAYLOAD,
  percentile,
  rateFor,
} from '../tools.mjs';

const CALLERS = 32;
const WARM_UP_MS = 4000;
const TIMED_MS = 4000;
const WARM_UP_ARRIVALS = { count: 200, perSecond: 400 };
const SAMPLE_MS = 100;
const SLICE = { ms: 500, warmUp: 3, timed: 5 };

const countIn = async (pool, table) =>
  Number((await pool.rows(`SELECT count(*) AS n FROM ${table}`))[0].n);
const idColumn = ({ mysql }) => `id ${mysql ? 'varchar(255)' : 'text'} PRIMARY KEY`;
/** 0.2.0 keeps its tables in `public`. */
const outboxTable = ({ mysql }) =>
  `${mysql || process.env.BENCH_BUILD === 'released' ? '' : 'delay_queue.'}delay_queue_outbox`;
const bootWithRelay = async (servers) =>
  (await import('../subjects/ours-outbox.mjs')).bootOutbox(servers, true);

async function openShop(servers, connections) {
  const pool = openPool(servers, connections);
  for (const table of ['orders', 'notes'])
    await pool.rows(`CREATE TABLE ${table} (${idColumn(servers)}, body text NOT NULL)`);
  await Promise.all(Array.from({ length: connections }, () => pool.rows('SELECT 1')));
  const insert = insertInto(servers, 'orders', 'id', 'body');
  return {
    /** Resolves to the time at which COMMIT was sent. */
    order: (id, alsoWrite) =>
      pool.transact(async (tx) => {
        await tx.query(insert, [id, PAYLOAD]);
        await alsoWrite(tx, id, PAYLOAD);
        return machineMs();
      }),
    count: (table) => countIn(pool, table),
  };
}

/** Starts a call for each id at the times of a Poisson process, which are the same in every run. */
async function arrivals(ids, perSecond, call) {
  const calls = [];
  let atMs = performance.now();
  let seed = 123_456_789;
  for (const id of ids) {
    seed = (seed * 48_271) % 2_147_483_647;
    atMs -= (Math.log(seed / 2_147_483_647) / perSecond) * 1000;
    if (atMs > performance.now()) await sleep(atMs - performance.now());
    calls.push(call(id));
  }
  return Promise.all(calls);
}

async function forkWorker(request) {
  const child = await forkReady('worker.mjs', request);
  return async (count) => {
    child.send(count);
    return (await once(child, 'message'))[0];
  };
}

/** From COMMIT in this process to the start of the handler in another. */
export async function latency({ subject, port, postgres, mysql }, perSecond, count) {
  const servers = { port, postgres, mysql };
  const [awaitStarts, shop, { startProducer }] = await Promise.all([
    forkWorker({ subject, ...servers }),
    openShop(servers, 10),
    import(`../subjects/${subject}.mjs`),
  ]);
  const { enqueue } = await startProducer(servers);
  const measure = async (ids, pace) => {
    const committedAtMs = await arrivals(ids, pace, (id) => shop.order(id, enqueue));
    const starts = await awaitStarts(ids.length);
    assert.deepEqual(starts.map(([id]) => id).sort(), ids.toSorted());
    const startedAtMs = new Map(starts);
    return ids.map((id, at) => startedAtMs.get(id) - committedAtMs[at]);
  };
  await measure(idsOf(count, WARM_UP_ARRIVALS.count), WARM_UP_ARRIVALS.perSecond);
  const tookMs = await measure(idsOf(0, count), perSecond);
  assert.ok(Math.min(...tookMs) > 0);
  return { p99Ms: percentile(tookMs, 0.99), medianMs: percentile(tookMs, 0.5) };
}

/** What a transaction writes beside its order, and how many of those have arrived. */
const SECOND_WRITES = {
  plain(servers, shop) {
    const text = insertInto(servers, 'notes', 'id', 'body');
    return {
      write: (tx, id, body) => tx.query(text, [id, body]),
      count: () => shop.count('notes'),
    };
  },
  async notify(servers, shop) {
    const listener = new pg.Client(servers.postgres);
    await listener.connect();
    await listener.query('LISTEN notes');
    const insert = insertInto(servers, 'notes', 'id', 'body');
    const text = `WITH written AS (${insert}) SELECT pg_notify('notes', '')`;
    return {
      write: (tx, id, body) => tx.query(text, [id, body]),
      count: () => shop.count('notes'),
    };
  },
  async timer(servers) {
    const { outbox, enqueue, pending } = await bootWithRelay(servers);
    return {
      write: (tx, id, body) => enqueue(tx, id, body, HOUR_MS),
      count: () => outbox.flush().then(pending),
    };
  },
};

/** Warms up, and then gives `measure` a function that keeps all callers busy for a time. */
async function underLoad(servers, kind, measure) {
  const shop = await openShop(servers, CALLERS);
  const { write, count } = await SECOND_WRITES[kind](servers, shop);
  let total = 0;
  const load = async (durationMs) => {
    const result = await rateFor(durationMs, CALLERS, (n) => shop.order(idOf(n), write), total);
    total += result.count;
    return result.value;
  };
  await load(WARM_UP_MS);
  const result = await measure(load);
  assert.deepEqual([await shop.count('orders'), await count()], [total, total]);
  return result;
}

export const transactions = (servers, kind) =>
  underLoad(servers, kind, async (load) => ({ value: await load(TIMED_MS) }));

/** The rows that wait in the outbox under that load: the median of each period, and the most. */
export function backlog(servers, ...periodEndsS) {
  return underLoad(servers, 'timer', async (load) => {
    // Not `outbox.backlog()`, which would take turns with the relay's statements.
    const pool = openPool(servers, 1);
    const startMs = performance.now();
    const loaded = load(periodEndsS.at(-1) * 1000);
    const result = { mostRows: 0 };
    for (const endS of periodEndsS) {
      const counts = [];
      while (performance.now() - startMs < endS * 1000) {
        counts.push(await countIn(pool, outboxTable(servers)));
        await sleep(SAMPLE_MS);
      }
      result[`rowsBy${endS}s`] = percentile(counts, 0.5);
      result.mostRows = Math.max(result.mostRows, ...counts);
    }
    return { ...result, value: await loaded };
  });
}

/** As long as Stripe's, and in no order. */
const newEventId = () => `evt_${randomBytes(18).toString('base64url')}`;

/**
 * Transactions of one statement: `outbox.isDuplicate` of a new id, or a bare insert of one. The two
 * take short turns, so that a slow spell of the disk falls on both.
 */
export async function duplicates(servers, through) {
  const pool = await { driver: openPool, typeorm: openTypeOrm }[through](servers, CALLERS);
  await pool.rows(`CREATE TABLE events (${idColumn(servers)})`);
  const { outbox } = await bootWithRelay(servers);
  const text = insertInto(servers, 'events', 'id');
  const isDuplicate = (tx, id) => outbox.isDuplicate(tx, id, { ttl: '3d' });
  const checks = { work: isDuplicate, ids: [], rates: [] };
  const inserts = { work: (tx, id) => tx.query(text, [id]).then(() => false), ids: [], rates: [] };

  for (let turn = 0; turn < SLICE.warmUp + SLICE.timed; turn++) {
    for (const { work, ids, rates } of turn % 2 === 0 ? [checks, inserts] : [inserts, checks]) {
      const { value } = await rateFor(SLICE.ms, CALLERS, async () => {
        const id = newEventId();
        ids.push(id);
        assert.equal(await pool.transact((tx) => work(tx, id)), false);
      });
      if (turn >= SLICE.warmUp) rates.push(value);
    }
  }

  assert.equal(await countIn(pool, 'events'), inserts.ids.length);
  assert.equal(await countIn(pool, `${outboxTable(servers)}_seen`), checks.ids.length);
  for (const id of checks.ids.filter((_, at) => at % 200 === 0))
    assert.equal(await pool.transact((tx) => isDuplicate(tx, id)), true);
  const meanOf = ({ rates }) => rates.reduce((sum, rate) => sum + rate) / rates.length;
  return { checks: meanOf(checks), inserts: meanOf(inserts) };
}
