import type { Due } from '../../values/due.js';
import type { CancelResult, NewMessage, RescheduleResult, ScheduleResult } from '../queue-store.js';
import { isActive, type MemoryTopic, viewOf } from './memory-topic.js';

export function schedule(topic: MemoryTopic, message: NewMessage, nowMs: number): ScheduleResult {
  const { id, body } = message;
  const entry = topic.entries.get(id);
  const known = viewOf(entry);
  if (message.keep && known && known.state !== 'dead') {
    return { id, dueAt: new Date(known.dueAtMs), status: 'kept' };
  }

  const time = topic.timeOf(message.due, nowMs);
  if (entry && isActive(entry)) {
    entry.body = body;
    entry.successor = time;
  } else {
    if (entry) topic.lift(entry);
    topic.addPending(topic.create(id, body), time);
  }
  const status = known?.state === 'pending' ? 'replaced' : 'created';
  return { id, dueAt: new Date(time.dueAtMs), status };
}

export function repeat(topic: MemoryTopic, message: NewMessage, nowMs: number): ScheduleResult {
  const entry = topic.entries.get(message.id);
  const known = viewOf(entry);
  const isSame = entry?.body.headers?.repeat === message.body.headers?.repeat;
  if (!entry || !known || known.state === 'dead' || !isSame) return schedule(topic, message, nowMs);
  entry.body = { bytes: message.body.bytes, headers: entry.body.headers };
  return { id: message.id, dueAt: new Date(known.dueAtMs), status: 'kept' };
}

export function cancel(topic: MemoryTopic, id: string): CancelResult {
  const entry = topic.entries.get(id);
  if (!entry) return 'missing';
  if (!isActive(entry)) {
    topic.lift(entry);
    topic.entries.delete(id);
    return 'cancelled';
  }
  entry.phase = 'cancelled';
  entry.successor = undefined;
  for (const watcher of topic.watchers) watcher.cancelled(id, entry.token!);
  return 'running';
}

export function reschedule(topic: MemoryTopic, id: string, due: Due): RescheduleResult {
  const entry = topic.entries.get(id);
  const state = viewOf(entry)?.state;
  if (!entry || state !== 'pending') return state === 'running' ? 'running' : 'missing';

  if (entry.successor) {
    entry.successor = topic.timeOf(due);
  } else {
    topic.lift(entry);
    topic.addPending(entry, topic.timeOf(due));
  }
  return 'rescheduled';
}
