import { type BatchObservableResult, diag, type Meter } from '@opentelemetry/api';
import type { Runtime } from '../../module/runtime.js';
import { DelayQueueAdmin } from '../../queue/delay-queue-admin.service.js';
import { errorText } from '../../values/log.js';
import { topicAttributes } from './conventions.js';

/** A collection carries all of the app's metrics, so it must not wait out a Redis outage. */
const MAX_WAIT_MS = 2000;

/** Reads the store whenever metrics are collected, and at no other time. Returns how to stop. */
export function observeBacklog(meter: Meter, runtime: Runtime): () => void {
  const admin = new DelayQueueAdmin(runtime);
  const gauge = (name: string, description: string, unit?: string) =>
    meter.createObservableGauge(`delay_queue.${name}`, { description, unit });
  const backlog = gauge('backlog', 'Stored messages, by state.', '{message}');
  const oldestDue = gauge('oldest_due.age', 'How long the oldest due message has waited.', 's');
  const paused = gauge('paused', '1 while the topic is paused.');
  const outboxRows = gauge('outbox.backlog', 'Committed writes that await the relay.', '{row}');
  const oldestRow = gauge('outbox.oldest.age', 'How long ago the oldest of them was made.', 's');
  const up = gauge('up', '1 while this process could deliver a due message.');

  const collect = async (result: BatchObservableResult) => {
    const { inTime, clear } = deadline(MAX_WAIT_MS);
    const observeTopic = async (topic: string) => {
      const counts = await inTime(admin.counts(topic));
      if (!counts) return;
      const { pending, due, running, dead } = counts;
      const labels = topicAttributes(topic);
      // The states do not overlap, so that a sum over them is the topic's size.
      for (const [state, count] of Object.entries({ delayed: pending - due, due, running, dead })) {
        result.observe(backlog, count, { ...labels, 'delay_queue.state': state });
      }
      result.observe(oldestDue, counts.oldestDueAgeMs / 1000, labels);
      result.observe(paused, Number(counts.paused), labels);
    };
    const health = inTime(admin.health());
    const outbox = runtime.outbox && inTime(runtime.outbox.backlog());
    await Promise.all(((await inTime(admin.topics())) ?? []).map(observeTopic));
    const waiting = await outbox;
    if (waiting) {
      result.observe(outboxRows, waiting.rows);
      result.observe(oldestRow, waiting.oldestAgeMs / 1000);
    }
    result.observe(up, Number((await health)?.status === 'up'));
    clear();
  };

  const gauges = [backlog, oldestDue, paused, outboxRows, oldestRow, up];
  meter.addBatchObservableCallback(collect, gauges);
  return () => meter.removeBatchObservableCallback(collect, gauges);
}

/** `inTime` gives `undefined` for a read that fails, or that outlasts the one shared deadline. */
function deadline(waitMs: number) {
  let timer: NodeJS.Timeout;
  const passed = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), waitMs);
  });
  const skip = (error: unknown) =>
    void diag.warn(`nestjs-delay-queue could not read its backlog: ${errorText(error)}`);
  return {
    inTime: <T>(read: Promise<T>) => Promise.race([read.catch(skip), passed]),
    clear: () => clearTimeout(timer),
  };
}
