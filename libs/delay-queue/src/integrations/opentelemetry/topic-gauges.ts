import type { BatchObservableResult, ObservableGauge } from '@opentelemetry/api';
import type { TopicCounts } from '../../store/admin-store.js';
import type { Log } from '../../values/log.js';
import { topicAttributes } from './conventions.js';

export type MakeGauge = (name: string, description: string, unit?: string) => ObservableGauge;

/** By default the SDK keeps this many series of an instrument, for good. It folds later ones into one. */
const SDK_SERIES = 1999;

/** The states do not overlap, so that a sum over them is the topic's size. The alarming ones come first. */
const STATES: Record<string, (counts: TopicCounts) => number> = {
  dead: ({ dead }) => dead,
  due: ({ due }) => due,
  running: ({ running }) => running,
  delayed: ({ pending, due }) => pending - due,
};
const MAX_TOPICS_IN_FULL = Math.floor(SDK_SERIES / Object.keys(STATES).length);

/** The gauges of topics, and their totals, which no limit on series can hide. */
export class TopicGauges {
  readonly gauges: Record<
    'backlog' | 'oldestDue' | 'paused' | 'totalBacklog' | 'totalOldestDue',
    ObservableGauge
  >;
  /** Series that the SDK has. It would repeat their last values, so they are reported when 0 too. */
  private readonly reported = new Map<ObservableGauge, Set<string>>();
  private hasWarned = false;

  constructor(
    gauge: MakeGauge,
    private readonly log: Log,
  ) {
    this.gauges = {
      backlog: gauge('backlog', 'Stored messages, by state.', '{message}'),
      oldestDue: gauge('oldest_due.age', 'How long the oldest due message has waited.', 's'),
      paused: gauge('paused', '1 while the topic is paused.'),
      totalBacklog: gauge('total.backlog', 'Stored messages of all topics.', '{message}'),
      totalOldestDue: gauge('total.oldest_due.age', 'The longest wait in any topic.', 's'),
    };
  }

  /** `read` has the counts of as many of the `topicCount` topics as could be read. */
  observe(result: BatchObservableResult, read: [string, TopicCounts][], topicCount: number): void {
    const { backlog, oldestDue, paused, totalBacklog, totalOldestDue } = this.gauges;
    const observe = (gauge: ObservableGauge, value: number, topic: string, state?: string) => {
      const series = this.reported.get(gauge) ?? new Set();
      const key = `${topic} ${state}`;
      // With many topics, zeros would use up the series that trouble needs.
      if (value === 0 && topicCount > MAX_TOPICS_IN_FULL && !series.has(key)) return;
      this.reported.set(gauge, series.add(key));
      const labels = { ...topicAttributes(topic), ...(state && { 'delay_queue.state': state }) };
      result.observe(gauge, value, labels);
      if (series.size > SDK_SERIES) this.warn();
    };

    for (const [state, countOf] of Object.entries(STATES)) {
      for (const [topic, counts] of read) observe(backlog, countOf(counts), topic, state);
      const total = read.reduce((sum, [, counts]) => sum + countOf(counts), 0);
      result.observe(totalBacklog, total, { 'delay_queue.state': state });
    }
    for (const [topic, counts] of read) {
      observe(oldestDue, counts.oldestDueAgeMs / 1000, topic);
      observe(paused, Number(counts.paused), topic);
    }
    const oldestMs = read.reduce((ms, [, counts]) => Math.max(ms, counts.oldestDueAgeMs), 0);
    result.observe(totalOldestDue, oldestMs / 1000);
  }

  private warn(): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    this.log.warn(
      `The topics' gauges have more than ${SDK_SERIES} series, which is all that the OpenTelemetry SDK ` +
        'keeps by default, so alerts can miss a topic. Unless you have done so, give your MeterProvider ' +
        "a view such as { meterName: 'nestjs-delay-queue', aggregationCardinalityLimit: 50000 }, or " +
        'alert on the `delay_queue.total.*` gauges.',
    );
  }
}
