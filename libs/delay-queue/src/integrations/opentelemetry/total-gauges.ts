import type { BatchObservableResult, ObservableGauge } from '@opentelemetry/api';
import { type MakeGauge, type Measure, OLDEST_DUE, type Reading, STATES } from './topic-gauges.js';

type Combine = (total: number, value: number) => number;

/** The gauges over all topics, which no limit on series can hide. */
export class TotalGauges {
  private readonly backlog: ObservableGauge;
  private readonly oldestDue: ObservableGauge;
  private readonly complete: ObservableGauge;
  private readonly lastValues = new Map<Measure, number>();

  constructor(gauge: MakeGauge) {
    this.backlog = gauge('total.backlog', 'Stored messages of all topics.', '{message}');
    this.oldestDue = gauge('total.oldest_due.age', 'The longest wait in any topic.', 's');
    this.complete = gauge('total.complete', '1 if this collection read every topic.');
  }

  get gauges(): ObservableGauge[] {
    return [this.backlog, this.oldestDue, this.complete];
  }

  /**
   * Unless `read` is complete, a total may rise and never fall: trouble in the topics that were read
   * still shows, and trouble in the others does not seem to have ended.
   */
  observe(result: BatchObservableResult, read: Reading[], isComplete: boolean): void {
    const report = (gauge: ObservableGauge, measure: Measure, combine: Combine) => {
      const found = read.reduce((total, { counts }) => combine(total, measure.of(counts)), 0);
      const value = isComplete ? found : Math.max(found, this.lastValues.get(measure) ?? 0);
      if (value === 0 && !isComplete) return;
      this.lastValues.set(measure, value);
      result.observe(gauge, value, measure.labels);
    };
    for (const state of STATES) report(this.backlog, state, (a, b) => a + b);
    report(this.oldestDue, OLDEST_DUE, Math.max);
    result.observe(this.complete, Number(isComplete));
  }
}
