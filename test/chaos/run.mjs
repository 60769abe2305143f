// npm run chaos -- [--seed N] [--minutes M] [--messages N] [--faults N] [--build released] [--json]
// npm run chaos -- --outbox [--database mysql] [--seed N] [--minutes M] [--transactions N] [--faults N] [--build released] [--json]
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildLibrary } from '../../scripts/support/setup.mjs';
import { BUILDS } from '../support/released.mjs';
import { Checker } from './checker.mjs';
import { readHistories } from './history.mjs';
import { LABELS, OUTBOX_LABELS } from './labels.mjs';
import { OutboxChecker } from './outbox/checker.mjs';

/** A repeated id has thousands of calls. */
const MAX_DETAIL_LENGTH = 2000;

const DATABASES = ['postgres', 'mysql'];

/** A scenario is imported late, when there is a library for it to import. */
const RUNS = {
  queue: {
    unit: 'messages',
    perMinute: { count: 60_000, faults: 50 },
    labels: LABELS,
    Checker,
    importScenario: async () => (await import('./scenario.mjs')).Scenario,
  },
  outbox: {
    unit: 'transactions',
    perMinute: { count: 20_000, faults: 25 },
    labels: OUTBOX_LABELS,
    Checker: OutboxChecker,
    importScenario: async () => (await import('./outbox/scenario.mjs')).OutboxScenario,
  },
};

function readGoals() {
  const text = { type: 'string' };
  const { values } = parseArgs({
    options: {
      seed: text,
      minutes: text,
      messages: text,
      transactions: text,
      outbox: { type: 'boolean' },
      database: text,
      faults: text,
      build: { type: 'string', default: 'current' },
      json: { type: 'boolean' },
    },
  });
  const read = (name, fallback, least) => {
    const value = Number(values[name]?.replace(/[,_](?=\d{3}\b)/g, '') ?? fallback);
    if (value >= least && value < Infinity) return value;
    throw new Error(`--${name} must be a number, ${least} or more.`);
  };
  if (!BUILDS.includes(values.build)) throw new Error(`--build must be ${BUILDS.join(' or ')}.`);
  if (values.outbox && values.messages) throw new Error('With --outbox, give --transactions.');
  if (!values.outbox && values.transactions) throw new Error('--transactions needs --outbox.');
  if (!values.outbox && values.database) throw new Error('--database needs --outbox.');
  const { database = 'postgres' } = values;
  if (!DATABASES.includes(database))
    throw new Error(`--database must be ${DATABASES.join(' or ')}.`);
  if (database === 'mysql' && values.build === 'released')
    throw new Error('The released build has no outbox on MySQL.');
  const run = RUNS[values.outbox ? 'outbox' : 'queue'];
  const minutes = read('minutes', 1, 0.01);
  return {
    run,
    seed: read('seed', randomInt(1e6), 0),
    minutes,
    count: read(run.unit, Math.ceil(run.perMinute.count * minutes), 1),
    faults: read('faults', Math.ceil(run.perMinute.faults * minutes), 0),
    build: values.build,
    database,
    json: values.json,
  };
}

function print({ figures, violations, seconds }, labels) {
  const line = (label, count) =>
    console.log(label.padEnd(38) + count.toLocaleString('en').padStart(10));
  for (const [name, label] of Object.entries(labels)) line(label, figures[name]);
  const faults = Object.entries(figures.faults).sort();
  line(
    'faults',
    faults.reduce((sum, [, count]) => sum + count, 0),
  );
  for (const [kind, count] of faults) line(`  ${kind}`, count);
  line('seconds', seconds);
  line('violations', violations.length);
  for (const kind of new Set(violations.map((one) => one.kind))) {
    const found = violations.filter((one) => one.kind === kind);
    line(`  ${kind}`, found.length);
    console.log(`    ${JSON.stringify(found[0].detail).slice(0, MAX_DETAIL_LENGTH)}`);
  }
}

let goals;
try {
  goals = readGoals();
} catch (error) {
  console.error(error.message);
  process.exit(2);
}
if (goals.build === 'current') buildLibrary();
process.env.CHAOS_BUILD = goals.build;
const { run, seed, minutes, count, faults, build, database } = goals;
const Scenario = await run.importScenario();

const dir = mkdtempSync(join(tmpdir(), 'dq-chaos-'));
console.error(
  `--seed ${seed} --minutes ${minutes} --${run.unit} ${count} --faults ${faults} --build ${build}` +
    (run === RUNS.outbox ? ` --outbox --database ${database}` : ''),
);
const startMs = performance.now();
const scenario = new Scenario(goals, dir);
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => void scenario.stop().finally(() => process.exit(1)));
}
await scenario.run();

const checker = new run.Checker();
await readHistories(dir, (event) => checker.add(event));
const result = { ...checker.verdict(), seconds: Math.round((performance.now() - startMs) / 1000) };
if (goals.json)
  console.log(JSON.stringify({ ...result, violations: result.violations.slice(0, 20) }));
else print(result, run.labels);

if (result.violations.length === 0) rmSync(dir, { recursive: true });
else console.error(`The history is in ${dir}`);
process.exitCode = result.violations.length === 0 ? 0 : 1;
