import type { Body } from '../../../values/payload.js';
import type { BeginResult } from '../../duplicate-store.js';
import { Script } from '../connection/script.js';
import type { Operation } from '../lanes/operation.js';
import * as lua from '../lua/bundle.generated.js';
import { joinRecords, readRecord } from './record.js';
import { valuesAsResults } from './replies.js';

/** Every call says which record it is about, since the name decides its slot. */
export interface Named {
  readonly name: string;
}

interface Claimant extends Named {
  readonly key: string;
  readonly token: string;
  /** The mark's time to live, or the run's lease. */
  readonly ms: number;
}

const encodeClaimants: Operation<Claimant, unknown>['encode'] = (inputs, { number, lastLost }) => ({
  keys: inputs.map(({ key }) => key),
  args: [number, lastLost, inputs.map(({ token }) => token), inputs.map(({ ms }) => String(ms))],
});

export const mark: Operation<Claimant, boolean, boolean[]> = {
  script: new Script(lua.duplicatesMark),
  maxBatch: 128,
  effect: 'repeatable',
  encode: encodeClaimants,
  decode: valuesAsResults,
};

export const begin: Operation<Claimant, BeginResult, ('started' | 'done' | number)[]> = {
  script: new Script(lua.duplicatesBegin),
  // Each may return a value as large as a payload.
  maxBatch: 4,
  effect: 'repeatable',
  encode: encodeClaimants,
  decode: ({ values, records, sentAtMs }) =>
    values.map((value, at) => {
      if (value === 'started') return { kind: 'started', leasedAtMs: sentAtMs };
      if (value === 'done') return { kind: 'done', body: readRecord(records[at]) };
      return { kind: 'running', untilMs: value < 0 ? Infinity : performance.now() + value + 1 };
    }),
};

export const renewRun: Operation<Claimant, boolean, boolean[]> = {
  script: new Script(lua.duplicatesRenew),
  maxBatch: 128,
  isForLease: true,
  effect: 'repeatable',
  encode: encodeClaimants,
  decode: valuesAsResults,
};

export const endRun: Operation<Claimant & { readonly body: Body }, void, unknown> = {
  script: new Script(lua.duplicatesEnd),
  maxBatch: 128,
  isForLease: true,
  effect: 'repeatable',
  encode(inputs) {
    const { blob, sizes } = joinRecords(inputs.map(({ body }) => body));
    const args = [inputs.map(({ token }) => token), inputs.map(({ ms }) => ms), sizes];
    return { keys: inputs.map(({ key }) => key), args, blob };
  },
  decode: (_, inputs) => inputs.map(() => undefined),
};

export const forget: Operation<Named & { mark: string; run: string }, boolean, boolean[]> = {
  script: new Script(lua.duplicatesForget),
  maxBatch: 128,
  encode: (inputs) => ({ keys: inputs.flatMap(({ mark, run }) => [mark, run]), args: [] }),
  decode: valuesAsResults,
};
