import { isDeepStrictEqual } from 'node:util';
import type { Due } from '../../values/due.js';
import type { Body } from '../../values/payload.js';
import { isSeries, keepsPace, showRule } from '../../values/recurrence.js';
import type { CancelResult, NewMessage, RescheduleResult, ScheduleResult } from '../queue-store.js';
import { type DueTime, type Entry, isActive, viewOf } from './entry.js';
import type { MemoryTopic } from './memory-topic.js';

export function schedule(topic: MemoryTopic, message: NewMessage, nowMs: number): ScheduleResult {
  const { id, body, placement } = message;
  // Even if it is kept, since its caller now relies on it.
  topic.noteArrival('scheduled', id);
  const entry = topic.entries.get(id);
  const known = viewOf(entry);
  if (message.keep && known && known.state !== 'dead') {
    return { id, dueAt: new Date(known.dueAtMs), status: 'kept' };
  }

  let time = topic.timeOfCall(message.due, placement, nowMs);
  if (message.maxWaitMs !== undefined) {
    const { cap = { ...time, dueAtMs: nowMs + message.maxWaitMs } }: Partial<DueTime> =
      entry?.successor ?? entry ?? {};
    time = { ...(time.dueAtMs < cap.dueAtMs ? time : cap), cap };
  }
  if (entry && isActive(entry)) {
    entry.body = body;
    entry.successor = time;
    topic.setPlacement(entry, placement);
  } else {
    if (entry) topic.lift(entry);
    topic.addPending(topic.create(id, body, placement), time);
  }
  const status = known?.state === 'pending' ? 'replaced' : 'created';
  return { id, dueAt: new Date(time.dueAtMs), status };
}

/** `by` is set for a handler's series. */
export function putSeries(topic: MemoryTopic, message: NewMessage, nowMs: number, by?: string) {
  if (message.placement) topic.useGroups();
  topic.hasSeries = true;
  if (by !== undefined || topic.declared.has(message.id)) topic.declared.set(message.id, by ?? '');
  return repeat(topic, message, nowMs);
}

function repeat(
  topic: MemoryTopic,
  message: NewMessage,
  nowMs: number,
): ScheduleResult | undefined {
  const { id, body } = message;
  const entry = topic.entries.get(id);
  const known = viewOf(entry);
  if (!entry || !known || known.state === 'dead' || !isSeries(entry.body)) {
    return schedule(topic, message, nowMs);
  }
  const { headers } = entry.body;
  const dueAt = new Date(known.dueAtMs);
  if (keepsPace(headers, body.headers)) {
    const status = headers?.repeat === body.headers?.repeat ? 'kept' : 'replaced';
    const renewed = withHeaderOf(
      body.headers,
      'repeat',
      withHeaderOf(body.headers, 'context', headers),
    );
    rewrite(topic, entry, { ...message, body: { bytes: body.bytes, headers: renewed } });
    return { id, dueAt, status };
  }

  const { laterMs } = message;
  if (
    laterMs !== undefined &&
    isDeepStrictEqual(showRule(entry.body)?.startAt, showRule(body)?.startAt)
  ) {
    if (laterMs === Infinity) return undefined;
    message = { ...message, due: { kind: 'at', ms: laterMs } };
  }

  // The rule changes, and the occurrence in hand stays.
  if (entry.phase === 'pending') {
    const hasBegun = entry.hasRun && entry.dueAtMs < message.due.ms;
    if (entry.dueAtMs > nowMs && !hasBegun) return schedule(topic, message, nowMs);
    const inHand = withHeaderOf(headers, 'occurrence', body.headers);
    rewrite(topic, entry, { ...message, body: { bytes: body.bytes, headers: inHand } });
    return { id, dueAt, status: 'replaced' };
  }
  const { token: repeatAfter = '' } = entry;
  const isInHand =
    entry.phase === 'running' && (!entry.successor || headers?.repeatAfter === repeatAfter);
  const occurrenceInHand = entry.successor ? headers?.occurrenceInHand : headers?.occurrence;
  const marks = { repeatAfter, ...(occurrenceInHand !== undefined && { occurrenceInHand }) };
  const marked = { ...body, headers: { ...body.headers, ...marks } };
  return schedule(topic, isInHand ? { ...message, body: marked } : message, nowMs);
}

/** `headers`, but with one as `source` has it or lacks it. */
function withHeaderOf(source: Body['headers'], name: string, headers: Body['headers']) {
  const result = { ...headers };
  if (source?.[name] === undefined) delete result[name];
  else result[name] = source[name];
  return result;
}

/** Gives a series another body and placement, and leaves its state and time as they are. */
function rewrite(topic: MemoryTopic, entry: Entry, { body, placement }: NewMessage): void {
  topic.noteArrival('scheduled', entry.id);
  entry.body = body;
  if (isDeepStrictEqual(entry.placement, placement)) return;
  if (entry.phase === 'pending') topic.move(entry, entry, placement);
  else topic.setPlacement(entry, placement);
}

/** Makes a dead letter that has been lifted due now, with no attempts used. */
export function revive(topic: MemoryTopic, { id, body, placement }: Entry): void {
  topic.noteArrival('replayed', id);
  topic.addPending(topic.create(id, body, placement), topic.timeOf({ kind: 'delay', ms: 0 }));
}

export function cancel(topic: MemoryTopic, id: string): CancelResult {
  const entry = topic.find(id);
  if (!entry) return 'missing';
  topic.tracking?.noteCancel(entry);
  const isRunning = isActive(entry);
  if (isRunning) {
    entry.phase = 'cancelled';
    entry.successor = undefined;
    for (const watcher of topic.watchers) watcher.cancelled?.(id, entry.token!);
  } else {
    topic.lift(entry);
    topic.forget(entry);
  }
  topic.tracking?.tellWaiters(id);
  return isRunning ? 'running' : 'cancelled';
}

export function reschedule(
  topic: MemoryTopic,
  id: string,
  due: Due,
  nowMs?: number,
): RescheduleResult {
  const entry = topic.entries.get(id);
  const state = viewOf(entry)?.state;
  if (!entry || state !== 'pending') return state === 'running' ? 'running' : 'missing';

  const time = topic.timeOfCall(due, entry.placement, nowMs);
  if (entry.successor) entry.successor = time;
  else topic.move(entry, time, entry.placement);
  return 'rescheduled';
}
