// A Nest endpoint that schedules once for each request, on two queues and on none.
import { gain, ms, perSecond, table, times } from './format.mjs';
import { runOnFreshRedis } from './launch.mjs';
import { median, medianRatio, samplesInTurns } from './tools.mjs';

const ENDPOINTS = { ours: 'nestjs-delay-queue', bullmq: '@nestjs/bullmq', none: 'No queue' };
/** In the order of measuring: the first follows a warm-up at the same number. */
const CONNECTIONS = [50, 1];

export async function http(rounds) {
  const samples = await samplesInTurns(Object.keys(ENDPOINTS), rounds, (queue) =>
    runOnFreshRedis('http', 'endpoint', { args: [queue, ...CONNECTIONS] }),
  );
  const valuesOf = (key) => samples.map((results) => results.map((result) => result[key]));
  const rows = CONNECTIONS.toReversed().flatMap((connections) => {
    const rates = valuesOf(`rateAt${connections}`);
    const delays = valuesOf(`p99MsAt${connections}`);
    return [
      [
        connections,
        'Requests',
        ...rates.map((values) => perSecond(median(values))),
        gain(medianRatio(rates[0], rates[1])),
        times(medianRatio(rates[0], rates[2])),
      ],
      [
        connections,
        'p99 latency',
        ...delays.map((values) => ms(median(values))),
        gain(medianRatio(delays[1], delays[0])),
        times(medianRatio(delays[2], delays[0])),
      ],
    ];
  });
  const ratios = [`Against ${ENDPOINTS.bullmq}`, 'Against no queue'];
  return table(['Connections', 'Figure', ...Object.values(ENDPOINTS), ...ratios], rows);
}
