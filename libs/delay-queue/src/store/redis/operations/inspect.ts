import type { HistoryEntry, IdFacts } from '../../admin-store.js';
import { Script } from '../connection/script.js';
import type { Operation } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { fromLabel } from './places.js';
import { readRecord } from './record.js';
import { toMs } from './replies.js';

const STATES = { P: 'pending', R: 'running', D: 'dead' } as const;
const OUTCOMES: Record<string, HistoryEntry['outcome'] | undefined> = {
  '': 'completed',
  C: 'cancelled',
  D: 'dead',
};

type Message = [
  phase: keyof typeof STATES,
  dueAtUs: number,
  attempt: number,
  error: string,
  label: string | false,
  diedAtUs: string | false,
  omittedBytes: number | false,
];
type Running = [attempt: number, dueAtUs: number, isCancelled: boolean, leaseEndUs: string | false];
type Ending = [entry: string, endedAtUs: string | false];

function decodeMessage(id: string, values: Message, record: Buffer | null | undefined) {
  const [phase, dueAtUs, attempt, error, label, diedAtUs, omittedBytes] = values;
  const message = {
    id,
    body: readRecord(record),
    state: STATES[phase],
    dueAtMs: toMs(dueAtUs),
    attempt,
    lastError: error || undefined,
    placement: label ? fromLabel(label) : undefined,
  };
  const diedAtMs = diedAtUs ? toMs(diedAtUs) : undefined;
  return { message, diedAtMs, omittedBytes: omittedBytes || undefined };
}

function decodeRunning([attempt, dueAtUs, isCancelled, leaseEndUs]: Running) {
  return { attempt, dueAtMs: toMs(dueAtUs), isCancelled, leaseEndMs: toMs(leaseEndUs || 0) };
}

function decodeEnding([entry, endedAtUs]: Ending): HistoryEntry | undefined {
  const [, code = 'none', attempt, dueAtUs = 0] = /^(\D?)(\d+)\|\d+\|([^|]+)/.exec(entry) ?? [];
  const outcome = OUTCOMES[code];
  if (!outcome || !endedAtUs) return undefined;
  const [dueAt, endedAt] = [new Date(toMs(dueAtUs)), new Date(toMs(endedAtUs))];
  return { outcome, dueAt, endedAt, attempt: Number(attempt) };
}

export const inspect: Operation<
  { id: string; maxPayloadBytes: number },
  IdFacts,
  [Message | false, Running | false, Ending | false][]
> = {
  script: new Script(lua.adminInspect),
  maxBatch: 128,
  effect: 'read',
  encode: (inputs) => ({
    args: [inputs.map(({ id }) => id), inputs.map(({ maxPayloadBytes }) => maxPayloadBytes)],
  }),
  decode: ({ values, records, nowUs }, inputs) =>
    values.map(([message, running, ending], at) => ({
      nowMs: toMs(nowUs),
      ...(message && decodeMessage(inputs[at]!.id, message, records[at])),
      running: running ? decodeRunning(running) : undefined,
      lastEnding: ending ? decodeEnding(ending) : undefined,
    })),
};
