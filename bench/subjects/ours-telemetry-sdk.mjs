// The module under an SDK that records everything. Its exporters count what they get, and drop it.
import { metrics } from '@opentelemetry/api';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';

export { open } from './ours-telemetry.mjs';

const SUCCESS = { code: 0 };
const counts = { spans: {}, metrics: 0 };

const exporterOf = (count) => ({
  export(items, done) {
    count(items);
    done(SUCCESS);
  },
  forceFlush: async () => {},
  shutdown: async () => {},
});
const spanExporter = exporterOf((spans) => {
  for (const { name } of spans) counts.spans[name] = (counts.spans[name] ?? 0) + 1;
});
const metricExporter = exporterOf(({ scopeMetrics }) => {
  counts.metrics += scopeMetrics.flatMap((scope) => scope.metrics).length;
});

const tracers = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(spanExporter)] });
tracers.register();
const meters = new MeterProvider({
  readers: [new PeriodicExportingMetricReader({ exporter: metricExporter })],
});
metrics.setGlobalMeterProvider(meters);

/** How many spans of each name have been exported, and how many metrics. */
export async function exported() {
  await Promise.all([tracers.forceFlush(), meters.forceFlush()]);
  return counts;
}
