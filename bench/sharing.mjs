// Several consumer processes on one topic: what they cost Redis, and how late their messages start.
import { figure, ms, perSecond, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';

/** Named like `8at50`: eight processes, and 50 messages a second. */
const CASES = [50, 100, 1000].flatMap((pace) =>
  [1, 8].map((processes) => ({ work: `${processes}at${pace}`, processes, pace })),
);
const FROZEN = { processes: 8, pace: 50 };
export const SHARING_WORKS = [...CASES.map(({ work }) => work), 'frozen'];

const run = (work, { processes, pace }) =>
  runOnFreshRedis('sharing', work, { args: [processes, pace] });

async function steadyTable(cases) {
  const rows = [];
  for (const one of cases) {
    const { scriptsEach, cpuPercent, medianMs, p99Ms } = await run('steady', one);
    const costs = [figure(scriptsEach), `${figure(cpuPercent)}%`];
    rows.push([perSecond(one.pace), one.processes, ...costs, ms(medianMs), ms(p99Ms)]);
  }
  const costs = ['Scripts per message', "Redis's CPU, of one core"];
  return table(['Messages', 'Processes', ...costs, 'Median lateness', 'p99 lateness'], rows);
}

async function frozenTable() {
  const { freezes, medianMs, worstMs } = await run('frozen', FROZEN);
  return table(
    ['Messages', 'Processes', 'Times one was frozen', 'Median lateness', 'Worst lateness'],
    [[perSecond(FROZEN.pace), FROZEN.processes, freezes, ms(medianMs), ms(worstMs)]],
  );
}

export async function sharing(_rounds, works) {
  const cases = CASES.filter(({ work }) => works.includes(work));
  const tables = [];
  if (cases.length > 0) tables.push(await steadyTable(cases));
  if (works.includes('frozen')) tables.push(await frozenTable());
  return tables.join('\n\n');
}
