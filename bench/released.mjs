// Today's code against the released commit's, on the workloads of other sections.
import { ROWS as COMPARED_ROWS, valuesOf } from './comparison.mjs';
import { DUPLICATE_ROWS } from './duplicates.mjs';
import { figure, lossMark, table } from './format.mjs';
import { median, percentile } from './tools.mjs';

const RELEASE = '0.2.0';
const BUILDS = ['released', 'current'];

const GROUPED = { unit: '/s', file: 'groups', trial: { subject: 'ours-grouped' } };
const WITH_HISTORY = { unit: '/s', file: 'history', trial: { args: ['full'] } };

const ROWS = [
  ...COMPARED_ROWS,
  {
    ...GROUPED,
    name: 'groupsSchedule',
    work: 'schedule',
    label: 'schedule in groups, 100 callers',
  },
  { ...GROUPED, name: 'groupsDrain', work: 'drainWide', label: 'drain groups, concurrency 100' },
  {
    ...WITH_HISTORY,
    name: 'historyWide',
    work: 'drainWide',
    label: 'drain with history, concurrency 100',
  },
  {
    ...WITH_HISTORY,
    name: 'historyOne',
    work: 'drainOne',
    label: 'drain with history, concurrency 1',
  },
  ...Object.entries(DUPLICATE_ROWS)
    // The bare ones run none of this library.
    .filter(([work]) => !work.startsWith('bare'))
    .map(([work, label]) => ({ work, label, unit: '/s', file: 'duplicates' })),
];
const nameOf = ({ name, work }) => name ?? work;
export const RELEASED_WORKS = ROWS.map(nameOf);

/** The machine's speed drifts, so each round's two values are compared with each other. */
function cellsOf({ label, unit, isLowerBetter }, before, now) {
  const ratios = now.map((value, at) => (isLowerBetter ? before[at] / value : value / before[at]));
  const [low, ratio, high] = [0.25, 0.5, 0.75].map((share) => percentile(ratios, share));
  const medians = [before, now].map((values) => figure(median(values)) + unit);
  const mark = lossMark(Number(high.toFixed(2)) < 1);
  const spread = ratios.length > 1 ? `${low.toFixed(2)} to ${high.toFixed(2)}` : '';
  return [label, ...medians, `${ratio.toFixed(2)}×${mark}`, spread];
}

export async function released(rounds, works) {
  const rows = ROWS.filter((row) => works.includes(nameOf(row)));
  const cells = [];
  for (const [at, row] of rows.entries()) {
    console.log(`${row.label} (${at + 1} of ${rows.length})`);
    const trials = BUILDS.map((build) => ({ ...row.trial, build }));
    cells.push(cellsOf(row, ...(await valuesOf(row, trials, rounds))));
  }
  return table(['Work', RELEASE, 'Today', 'Ratio', 'Middle half of the rounds'], cells);
}
