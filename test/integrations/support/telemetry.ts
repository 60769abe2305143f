import { context, metrics, propagation, trace } from '@opentelemetry/api';
import { PrometheusExporter } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import { InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';
import { DelayQueueTelemetryModule } from 'nestjs-delay-queue/opentelemetry';
import { closeApps } from '../../support/app.js';
import { freePort } from '../../support/redis-server.js';
import { until } from '../../support/waiting.js';
import { startHost } from './host.js';

const providersInUse = [];

export const startObserved = (options, providers = []) =>
  startHost(options, { imports: [DelayQueueTelemetryModule], providers });

/** Registers the real tracing SDK. `named` waits for `count` ended spans of a name. */
export function startTracing({ spanProcessors = [], propagator, ...config } = {}) {
  const exporter = new InMemorySpanExporter();
  const provider = new NodeTracerProvider({
    ...config,
    spanProcessors: [new SimpleSpanProcessor(exporter), ...spanProcessors],
  });
  provider.register({ propagator });
  providersInUse.push(provider);
  const named = (name, count = 1) =>
    until(() => {
      const spans = exporter.getFinishedSpans().filter((span) => span.name === name);
      return spans.length >= count && spans;
    });
  return { tracer: trace.getTracer('test'), named, all: () => exporter.getFinishedSpans() };
}

/** Registers the real metrics SDK, and returns a function that scrapes it over HTTP. */
export async function startMetrics({ views } = {}) {
  const port = await freePort();
  const exporter = new PrometheusExporter({ host: '127.0.0.1', port, preventServerStart: true });
  const provider = new MeterProvider({ readers: [exporter], views });
  await exporter.startServer();
  metrics.setGlobalMeterProvider(provider);
  providersInUse.push(provider);

  return async function scrape() {
    const headers = { connection: 'close' };
    const text = await (await fetch(`http://127.0.0.1:${port}/metrics`, { headers })).text();
    const lines = text.split('\n');
    /** The sum of the series of that name whose lines hold every part; `undefined` if none does. */
    const value = (name, ...parts) =>
      lines
        .filter((line) => line.startsWith(name) && '{ '.includes(line[name.length]))
        .filter((line) => parts.every((part) => line.includes(part)))
        .reduce((sum = 0, line) => sum + Number(line.split(' ').at(-1)), undefined);
    return { text, value };
  };
}

export async function stopTelemetry() {
  await closeApps();
  await Promise.all(providersInUse.splice(0).map((provider) => provider.shutdown()));
  for (const api of [context, metrics, propagation, trace]) api.disable();
}
