// npm run chaos -- [--seed N] [--minutes M] [--messages N] [--faults N] [--build released] [--json]
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildLibrary } from '../../scripts/support/setup.mjs';
import { BUILDS } from '../support/released.mjs';
import { Checker } from './checker.mjs';
import { readHistories } from './history.mjs';

/** A repeated id has thousands of calls. */
const MAX_DETAIL_LENGTH = 2000;
const LABELS = {
  confirmed: 'messages confirmed',
  delivered: '  delivered',
  dead: '  dead',
  removed: '  cancelled or replaced',
  lost: '  lost',
  redelivered: 'redelivered after a lost lease',
  handledAgain: 'handled successfully more than once',
  unknown: 'calls with an unknown outcome',
  notApplied: 'calls refused as not applied',
  occurrences: 'occurrences of series',
  duplicateIds: 'ids checked for duplicates',
  groups: 'groups',
  groupClaims: 'attempts in groups',
  groupsFilled: "  that took a group's last slot",
  windowsFilled: "  that filled a group's rate window",
  groupLeasesLost: '  that followed a lost lease',
  holds: '  that kept an ordered group held',
  moved: '  whose id came from another group',
  orderedPairs: 'pairs whose order was checked',
  deaths: 'deaths seen on topics with @OnDead',
  deathsByLeases: '  by lost leases',
  deathsOverwritten: '  then scheduled again or cancelled',
  noticesOutliving: '    before the notice was handled',
  noticesDropped: '  whose notice lost five leases',
  notices: 'notices handled',
  noticesAlone: '  of deaths seen in no other way',
  noticesFailed: 'calls of @OnDead that threw',
  noticesRepeated: 'calls of @OnDead after a success',
  undisturbedCalls: 'calls that had to succeed',
  undisturbedRuns: 'successes that had to be final',
  undisturbedBlocks: '  by handlers that block',
  excused: 'failures excused by a slow machine',
};

function readGoals() {
  const text = { type: 'string' };
  const { values } = parseArgs({
    options: {
      seed: text,
      minutes: text,
      messages: text,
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
  const minutes = read('minutes', 1, 0.01);
  return {
    seed: read('seed', randomInt(1e6), 0),
    minutes,
    messages: read('messages', Math.ceil(60_000 * minutes), 1),
    faults: read('faults', Math.ceil(50 * minutes), 0),
    build: values.build,
    json: values.json,
  };
}

function print({ figures, violations, seconds }) {
  const line = (label, count) =>
    console.log(label.padEnd(38) + count.toLocaleString('en').padStart(10));
  for (const [name, label] of Object.entries(LABELS)) line(label, figures[name]);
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
// Only now is there a library for it to import.
const { Scenario } = await import('./scenario.mjs');

const dir = mkdtempSync(join(tmpdir(), 'dq-chaos-'));
const { seed, minutes, messages, faults, build } = goals;
console.error(
  `--seed ${seed} --minutes ${minutes} --messages ${messages} --faults ${faults} --build ${build}`,
);
const startMs = performance.now();
const scenario = new Scenario(goals, dir);
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => void scenario.stop().finally(() => process.exit(1)));
}
await scenario.run();

const checker = new Checker();
await readHistories(dir, (event) => checker.add(event));
const result = { ...checker.verdict(), seconds: Math.round((performance.now() - startMs) / 1000) };
if (goals.json)
  console.log(JSON.stringify({ ...result, violations: result.violations.slice(0, 20) }));
else print(result);

if (result.violations.length === 0) rmSync(dir, { recursive: true });
else console.error(`The history is in ${dir}`);
process.exitCode = result.violations.length === 0 ? 0 : 1;
