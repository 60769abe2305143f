// Transactions that each store an order, and something more. Each function checks its work.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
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

const insertInto = (table) => `INSERT INTO ${table} (id, body) VALUES ($1, $2)`;

async function openShop(postgres, connections) {
  const pool = new pg.Pool({ connectionString: postgres, max: connections, idleTimeoutMillis: 0 });
  for (const table of ['orders', 'notes'])
    await pool.query(`CREATE TABLE ${table} (id text PRIMARY KEY, body text NOT NULL)`);
  await Promise.all(Array.from({ length: connections }, () => pool.query('SELECT')));
  return {
    /** Resolves to the time at which COMMIT was sent. */
    async order(id, alsoWrite) {
      const tx = await pool.connect();
      await tx.query('BEGIN');
      await tx.query(insertInto('orders'), [id, PAYLOAD]);
      await alsoWrite(tx, id, PAYLOAD);
      const committedAtMs = machineMs();
      await tx.query('COMMIT');
      tx.release();
      return committedAtMs;
    },
    count: async (table) =>
      Number((await pool.query(`SELECT count(*) FROM ${table}`)).rows[0].count),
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
export async function latency({ subject, port, postgres }, perSecond, count) {
  const [awaitStarts, shop, { startProducer }] = await Promise.all([
    forkWorker({ subject, port, postgres }),
    openShop(postgres, 10),
    import(`../subjects/${subject}.mjs`),
  ]);
  const { enqueue } = await startProducer({ port, postgres });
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
  plain: (_servers, shop) => ({
    write: (tx, id, body) => tx.query(insertInto('notes'), [id, body]),
    count: () => shop.count('notes'),
  }),
  async notify({ postgres }, shop) {
    const listener = new pg.Client(postgres);
    await listener.connect();
    await listener.query('LISTEN notes');
    const text = `WITH written AS (${insertInto('notes')}) SELECT pg_notify('notes', '')`;
    return {
      write: (tx, id, body) => tx.query(text, [id, body]),
      count: () => shop.count('notes'),
    };
  },
  async timer(servers) {
    const { bootOutbox } = await import('../subjects/ours-outbox.mjs');
    const { outbox, enqueue, pending } = await bootOutbox(servers, true);
    return {
      write: (tx, id, body) => enqueue(tx, id, body, HOUR_MS),
      count: () => outbox.flush().then(pending),
    };
  },
};

/** Warms up, and then gives `measure` a function that keeps all callers busy for a time. */
async function underLoad(servers, kind, measure) {
  const shop = await openShop(servers.postgres, CALLERS);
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
    const client = new pg.Client(servers.postgres);
    await client.connect();
    const startMs = performance.now();
    const loaded = load(periodEndsS.at(-1) * 1000);
    const result = { mostRows: 0 };
    for (const endS of periodEndsS) {
      const counts = [];
      while (performance.now() - startMs < endS * 1000) {
        const { rows } = await client.query('SELECT count(*)::int FROM delay_queue_outbox');
        counts.push(rows[0].count);
        await sleep(SAMPLE_MS);
      }
      result[`rowsBy${endS}s`] = percentile(counts, 0.5);
      result.mostRows = Math.max(result.mostRows, ...counts);
    }
    return { ...result, value: await loaded };
  });
}
