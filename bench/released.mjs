// Today's code against the released commit's, on the workloads of other sections.
import { ROWS as COMPARED_ROWS, valuesOf } from './comparison.mjs';
import { DUPLICATE_ROWS } from './duplicates.mjs';
import { figure, lossMark, table } from './format.mjs';
import { median, percentile } from './tools.mjs';

const RELEASE = '0.1.0';
const TRIALS = [{ build: 'released' }, { build: 'current' }];

const ROWS = [
  ...COMPARED_ROWS,
  ...Object.entries(DUPLICATE_ROWS)
    // The bare ones run none of this library.
    .filter(([work]) => !work.startsWith('bare'))
    .map(([work, label]) => ({ work, label, unit: '/s', file: 'duplicates' })),
];
export const RELEASED_WORKS = ROWS.map(({ work }) => work);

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
  const rows = ROWS.filter(({ work }) => works.includes(work));
  const cells = [];
  for (const [at, row] of rows.entries()) {
    console.log(`${row.label} (${at + 1} of ${rows.length})`);
    cells.push(cellsOf(row, ...(await valuesOf(row, TRIALS, rounds))));
  }
  return table(['Work', RELEASE, 'Today', 'Ratio', 'Middle half of the rounds'], cells);
}
