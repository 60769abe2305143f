import type { Ending, EndingOutcome } from '../store/endings.js';
import { errorText } from '../values/log.js';
import type { PayloadCodec } from '../values/payload.js';

/** How a message, or an occurrence of a series, last ended. */
export interface HistoryEntry<Payload = unknown, Result = unknown> {
  /** How it ended. If it was cancelled while it ran, its handler may still have finished. */
  outcome: EndingOutcome;
  /** When its last attempt was due or, if it was cancelled while it waited, would have been. */
  dueAt: Date;
  /** When its last attempt started, by the store's clock. Absent if it was cancelled while it waited. */
  startedAt?: Date;
  /** When it ended, by the store's clock. */
  endedAt: Date;
  /** How many attempts had started; 0 if it was cancelled before its first. */
  attempt: number;
  /** The group that it was in. Absent if it had none. */
  group?: string;
  /** Why it died, as `lastError` shows it. */
  error?: string;
  /** What its handler returned, under `history.result`. */
  result?: Result;
  /** What was scheduled, under `history.payload`. No schema is applied. */
  payload?: Payload;
  /** Why the result could not be decoded. `result` is then absent. */
  resultError?: string;
  /** Why the payload could not be decoded. `payload` is then absent. */
  payloadError?: string;
}

/** @internal */
export function toEntry<Payload, Result>(ending: Ending, codec: PayloadCodec) {
  const { outcome, dueAtMs, startedAtMs, endedAtMs, attempt, group, error, result, payload } =
    ending;
  const entry: HistoryEntry<Payload, Result> = {
    outcome,
    dueAt: new Date(dueAtMs),
    endedAt: new Date(endedAtMs),
    attempt,
  };
  if (startedAtMs !== undefined) entry.startedAt = new Date(startedAtMs);
  if (group !== undefined) entry.group = group;
  if (error !== undefined) entry.error = error;
  for (const [key, body] of [
    ['result', result],
    ['payload', payload],
  ] as const) {
    try {
      if (body?.bytes) entry[key] = codec.decode(body) as never;
    } catch (failure) {
      entry[`${key}Error`] = errorText(failure);
    }
  }
  return entry;
}
