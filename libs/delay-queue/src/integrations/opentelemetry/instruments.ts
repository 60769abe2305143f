import { context, diag, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import type { Delivery, Instruments, Scheduled } from '../../reporting/telemetry.js';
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
export class OpenTelemetryInstruments implements Instruments {
  constructor(
    private readonly spans: Spans,
    private readonly measures: Measures,
  ) {}

  async scheduling<T extends Scheduled>(
    topic: string,
    count: number,
    send: (headers: Body['headers']) => Promise<T>,
  ): Promise<T> {
    const startMs = performance.now();
    const span = safely(() => this.spans.startSending(topic, count));
    let id: string | undefined;
    let errorType: string | undefined;
    try {
      // The span is not made active: one write to Redis can carry the calls of many requests.
      const result = await send(span && safely(() => this.spans.headersOf(span)));
      if ('id' in result) id = result.id;
      return result;
    } catch (error) {
      errorType = errorTypeOf(error);
      throw error;
    } finally {
      safely(() => this.measures.sent(topic, count, performance.now() - startMs, errorType));
      safely(() => span && this.spans.end(span, { id, errorType }));
    }
  }

  async handling(topic: string, deliveries: readonly Delivery[], run: () => Promise<void>) {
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

  checkedForDuplicate(call: 'isDuplicate' | 'once', isDuplicate: boolean): void {
    safely(() => this.measures.checkedForDuplicate(call, isDuplicate));
  }
}
