import { writeFileSync } from 'node:fs';
import { chart } from './chart.mjs';
import { figure, gain, NAMES, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { median, samplesInTurns, samplesTogether } from './tools.mjs';

const faster = (work, label) => ({ work, label, unit: '/s' });
const smaller = (work, label, unit) => ({ work, label, unit, isLowerBetter: true });
export const ROWS = [
  faster('schedule', 'schedule, 100 callers'),
  faster('scheduleMany', 'scheduleMany'),
  faster('reschedule', 'reschedule, 100 callers'),
  faster('cancel', 'cancel, 100 callers'),
  faster('drainWide', 'drain a due backlog, concurrency 100'),
  faster('drainOne', 'drain, concurrency 1'),
  faster('scheduleOne', 'schedule, one awaited caller'),
  faster('scheduleFirst', 'schedule, one caller, first 3,000 calls'),
  smaller('lateSparse', 'p99 lateness, 14 a second', ' ms'),
  smaller('lateDense', 'p99 lateness, 1,000 a second', ' ms'),
  smaller('bytes', 'Redis bytes per pending message', ' B'),
];
export const COMPARISON_WORKS = ROWS.map(({ work }) => work);

export const subjectsOf = (work) =>
  Object.keys(NAMES).filter((subject) => subject !== 'bee-queue' || work !== 'reschedule');

/** For each of `trials`, the row's value in every round. */
export function valuesOf({ file = 'compared', work }, trials, rounds) {
  const run = async (trial) => (await runOnFreshRedis(file, work, trial)).value;
  // Memory does not vary from run to run.
  if (work === 'bytes') return samplesInTurns(trials, 1, run);
  // This pace leaves the cores idle.
  if (work === 'lateSparse') return samplesTogether(trials, rounds, run);
  return samplesInTurns(trials, rounds, run);
}

export async function comparison(rounds, works, chartPath) {
  const chosen = ROWS.filter(({ work }) => works.includes(work));
  const rows = [];
  for (const [at, row] of chosen.entries()) {
    console.log(`${row.label} (${at + 1} of ${chosen.length})`);
    const trials = subjectsOf(row.work).map((subject) => ({ subject }));
    const [ours, bullmq, bee] = (await valuesOf(row, trials, rounds)).map(median);
    rows.push({ ...row, values: [ours, bullmq, bee] });
  }
  if (chartPath) writeFileSync(chartPath, chart(Object.values(NAMES), rows));
  return table(
    ['Work', ...Object.values(NAMES), 'Against BullMQ', 'Against bee-queue'],
    rows.map(({ label, unit, values, isLowerBetter }) => {
      const [ours, ...peers] = values;
      return [
        label,
        ...values.map((value) => (value ? figure(value) + unit : 'not offered')),
        ...peers.map((peer) => (peer ? gain(isLowerBetter ? peer / ours : ours / peer) : '')),
      ];
    }),
  );
}
