import type { Attributes, Counter, Histogram, Meter } from '@opentelemetry/api';
import type { Events } from '../../reporting/events.js';
import type { Delivery } from '../../reporting/chain.js';
import { type Operation, operationAttributes, topicAttributes } from './conventions.js';

/** The boundaries that the messaging conventions advise. */
const DURATION_BUCKETS_S = [
  0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10,
];
/** From an idle queue's millisecond to an outage's hour. */
const LATENESS_BUCKETS_S = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 5, 15, 60, 300, 900, 3600];

const OUTCOMES = {
  completed: 'completed',
  retrying: 'retrying',
  dead: 'dead',
  leaseLost: 'lease_lost',
} as const;

function labelsOf(operation: Operation, topic: string, errorType?: string): Attributes {
  const labels = operationAttributes(operation, topic);
  if (errorType !== undefined) labels['error.type'] = errorType;
  return labels;
}

/** The counters and histograms of this process. No label holds an id or a part of a payload. */
export class Measures {
  private readonly sentMessages: Counter;
  private readonly consumedMessages: Counter;
  private readonly outcomes: Counter;
  private readonly duplicateChecks: Counter;
  private readonly sendDuration: Histogram;
  private readonly processDuration: Histogram;
  private readonly lateness: Histogram;

  constructor(meter: Meter) {
    const counter = (name: string, unit: string, description: string) =>
      meter.createCounter(name, { unit, description });
    const seconds = (name: string, explicitBucketBoundaries: number[], description: string) =>
      meter.createHistogram(name, { unit: 's', description, advice: { explicitBucketBoundaries } });

    this.sentMessages = counter(
      'messaging.client.sent.messages',
      '{message}',
      'Messages that this process tried to schedule.',
    );
    this.consumedMessages = counter(
      'messaging.client.consumed.messages',
      '{message}',
      'Messages given to a handler or to a caller of take.',
    );
    this.outcomes = counter('delay_queue.outcomes', '{attempt}', 'Attempts, by how they ended.');
    this.duplicateChecks = counter(
      'delay_queue.duplicate.checks',
      '{check}',
      'Duplicate checks, by their answer.',
    );
    this.sendDuration = seconds(
      'messaging.client.operation.duration',
      DURATION_BUCKETS_S,
      'How long a call that schedules took.',
    );
    this.processDuration = seconds(
      'messaging.process.duration',
      DURATION_BUCKETS_S,
      'How long a call of a handler took.',
    );
    this.lateness = seconds(
      'delay_queue.lateness',
      LATENESS_BUCKETS_S,
      'How long after its due time a message was claimed.',
    );
  }

  countOutcomes(events: Events): void {
    for (const name of Object.keys(OUTCOMES) as (keyof typeof OUTCOMES)[]) {
      events.on(name, ({ topic }) =>
        this.outcomes.add(1, { ...topicAttributes(topic), 'delay_queue.outcome': OUTCOMES[name] }),
      );
    }
  }

  sent(topic: string, count: number, errorType?: string): void {
    this.sentMessages.add(count, labelsOf('send', topic, errorType));
  }

  called(topic: string, durationMs: number, errorType?: string): void {
    this.sendDuration.record(durationMs / 1000, labelsOf('send', topic, errorType));
  }

  delivered(operation: Operation, topic: string, deliveries: readonly Delivery[]): void {
    this.consumedMessages.add(deliveries.length, labelsOf(operation, topic));
    const labels = topicAttributes(topic);
    for (const { latenessMs } of deliveries) this.lateness.record(latenessMs / 1000, labels);
  }

  processed(topic: string, durationMs: number, errorType?: string): void {
    this.processDuration.record(durationMs / 1000, labelsOf('process', topic, errorType));
  }

  checkedForDuplicate(call: string, isDuplicate: boolean): void {
    this.duplicateChecks.add(1, { 'delay_queue.call': call, 'delay_queue.duplicate': isDuplicate });
  }
}
