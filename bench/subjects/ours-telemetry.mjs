import { importIntegration } from '../../test/support/integration-builds.mjs';
import * as ours from './ours.mjs';

const { DelayQueueTelemetryModule } = await importIntegration(
  process.env.BENCH_BUILD,
  'opentelemetry',
);

export const open = (port, topic) => ours.open(port, topic, [DelayQueueTelemetryModule]);
