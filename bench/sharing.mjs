// Several consumer processes on one topic: how they share it, what they cost Redis, and how late
// their messages start.
import { figure, ms, perSecond, table } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';

/** Named like `8at50`: eight processes, and 50 messages a second. */
const instant = (processes, perSecond) => ({
  work: `${processes}at${perSecond}`,
  calls: 'Instant',
  load: { processes, perSecond },
});
/** Any one of the three has the slots to take it all, even at 4 s a call. */
const LIGHT = { processes: 3, perSecond: 20, durationMs: 10_000, concurrency: 100, callMs: 150 };
const CASES = [
  ...[50, 100].flatMap((pace) => [instant(1, pace), instant(8, pace)]),
  instant(8, 500),
  instant(1, 1000),
  instant(8, 1000),
  { work: 'steadyCalls', calls: '150 ms', load: LIGHT },
  { work: 'oneSlowed', calls: '150 ms; 4 s in one', load: { ...LIGHT, slowedMs: 4000 } },
];
const FROZEN = { processes: 8, perSecond: 50 };
export const SHARING_WORKS = [...CASES.map(({ work }) => work), 'frozen'];

const run = (work, load) => runOnFreshRedis('sharing', work, { args: [load] });
const percent = (value) => `${figure(value)}%`;

async function steadyTable(cases) {
  const rows = [];
  for (const { calls, load } of cases) {
    const { busiestPercent, scriptsEach, cpuPercent, medianMs, p99Ms } = await run('steady', load);
    // MONITOR slows Redis, so it has a run of its own.
    const { mostPerSecond } = await run('emptyClaims', load);
    rows.push([
      ...[perSecond(load.perSecond), load.processes, calls, percent(busiestPercent)],
      ...[perSecond(mostPerSecond), figure(scriptsEach), percent(cpuPercent)],
      ...[ms(medianMs), ms(p99Ms)],
    ]);
  }
  const head = [
    ...['Messages', 'Processes', 'Calls', "Busiest process's share"],
    ...['Most empty claims by one', 'Scripts per message', "Redis's CPU, of one core"],
    ...['Median lateness', 'p99 lateness'],
  ];
  return table(head, rows);
}

async function frozenTable() {
  const { freezes, medianMs, worstMs } = await run('frozen', FROZEN);
  return table(
    ['Messages', 'Processes', 'Times one was frozen', 'Median lateness', 'Worst lateness'],
    [[perSecond(FROZEN.perSecond), FROZEN.processes, freezes, ms(medianMs), ms(worstMs)]],
  );
}

export async function sharing(_rounds, works) {
  const cases = CASES.filter(({ work }) => works.includes(work));
  const tables = [];
  if (cases.length > 0) tables.push(await steadyTable(cases));
  if (works.includes('frozen')) tables.push(await frozenTable());
  return tables.join('\n\n');
}
