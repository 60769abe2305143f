// What it costs to lose no write: the PostgreSQL outbox, and `waitForReplicas`.
import { Redis } from 'ioredis';
import pg from 'pg';
import { startPostgres } from '../test/support/postgres-server.mjs';
import { until } from '../test/support/waiting.mjs';
import { figure, ms, perSecond, table, times, verdict } from './format.mjs';
import { againIfStolen, runTrial, withServers } from './launch.mjs';
import { inTurns, median, samplesInTurns } from './tools.mjs';

/** PostgreSQL's own defaults, which the tests' server departs from. */
const DURABLE = { fsync: 'on', shared_buffers: '128MB' };
const OURS = 'ours-outbox';
/** Each peer's name, and the most that our p99 may be as a share of its own. */
const PEERS = {
  'pg-boss': { name: 'pg-boss', target: 'must', share: 0.1 },
  'pg-boss-notify': { name: 'pg-boss with `useListenNotify`' },
  'graphile-worker': { name: 'graphile-worker', target: 'aim', share: 1 },
  'graphile-worker-wide': { name: 'graphile-worker, concurrency 10', target: 'aim', share: 1 },
};
const PACES = [
  { pace: 25, count: 100, peers: ['pg-boss', 'pg-boss-notify', 'graphile-worker'] },
  { pace: 200, count: 400, peers: ['graphile-worker-wide'] },
];
const PERIOD_ENDS_S = [5, 10, 15, 20, 25, 30];
/** A relay that fell behind by this share of the writes would count as growing. */
const MAX_GROWTH_SHARE = 0.005;

/** Gives `use` a function that runs a trial on a fresh database and a fresh Redis. */
async function withPostgres(use) {
  const { url, stop } = await startPostgres(DURABLE);
  const admin = new pg.Client(url);
  const postgres = new URL('trial', url).href;
  const once = async (work, options) => {
    await admin.query('CREATE DATABASE trial');
    const result = await withServers(1, ([server]) =>
      runTrial('outbox', work, { ...options, server, postgres }),
    );
    await admin.query('DROP DATABASE trial WITH (FORCE)');
    return result;
  };
  try {
    await admin.connect();
    return await use((work, options) => againIfStolen(() => once(work, options)));
  } finally {
    await admin.end();
    await stop();
  }
}

async function latency(rounds, run) {
  const rows = [];
  for (const { pace, count, peers } of PACES) {
    const [ours, ...others] = await inTurns([OURS, ...peers], rounds, (subject) =>
      run('latency', { subject, args: [pace, count] }),
    );
    const cells = (name, { medianMs, p99Ms }) => [perSecond(pace), name, ms(medianMs), ms(p99Ms)];
    rows.push([...cells('nestjs-delay-queue', ours), '', '']);
    for (const [at, other] of others.entries()) {
      const { name, target, share } = PEERS[peers[at]];
      const ratio = ours.p99Ms / other.p99Ms;
      const outcome = target ? verdict(`${target}, at most ${times(share)}`, ratio <= share) : '';
      rows.push([...cells(name, other), times(ratio), outcome]);
    }
  }
  return table(
    ['Commits', 'Commit to handler', 'Median', 'p99', 'Our p99 against it', 'Target'],
    rows,
  );
}

/** The machine's speed drifts, so each round's two values are compared with each other. */
function rateRow(label, results, bases, key, leastRatio) {
  const [values, baseValues] = [results, bases].map((some) => some.map((one) => one[key]));
  const ratio = median(values.map((value, round) => value / baseValues[round]));
  return [
    label,
    perSecond(median(values)),
    perSecond(median(baseValues)),
    times(ratio),
    leastRatio ? verdict(times(leastRatio), ratio >= leastRatio) : '',
  ];
}

async function transactions(rounds, run) {
  const [timer, plain, notify] = await samplesInTurns(
    ['timer', 'plain', 'notify'],
    rounds,
    (kind) => run('transactions', { args: [kind] }),
  );
  return table(
    ['32 concurrent transactions', 'Rate', 'With two plain rows', 'Ratio', 'Target'],
    [
      rateRow('A row and a timer', timer, plain, 'value', 0.8),
      rateRow('For scale: two plain rows and a `NOTIFY`', notify, plain, 'value'),
    ],
  );
}

async function backlog(_rounds, run) {
  const result = await run('backlog', { args: PERIOD_ENDS_S });
  const counts = PERIOD_ENDS_S.map((endS) => result[`rowsBy${endS}s`]);
  const written = result.value * (PERIOD_ENDS_S.at(-1) - PERIOD_ENDS_S[0]);
  const isLevel = counts.at(-1) - counts[0] <= MAX_GROWTH_SHARE * written;
  return table(
    ['Rows in the outbox', ...PERIOD_ENDS_S.map((endS) => `To ${endS} s`), 'Most', 'Target'],
    [
      [
        `At ${perSecond(result.value)}`,
        ...[...counts, result.mostRows].map(figure),
        verdict('level', isLevel),
      ],
    ],
  );
}

function runWithReplica(waitForReplicas) {
  return withServers(2, async (servers) => {
    const [master, replica] = servers.map(({ url }) => new Redis(url));
    try {
      await master.config('SET', 'repl-diskless-sync-delay', 0);
      await replica.replicaof('127.0.0.1', servers[0].port);
      await until(async () => /state=online/.test(await master.info('replication')));
      // A master may hold back its writes until the replica's first acknowledgement.
      await master.set('ready', '');
      await master.wait(1, 0);
      await master.config('RESETSTAT');
    } finally {
      for (const client of [master, replica]) client.disconnect();
    }
    return runTrial('replicas', 'schedule', { server: servers[0], args: [waitForReplicas] });
  });
}

async function replicas(rounds) {
  const [waiting, plain] = await samplesInTurns([1, 0], rounds, (count) =>
    againIfStolen(() => runWithReplica(count)),
  );
  return table(
    ['With a replica', '`waitForReplicas: 1`', 'Without', 'Ratio', 'Target'],
    [
      rateRow('schedule, 100 callers', waiting, plain, 'wide', 0.5),
      rateRow('schedule, one awaited caller', waiting, plain, 'one'),
    ],
  );
}

const onPostgres = (part) => (rounds) => withPostgres((run) => part(rounds, run));

/** Each resolves to a table. */
const PARTS = {
  latency: onPostgres(latency),
  transactions: onPostgres(transactions),
  backlog: onPostgres(backlog),
  replicas,
};
export const DURABILITY_WORKS = Object.keys(PARTS);

export async function durability(rounds, works = DURABILITY_WORKS) {
  const tables = [];
  for (const [at, work] of works.entries()) {
    console.log(`${work} (${at + 1} of ${works.length})`);
    tables.push(await PARTS[work](rounds));
  }
  return tables.join('\n\n');
}
