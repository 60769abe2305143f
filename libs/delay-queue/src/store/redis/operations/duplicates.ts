import type { Body } from '../../../values/payload.js';
import type { BeginResult } from '../../duplicate-store.js';
import type { Operation } from '../lanes/operation.js';
import { joinRecords, readRecord } from './record.js';
import { defineScript, valuesAsResults } from './script.js';

// KEYS[1] is the process's fence, and the records follow. A mark holds the token of the call that
// made it. A run holds 'R' and its owner's token, then 'D' and its value's record.

/**
 * args[1], args[2]: this script run's number, and that of the last lost one if this one repeats it.
 * The first copy of a repeated call may only be stalled. It must not land after its caller has
 * had an answer and moved on, perhaps to forget the id.
 */
const FENCE_LUA = `
local isResent = args[2] > 0
if args[1] <= tonumber(call('GET', KEYS[1]) or 0) then return redis.error_reply('TRYAGAIN fenced') end
if isResent then call('SET', KEYS[1], int(args[2]), 'PXAT', int(ARGV[1] + 60000)) end
`;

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

/** args[3], args[4]: tokens, times to live. Values: whether each was already marked. */
export const mark: Operation<Claimant, boolean, boolean[]> = {
  script: defineScript(
    FENCE_LUA,
    `
local tokens, ttls, results = args[3], args[4], {}
for i = 1, #tokens do
  local key = KEYS[i + 1]
  results[i] = not call('SET', key, tokens[i], 'NX', 'PX', ttls[i])
  -- The call's own first copy does not make it a duplicate.
  if results[i] and isResent then results[i] = call('GET', key) ~= tokens[i] end
end
return reply(results)
`,
  ),
  maxBatch: 128,
  effect: 'repeatable',
  encode: encodeClaimants,
  decode: valuesAsResults,
};

/** args[3], args[4]: tokens, leases. Values: 'started', 'done' or the milliseconds left. */
export const begin: Operation<Claimant, BeginResult, ('started' | 'done' | number)[]> = {
  script: defineScript(
    FENCE_LUA,
    `
local tokens, leases, results, records = args[3], args[4], {}, {}
for i = 1, #tokens do
  local key, mine = KEYS[i + 1], 'R' .. tokens[i]
  local run = call('GET', key)
  records[i] = false
  if not run or run == mine then
    call('SET', key, mine, 'PX', leases[i])
    results[i] = 'started'
  elseif string.sub(run, 1, 1) == 'R' then
    results[i] = call('PTTL', key)
  else
    results[i], records[i] = 'done', string.sub(run, 2)
  end
end
return reply(results, records)
`,
  ),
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

/** args[3], args[4]: tokens, leases. Values: whether each token still owned its run. */
export const renewRun: Operation<Claimant, boolean, boolean[]> = {
  script: defineScript(`
local results = {}
for i, token in ipairs(args[3]) do
  results[i] = call('GET', KEYS[i + 1]) == 'R' .. token
  if results[i] then call('PEXPIRE', KEYS[i + 1], args[4][i]) end
end
return reply(results)
`),
  maxBatch: 128,
  isForLease: true,
  effect: 'repeatable',
  encode: encodeClaimants,
  decode: valuesAsResults,
};

/** args: tokens, times to live (0 to keep nothing), record sizes. Blob: the records. */
export const endRun: Operation<Claimant & { readonly body: Body }, void, unknown> = {
  script: defineScript(`
local tokens, ttls, sizes = unpack(args)
local offset = 0
for i, token in ipairs(tokens) do
  local key = KEYS[i + 1]
  if call('GET', key) == 'R' .. token then
    call('DEL', key)
    if ttls[i] > 0 then
      call('SET', key, 'D' .. string.sub(ARGV[4], offset + 1, offset + sizes[i]), 'PX', int(ttls[i]))
    end
    call('PUBLISH', CHANNEL .. key, '')
  end
  offset = offset + sizes[i]
end
return reply({})
`),
  maxBatch: 128,
  isForLease: true,
  effect: 'repeatable',
  encode(inputs) {
    const { blob, sizes } = joinRecords(inputs.map(({ body }) => body));
    const args = [inputs.map(({ token }) => token), inputs.map(({ ms }) => ms), sizes];
    return { keys: inputs.map(({ key }) => key), args, blob };
  },
  decode: () => [],
};

/** Records: each id's mark, then its run. Values: whether either was there. */
export const forget: Operation<Named & { mark: string; run: string }, boolean, boolean[]> = {
  script: defineScript(`
local results = {}
for i = 1, (#KEYS - 1) / 2 do
  local marks, runs = call('DEL', KEYS[2 * i]), call('DEL', KEYS[2 * i + 1])
  if runs > 0 then call('PUBLISH', CHANNEL .. KEYS[2 * i + 1], '') end
  results[i] = marks + runs > 0
end
return reply(results)
`),
  maxBatch: 128,
  encode: (inputs) => ({ keys: inputs.flatMap(({ mark, run }) => [mark, run]), args: [] }),
  decode: valuesAsResults,
};
