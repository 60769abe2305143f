// What the outbox costs, on each database.
import { withDatabase } from './databases.mjs';
import { figure, lossMark, ms, perSecond, table, times } from './format.mjs';
import { mysqlBuild } from './machine.mjs';
import { inTurns, median, medianRatio, samplesInTurns } from './tools.mjs';

const OURS = 'ours-outbox';
const PEER_NAMES = {
  'pg-boss': 'pg-boss',
  'pg-boss-notify': 'pg-boss with `useListenNotify`',
  'graphile-worker': 'graphile-worker',
  'graphile-worker-wide': 'graphile-worker, concurrency 10',
};
const WRITE_NAMES = {
  timer: 'A row and a timer',
  notify: 'For scale: two plain rows and a `NOTIFY`',
};
const PERIOD_ENDS_S = [5, 10, 15, 20, 25, 30];

const nameOf = (database) =>
  database === 'mysql'
    ? mysqlBuild().name
    : { postgres: 'PostgreSQL', pgbouncer: 'Behind PgBouncer' }[database];

async function latency(rounds, run, { pace = 25, count = 100, peers = [] }) {
  const [ours, ...others] = await inTurns([OURS, ...peers], rounds, (subject) =>
    run('latency', { subject, args: [pace, count] }),
  );
  const cells = (name, { medianMs, p99Ms }) => [perSecond(pace), name, ms(medianMs), ms(p99Ms)];
  const peerRows = others.map((other, at) => {
    const ratio = ours.p99Ms / other.p99Ms;
    return [...cells(PEER_NAMES[peers[at]], other), times(ratio) + lossMark(ratio > 1)];
  });
  return [[...cells('nestjs-delay-queue', ours), ''], ...peerRows];
}

function rateRow(label, values, bases) {
  const ratio = times(medianRatio(values, bases));
  return [label, perSecond(median(values)), perSecond(median(bases)), ratio];
}

async function transactions(rounds, run, { forScale = [] }) {
  const [timer, plain, ...others] = await samplesInTurns(
    ['timer', 'plain', ...forScale],
    rounds,
    async (kind) => (await run('transactions', { args: [kind] })).value,
  );
  return [
    rateRow(WRITE_NAMES.timer, timer, plain),
    ...others.map((other, at) => rateRow(WRITE_NAMES[forScale[at]], other, plain)),
  ];
}

async function duplicates(rounds, run, { through, label }) {
  const [results] = await samplesInTurns([through], rounds, () =>
    run('duplicates', { args: [through] }),
  );
  const valuesOf = (key) => results.map((result) => result[key]);
  return [rateRow(label, valuesOf('checks'), valuesOf('inserts'))];
}

async function backlog(_rounds, run) {
  const result = await run('backlog', { args: PERIOD_ENDS_S });
  const counts = PERIOD_ENDS_S.map((endS) => result[`rowsBy${endS}s`]);
  return [[`At ${perSecond(result.value)}`, ...[...counts, result.mostRows].map(figure)]];
}

const TYPEORM = { through: 'typeorm', label: "Through TypeORM's manager" };

/** `measure` resolves to the rows of one part. A part runs on the `database` of its name, by default. */
const TABLES = {
  latency: {
    head: ['Commits', 'Commit to handler', 'Median', 'p99', 'Our p99 against it'],
    measure: latency,
    parts: {
      postgres: { peers: ['pg-boss', 'pg-boss-notify', 'graphile-worker'] },
      busy: { database: 'postgres', pace: 200, count: 400, peers: ['graphile-worker-wide'] },
      pgbouncer: {},
      mysql: {},
    },
  },
  transactions: {
    head: ['32 concurrent transactions', 'Rate', 'With two plain rows', 'Ratio'],
    measure: transactions,
    parts: { postgres: { forScale: ['notify'] }, mysql: {} },
  },
  duplicates: {
    head: ['`outbox.isDuplicate`', 'Rate', 'A bare insert', 'Ratio'],
    measure: duplicates,
    parts: {
      postgres: { through: 'driver', label: 'Through `pg`' },
      'postgres-typeorm': { database: 'postgres', ...TYPEORM },
      mysql: { through: 'driver', label: 'Through `mysql2`' },
      'mysql-typeorm': { database: 'mysql', ...TYPEORM },
    },
  },
  backlog: {
    head: ['Rows in the outbox', ...PERIOD_ENDS_S.map((endS) => `To ${endS} s`), 'Most'],
    measure: backlog,
    parts: { postgres: {}, mysql: {} },
  },
};

const PARTS = Object.entries(TABLES).flatMap(([of, { parts }]) =>
  Object.entries(parts).map(([key, part]) => ({
    of,
    name: `${of}.${key}`,
    database: key,
    ...part,
  })),
);

/** A whole table, such as `latency`, or a part of one, such as `latency.mysql`. */
export const DURABILITY_WORKS = [...Object.keys(TABLES), ...PARTS.map(({ name }) => name)];

/** 0.2.0 has neither MySQL nor `outbox.isDuplicate`. */
const isInBuild = ({ of, database }) =>
  process.env.BENCH_BUILD !== 'released' || (database !== 'mysql' && of !== 'duplicates');

export async function durability(rounds, works) {
  const chosen = PARTS.filter(({ of, name }) => works.includes(of) || works.includes(name));
  const parts = chosen.filter(isInBuild);
  const rowsOf = {};
  for (const [at, part] of parts.entries()) {
    const { of, name, database } = part;
    console.log(`${name} (${at + 1} of ${parts.length})`);
    const rows = await withDatabase(database, (run) => TABLES[of].measure(rounds, run, part));
    (rowsOf[of] ??= []).push(...rows.map((row) => [nameOf(database), ...row]));
  }
  return Object.entries(rowsOf)
    .map(([of, rows]) => table(['Database', ...TABLES[of].head], rows))
    .join('\n\n');
}
