// Waiting, progress, pools, `handle` and results, and what they cost a topic that uses none of them.
import assert from 'node:assert/strict';
import { findBuild, nameOfBuild, prepareBuild } from './builds.mjs';
import { ROWS as COMPARED_ROWS } from './comparison.mjs';
import { figure, lossMark, NAMES, perSecond, table, times } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { median, samplesInTurns } from './tools.mjs';

/** The last commit without these features. */
const BEFORE = '928d482';

const PLAIN = { name: 'One topic, decorated, no pool', file: 'compared', work: 'drainWide' };
const HISTORY = { name: '`history` alone', file: 'features', work: 'history' };

const row = (work, label, base, target) => ({ file: 'features', work, label, base, target });
const againstBullmq = (work, label, target) =>
  row(work, label, { name: NAMES.bullmq, file: 'features', work, subject: 'bullmq' }, target);

const USING = [
  againstBullmq('waitOne', 'schedule and wait, one caller', 1),
  againstBullmq('waitWide', 'schedule and wait, 100 callers', 3),
  againstBullmq('wait10k', 'schedule and wait for 10 KB, one caller'),
  againstBullmq('wait500k', 'schedule and wait for 500 KB, one caller'),
  againstBullmq('progress', 'drain with one `progress` call each', 3),
  row('pool', 'drain 12 topics in one pool', PLAIN, 0.7),
  row('poolRate', 'drain in a pool whose rate limit does not bind', PLAIN),
  row('handle', 'drain through `queue.handle`', PLAIN),
  row('result', 'drain with `history.result`', HISTORY),
];
const UNUSED_WORKS = ['scheduleOne', 'schedule', 'cancel', 'drainOne', 'drainWide'];

export const FEATURES_WORKS = [...USING.map(({ work }) => work), ...UNUSED_WORKS];

/** The subjects that can do a work of workloads/features.mjs. */
export const FEATURE_SUBJECTS = Object.fromEntries([
  ...USING.map(({ work, base }) => [work, base.subject ? ['ours', base.subject] : ['ours']]),
  [HISTORY.work, ['ours']],
]);

function unusedRows(works, against) {
  if (works.length === 0) return [];
  const build = findBuild(against);
  assert.ok(
    build,
    `git knows no commit ${against}. A shallow clone needs \`git fetch --unshallow\`.`,
  );
  prepareBuild(build);
  return works.map((work) => ({
    file: 'compared',
    work,
    label: `none of these: ${COMPARED_ROWS.find((one) => one.work === work).label}`,
    base: { name: `\`${nameOfBuild(build)}\``, file: 'compared', work, build },
    target: 0.95,
  }));
}

/** The machine's speed drifts, so each round's two values are compared with each other. */
function cellsOf({ label, base, target }, rates, baseRates) {
  const ratios = rates.map((rate, round) => rate / baseRates[round]);
  const ratio = median(ratios);
  return [
    label,
    perSecond(median(rates)),
    `${base.name}: ${perSecond(median(baseRates))}`,
    times(ratio) + lossMark(base.subject && ratio < 1),
    ratios.length > 1 ? `${figure(Math.min(...ratios))} to ${figure(Math.max(...ratios))}` : '',
    target ? times(target) + (ratio < target ? ' (**missed**)' : '') : '',
  ];
}

export async function features(rounds, works, _, against = BEFORE) {
  const isChosen = (work) => works.includes(work);
  const rows = [
    ...USING.filter(({ work }) => isChosen(work)),
    ...unusedRows(UNUSED_WORKS.filter(isChosen), against),
  ];
  const run = async ({ file, work, subject, build }) =>
    (await runOnFreshRedis(file, work, { subject, build })).value;
  const cells = [];
  // Rows with the same base take turns with one measurement of it.
  for (const base of new Set(rows.map((one) => one.base))) {
    const cases = rows.filter((one) => one.base === base);
    console.log(cases.map(({ label }) => label).join('; '));
    const [baseRates, ...rates] = await samplesInTurns([base, ...cases], rounds, run);
    cells.push(...cases.map((one, at) => cellsOf(one, rates[at], baseRates)));
  }
  return table(['Work', 'Rate', 'Against', 'Ratio', 'Range of the rounds', 'Target'], cells);
}
