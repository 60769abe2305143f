import { writeFileSync } from 'node:fs';
import { chart } from './chart.mjs';
import { figure, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { inTurns } from './tools.mjs';

const SUBJECTS = ['ours', 'bullmq', 'bee-queue'];
const NAMES = ['nestjs-delay-queue', 'BullMQ', 'bee-queue'];

/** `target` is how many times better than BullMQ the project means to be. */
const faster = (work, label, target) => ({ work, label, target, unit: '/s' });
const smaller = (work, label, target, unit) => ({ work, label, target, unit, isLowerBetter: true });
export const ROWS = [
  faster('schedule', 'schedule, 100 callers', 7),
  faster('scheduleMany', 'scheduleMany', 7),
  faster('reschedule', 'reschedule, 100 callers', 7),
  faster('cancel', 'cancel, 100 callers', 7),
  faster('drainWide', 'drain a due backlog, concurrency 100', 7),
  faster('drainOne', 'drain, concurrency 1', 1.5),
  faster('scheduleOne', 'schedule, one awaited caller', 1),
  faster('scheduleFirst', 'schedule, one caller, first 3,000 calls', 1),
  smaller('lateSparse', 'p99 lateness, 14 a second', 10, ' ms'),
  smaller('lateDense', 'p99 lateness, 1,000 a second', 10, ' ms'),
  smaller('bytes', 'Redis bytes per pending message', 3, ' B'),
];

export const COMPARISON_WORKS = ROWS.map(({ work }) => work);

/** Memory does not vary from run to run. */
export const roundsOf = ({ work }, rounds) => (work === 'bytes' ? 1 : rounds);

async function measure(row, rounds) {
  const subjects = SUBJECTS.filter((one) => one !== 'bee-queue' || row.work !== 'reschedule');
  const results = await inTurns(subjects, roundsOf(row, rounds), (subject) =>
    runOnFreshRedis('compared', row.work, { subject }),
  );
  return { ...row, values: SUBJECTS.map((_, at) => results[at]?.value) };
}

export async function comparison(rounds, works = COMPARISON_WORKS, chartPath) {
  const chosen = ROWS.filter(({ work }) => works.includes(work));
  const rows = [];
  for (const [at, row] of chosen.entries()) {
    console.log(`${row.label} (${at + 1} of ${chosen.length})`);
    rows.push(await measure(row, rounds));
  }
  if (chartPath) writeFileSync(chartPath, chart(NAMES, rows));
  return table(
    ['Work', ...NAMES, 'Against BullMQ', 'Against bee-queue', 'Target against BullMQ'],
    rows.map(({ label, unit, values, target, isLowerBetter }) => {
      const [ours, ...peers] = values;
      const gains = peers.map((peer) => peer && (isLowerBetter ? peer / ours : ours / peer));
      return [
        label,
        ...values.map((value) => (value ? figure(value) + unit : 'not offered')),
        ...gains.map((gain) => (gain ? `${figure(gain)}×${gain < 1 ? ' (**we lose**)' : ''}` : '')),
        `${target}×: ${gains[0] >= target ? 'met' : '**missed**'}`,
      ];
    }),
  );
}
