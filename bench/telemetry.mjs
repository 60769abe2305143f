// What the OpenTelemetry module costs, without an SDK and with one.
import { ROWS } from './comparison.mjs';
import { perSecond, table, times } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { median, medianRatio, samplesInTurns } from './tools.mjs';

const SUBJECTS = {
  ours: 'Without the module',
  'ours-telemetry': 'The module, no SDK',
  'ours-telemetry-sdk': 'The module and an SDK',
};
export const TELEMETRY_WORKS = ['scheduleOne', 'schedule', 'drainOne', 'drainWide'];

export async function telemetry(rounds, works) {
  const rows = [];
  for (const work of works) {
    const [without, ...others] = await samplesInTurns(
      Object.keys(SUBJECTS),
      rounds,
      async (subject) => (await runOnFreshRedis('telemetry', work, { subject })).value,
    );
    rows.push([
      ROWS.find((row) => row.work === work).label,
      perSecond(median(without)),
      ...others.map(
        (rates) => `${perSecond(median(rates))} (${times(medianRatio(rates, without))})`,
      ),
    ]);
  }
  return table(['Work', ...Object.values(SUBJECTS)], rows);
}
