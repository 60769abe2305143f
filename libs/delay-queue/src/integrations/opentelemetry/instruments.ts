import { context, diag, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import type { Delivery, Handling, Link, Scheduling } from '../../reporting/chain.js';
import type { Instruments } from '../../reporting/telemetry.js';
import type { Body } from '../../values/payload.js';
import { errorTypeOf } from './conventions.js';
import type { Measures } from './measures.js';
import type { Spans } from './spans.js';

/** The SDK lets what a sampler, a processor or a propagator throws reach its caller. */
function safely<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    diag.error('nestjs-delay-queue could not record telemetry', error);
    return undefined;
  }
}

/** Records the queue's work, and never changes its order or its results. */
export class OpenTelemetryInstruments implements Instruments, Link {
  constructor(
    private readonly spans: Spans,
    private readonly measures: Measures,
  ) {}

  async scheduling<T>(
    { topic, count, isSeries, isDeferred }: Scheduling,
    send: (headers: Body['headers']) => Promise<T>,
  ): Promise<T> {
    // Every occurrence for years would link to the one span that declared the series.
    if (isSeries) return send(undefined);
    const startMs = performance.now();
    const span = safely(() => this.spans.startSending(topic, count));
    let id: string | undefined;
    let errorType: string | undefined;
    try {
      // The span is not made active: one write to Redis can carry the calls of many requests.
      const result = await send(span && safely(() => this.spans.headersOf(span)));
      ({ id } = result as { id?: string });
      return result;
    } catch (error) {
      errorType = errorTypeOf(error);
      throw error;
    } finally {
      if (!isDeferred) safely(() => this.measures.sent(topic, count, errorType));
      safely(() => this.measures.called(topic, performance.now() - startMs, errorType));
      safely(() => span && this.spans.end(span, { id, errorType }));
    }
  }

  async handling({ topic, kind, deliveries }: Handling, run: () => Promise<void>) {
    // A notice is no attempt at the message, and would be counted as one.
    if (kind === 'notice') return run();
    const startMs = performance.now();
    safely(() => this.measures.delivered('process', topic, deliveries));
    const span = safely(() => this.spans.startDelivery('process', topic, deliveries));
    let errorType: string | undefined;
    try {
      await context.with(span ? trace.setSpan(ROOT_CONTEXT, span) : ROOT_CONTEXT, run);
    } catch (error) {
      errorType = errorTypeOf(error);
      throw error;
    } finally {
      safely(() => this.measures.processed(topic, performance.now() - startMs, errorType));
      safely(() => span && this.spans.end(span, { errorType }));
    }
  }

  taken(topic: string, delivery: Delivery): void {
    safely(() => this.measures.delivered('receive', topic, [delivery]));
    safely(() => this.spans.end(this.spans.startDelivery('receive', topic, [delivery])));
  }

  relayed(topic: string, count: number): void {
    safely(() => this.measures.sent(topic, count));
  }

  checkedForDuplicate(call: 'isDuplicate' | 'once', isDuplicate: boolean): void {
    safely(() => this.measures.checkedForDuplicate(call, isDuplicate));
  }
}
