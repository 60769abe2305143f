// The calls that renew attempts, report on them and end them.
import type { Ack, Outcome, Owned, RenewResult, SettleResult } from '../../queue-store.js';
import { Script } from '../connection/script.js';
import type { Operation } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { joinRecords } from './record.js';
import { codeAt, type Codes, valuesAsResults } from './replies.js';

const RESULTS = ['lost', 'applied', 'discarded'] as const;

const encodeTime = (ms: number) => (ms === Infinity ? -1 : ms);

function encodeOutcome(outcome: Outcome) {
  if (outcome.kind === 'done') return false;
  if (outcome.kind === 'release') return ['release', 0, ''];
  if (outcome.kind === 'dead') return ['dead', 0, outcome.error];
  if (outcome.kind === 'skip') return ['skip', encodeTime(outcome.atMs), ''];
  const { kind, occurrenceMs = false } = outcome;
  const error = ('error' in outcome && outcome.error) || '';
  if (kind !== 'next') return [kind, outcome.delayMs, error, outcome.fromUs ?? false, occurrenceMs];
  return [kind, encodeTime(outcome.atMs), error, false, occurrenceMs];
}

/** Their ids, and their tokens or the one that they share. */
export function encodeOwned(owned: readonly Owned[]) {
  const token = owned[0]?.token ?? '';
  const isOneClaim = owned.every((one) => one.token === token);
  return [owned.map(({ id }) => id), isOneClaim ? token : owned.map((one) => one.token)];
}

export const resultIn = (outcome: Outcome) => ('result' in outcome ? outcome.result : undefined);

/** Each result's size as a record, or 0 for none; and those records. */
export function encodeResults(acks: readonly Pick<Ack, 'result'>[]) {
  if (!acks.some(({ result }) => result)) return { sizes: false, blob: undefined };
  const { blob } = joinRecords(acks.flatMap(({ result }) => (result ? { bytes: result } : [])));
  return { sizes: acks.map(({ result }) => (result ? 1 + result.length : 0)), blob };
}

export function decodeSettled(codes: Codes, owned: readonly Owned[], isResent: boolean) {
  return owned.map((_, at): SettleResult => {
    const result = RESULTS[codeAt(codes, at)];
    return result === 'lost' && isResent ? 'unknown' : result;
  });
}

export const settle: Operation<Owned & { outcome: Outcome }, SettleResult, [Codes, number]> = {
  script: new Script(lua.settle),
  maxBatch: 128,
  isForLease: true,
  encode(inputs) {
    const outcomes = inputs.map(({ outcome }) => encodeOutcome(outcome));
    const { sizes, blob } = encodeResults(
      inputs.map(({ outcome }) => ({ result: resultIn(outcome) })),
    );
    return { args: [...encodeOwned(inputs), outcomes.some(Boolean) && outcomes, sizes], blob };
  },
  decode: ({ values: [codes, count], isResent }, inputs) =>
    decodeSettled(codes, inputs.slice(0, count), isResent),
};

/** Where no caller needs the true answer, it can be sent again at once: its token fences a copy. */
export const settleUnawaited: typeof settle = { ...settle, effect: 'repeatable' };

/** It is never sent twice, so no copy can land behind a later value. */
export const progress: Operation<Owned & { bytes: Buffer | undefined }, void, unknown> = {
  script: new Script(lua.progress),
  maxBatch: 128,
  awaitsReplicas: false,
  encode(inputs) {
    const { blob, sizes } = joinRecords(inputs);
    return { args: [inputs.map(({ id }) => id), inputs.map(({ token }) => token), sizes], blob };
  },
  decode: (_, inputs) => inputs.map(() => undefined),
};

type Renewal = [id: string, token: string, leaseMs: number];

export const renew: Operation<Renewal, RenewResult, RenewResult[]> = {
  script: new Script(lua.renew),
  maxBatch: 128,
  isForLease: true,
  effect: 'repeatable',
  encode: (args) => ({ args }),
  decode: valuesAsResults,
};
