// Today's code against the released commit's, on the workloads of other sections.
import { RELEASES } from '../test/support/released.mjs';
import { roundsOf, ROWS as COMPARED_ROWS } from './comparison.mjs';
import { figure, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { DUPLICATE_ROWS } from './sections.mjs';
import { percentile, samplesInTurns } from './tools.mjs';

const LEAST_RATIO = 0.9;
/** About half the comparison's, which halves the length of a run too. */
const WARM_UP_MS = 800;

const ROWS = [
  ...COMPARED_ROWS.map((row) => ({ ...row, file: 'compared', args: [WARM_UP_MS] })),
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
  const medians = [before, now].map((values) => figure(percentile(values, 0.5)) + unit);
  const mark = ratio < LEAST_RATIO ? ': **missed**' : '';
  const spread = ratios.length > 1 ? `${low.toFixed(2)} to ${high.toFixed(2)}` : '';
  return [label, ...medians, `${ratio.toFixed(2)}×${mark}`, spread];
}

export async function released(rounds, works = RELEASED_WORKS) {
  const rows = ROWS.filter(({ work }) => works.includes(work));
  const cells = [];
  for (const [at, row] of rows.entries()) {
    console.log(`${row.label} (${at + 1} of ${rows.length})`);
    const samples = await samplesInTurns(['released', 'current'], roundsOf(row, rounds), (build) =>
      runOnFreshRedis(row.file, row.work, { build, args: row.args }),
    );
    cells.push(cellsOf(row, ...samples.map((results) => results.map(({ value }) => value))));
  }
  const release = `Released (${RELEASES.at(-1).slice(0, 7)})`;
  return table(['Work', release, 'Today', 'Ratio', 'Middle half of the rounds'], cells);
}
