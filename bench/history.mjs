// What `history` costs a drain, and whether Redis's memory levels off under `keepDead`.
import { figure, perSecond, table, times } from './format.mjs';
import { runOnFreshRedis, runTrial, withServers } from './launch.mjs';
import { median, medianRatio, samplesInTurns } from './tools.mjs';

const PERIOD_ENDS_S = [5, 10, 15, 20, 25, 30];

const DRAINS = { drainWide: 'drain, concurrency 100', drainOne: 'drain, concurrency 1' };
const FILLS = { below: 'below `max`', full: 'at `max`' };
export const HISTORY_WORKS = [...Object.keys(DRAINS), 'levelling'];

async function drainRows(work, rounds) {
  const [off, ...others] = await samplesInTurns(
    ['off', ...Object.keys(FILLS)],
    rounds,
    async (state) => (await runOnFreshRedis('history', work, { args: [state] })).value,
  );
  return Object.values(FILLS).map((fill, at) => [
    `${DRAINS[work]}, ${fill}`,
    perSecond(median(others[at])),
    perSecond(median(off)),
    times(medianRatio(others[at], off)),
  ]);
}

function memoryRow(label, result) {
  const megabytes = PERIOD_ENDS_S.map((endS) => result[`mbBy${endS}s`]);
  // The first period includes the filling.
  const percent = 100 * (megabytes.at(-1) / megabytes[1] - 1);
  return [label, ...megabytes.map((value) => `${figure(value)} MB`), `${percent.toFixed(1)}%`];
}

/** Side by side, since the pace is fixed and leaves the cores mostly idle. */
function levelling() {
  return withServers(2, async (servers) => {
    const [limited, unlimited] = await Promise.all(
      ['keepDead', 'forEver'].map((letters, at) =>
        runTrial('history', 'levelling', {
          server: servers[at],
          args: [letters, ...PERIOD_ENDS_S],
        }),
      ),
    );
    return table(
      ["Redis's memory", ...PERIOD_ENDS_S.map((endS) => `To ${endS} s`), 'Growth'],
      [memoryRow('`history` and `keepDead`', limited), memoryRow('`history` alone', unlimited)],
    );
  });
}

export async function history(rounds, works) {
  const rows = [];
  for (const work of works.filter((one) => one in DRAINS)) {
    console.log(DRAINS[work]);
    rows.push(...(await drainRows(work, rounds)));
  }
  const tables = [];
  if (rows.length > 0) tables.push(table(['Work', 'With history', 'Without', 'Ratio'], rows));
  if (works.includes('levelling')) {
    console.log('memory under a steady load');
    tables.push(await levelling());
  }
  return tables.join('\n\n');
}
