import { type BatchObservableResult, diag, type Meter } from '@opentelemetry/api';
import type { Runtime } from '../../module/runtime.js';
import { DelayQueueAdmin } from '../../admin/delay-queue-admin.service.js';
import { within } from '../../timers/within.js';
import { errorText } from '../../values/log.js';
import { type MakeGauge, type Reading, TopicGauges } from './topic-gauges.js';
import { TotalGauges } from './total-gauges.js';

/** A collection carries all of the app's metrics, so it must not wait out a Redis outage. */
const MAX_WAIT_MS = 2000;

const skip = (error: unknown) =>
  void diag.warn(`nestjs-delay-queue could not read its backlog: ${errorText(error)}`);

/** Reads the store whenever metrics are collected, and at no other time. Returns how to stop. */
export function observeBacklog(meter: Meter, runtime: Runtime): () => void {
  const admin = new DelayQueueAdmin(runtime);
  const gauge: MakeGauge = (name, description, unit) =>
    meter.createObservableGauge(`delay_queue.${name}`, { description, unit });
  const topicGauges = new TopicGauges(gauge, runtime.log);
  const totalGauges = new TotalGauges(gauge);
  const outboxRows = gauge('outbox.backlog', 'Committed writes that await the relay.', '{row}');
  const oldestRow = gauge('outbox.oldest.age', 'How long ago the oldest of them was made.', 's');
  const up = gauge('up', '1 while this process could deliver a due message.');

  const collect = async (result: BatchObservableResult) => {
    const untilMs = performance.now() + MAX_WAIT_MS;
    /** `undefined` for a read that fails, or that outlasts the collection's one deadline. */
    const inTime = <T>(read: Promise<T>) => within(untilMs - performance.now(), read.catch(skip));
    const readTopic = async (topic: string): Promise<Reading[]> => {
      const counts = await inTime(admin.counts(topic));
      return counts ? [{ topic, counts }] : [];
    };
    const health = inTime(admin.health());
    const outbox = runtime.outbox && inTime(runtime.outbox.backlog());
    const topics = await inTime(admin.topics());
    const read = (await Promise.all(topics?.map(readTopic) ?? [])).flat();
    if (topics) topicGauges.observe(result, read, topics);
    totalGauges.observe(result, read, read.length === topics?.length);
    const waiting = await outbox;
    if (waiting) {
      result.observe(outboxRows, waiting.rows);
      result.observe(oldestRow, waiting.oldestAgeMs / 1000);
    }
    result.observe(up, Number((await health)?.status === 'up'));
  };

  const gauges = [...topicGauges.gauges, ...totalGauges.gauges, outboxRows, oldestRow, up];
  meter.addBatchObservableCallback(collect, gauges);
  return () => meter.removeBatchObservableCallback(collect, gauges);
}
