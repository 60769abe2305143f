import {
  type Attributes,
  isSpanContextValid,
  type Link,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
  type Tracer,
} from '@opentelemetry/api';
import type { Delivery } from '../../reporting/chain.js';
import type { Body } from '../../values/payload.js';
import { operationAttributes } from './conventions.js';

const MESSAGE_ID = 'messaging.message.id';
const BATCH_SIZE = 'messaging.batch.message_count';

const deliveryAttributes = ({ id, attempt, latenessMs }: Delivery): Attributes => ({
  [MESSAGE_ID]: id,
  'delay_queue.attempt': attempt,
  'delay_queue.lateness': latenessMs / 1000,
});

function linkToSender(delivery: Delivery): Link[] {
  if (!delivery.headers) return [];
  const context = trace.getSpanContext(propagation.extract(ROOT_CONTEXT, delivery.headers));
  if (!context || !isSpanContextValid(context)) return [];
  return [{ context, attributes: deliveryAttributes(delivery) }];
}

/** Makes the spans, and carries a sender's context through a message's headers. */
export class Spans {
  constructor(private readonly tracer: Tracer) {}

  startSending(topic: string, count: number): Span {
    const attributes = operationAttributes('send', topic);
    if (count > 1) attributes[BATCH_SIZE] = count;
    return this.tracer.startSpan(`send ${topic}`, { kind: SpanKind.PRODUCER, attributes });
  }

  /** From a context that holds the span alone: baggage can be personal, and would be kept for days. */
  headersOf(span: Span): Body['headers'] {
    const headers: Record<string, string> = {};
    propagation.inject(trace.setSpan(ROOT_CONTEXT, span), headers);
    return Object.keys(headers).length > 0 ? headers : undefined;
  }

  /**
   * Starts a trace of its own, since the sender's may have ended days ago. The active context is no
   * parent either: it is that of whichever call happened to wake the consumer.
   */
  startDelivery(operation: 'receive' | 'process', topic: string, deliveries: readonly Delivery[]) {
    const options = {
      kind: operation === 'process' ? SpanKind.CONSUMER : SpanKind.CLIENT,
      links: deliveries.flatMap(linkToSender),
      attributes: {
        ...operationAttributes(operation, topic),
        ...(deliveries.length === 1
          ? deliveryAttributes(deliveries[0]!)
          : { [BATCH_SIZE]: deliveries.length }),
      },
    };
    return this.tracer.startSpan(`${operation} ${topic}`, options, ROOT_CONTEXT);
  }

  end(span: Span, { id, errorType }: { id?: string; errorType?: string } = {}): void {
    if (id !== undefined) span.setAttribute(MESSAGE_ID, id);
    if (errorType !== undefined) {
      span.setAttribute('error.type', errorType).setStatus({ code: SpanStatusCode.ERROR });
    }
    span.end();
  }
}
