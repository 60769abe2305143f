// Today's code against the released commit's, on the workloads of other sections.
import { RELEASES } from '../test/support/released.mjs';
import { roundsOf, ROWS as COMPARED_ROWS } from './comparison.mjs';
import { figure, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { DUPLICATE_ROWS } from './sections.mjs';
import { inTurns } from './tools.mjs';

const TOLERANCE = 0.1;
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

function cellsOf({ label, unit, isLowerBetter }, before, now) {
  const ratio = isLowerBetter ? before / now : now / before;
  const loss = (isLowerBetter ? now - before : before - now) / before;
  const mark = loss > TOLERANCE ? ` (**${(100 * loss).toFixed(1)}% worse**)` : '';
  return [label, figure(before) + unit, figure(now) + unit, `${ratio.toFixed(2)}×${mark}`];
}

export async function released(rounds, works = RELEASED_WORKS) {
  const rows = ROWS.filter(({ work }) => works.includes(work));
  const cells = [];
  for (const [at, row] of rows.entries()) {
    console.log(`${row.label} (${at + 1} of ${rows.length})`);
    const [before, now] = await inTurns(['released', 'current'], roundsOf(row, rounds), (build) =>
      runOnFreshRedis(row.file, row.work, { build, args: row.args }),
    );
    cells.push(cellsOf(row, before.value, now.value));
  }
  return table(['Work', `Released (${RELEASES.at(-1).slice(0, 7)})`, 'Today', 'Ratio'], cells);
}
