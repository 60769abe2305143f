import {
  FAILED_OCCURRENCE_SUFFIX,
  type Outcome,
  type Owned,
  type SettleResult,
} from '../../queue-store.js';
import type { Operation } from '../calls/operation.js';
import { RECORD_LUA } from '../record.js';
import { codeAt, type Codes, defineScript } from './script.js';
import { ENDING_LUA, STATE_LUA, TOPIC_LUA } from './topic.lua.js';

const RESULTS = ['lost', 'applied', 'discarded'] as const;

const OUTCOME_LUA = `
local function keepFailedOccurrence(seriesId, state, failure)
  local id, record = seriesId .. '${FAILED_OCCURRENCE_SUFFIX}', call('HGET', DATA, seriesId)
  -- A replayed letter may be pending or running under this id.
  if not record or (call('HEXISTS', DATA, id) + call('HEXISTS', STATE, id) > 0 and not call('ZSCORE', DEAD, id)) then
    return
  end
  local headers = headersOf(record)
  headers['repeat'], headers.repeatFrom = nil, nil
  call('HSET', DATA, id, withHeaders(record, headers))
  bury(id, state, failure)
end

-- Applies an outcome other than success, and returns when the message is due again, if it is.
local function apply(id, state, kind, ms, failure)
  if kind == 'dead' then return bury(id, state, failure) end
  if kind == 'next' then
    call('HDEL', STATE, id)
    if failure ~= '' then keepFailedOccurrence(id, state, failure) end
    return ms * 1000
  end
  if kind == 'retry' then state.failure = failure else state.attempts = state.attempts - 1 end
  saveAsPending(id, state)
  return kind == 'release' and state.due or now + ms * 1000
end
`;

/** `tokens` has one for each id, or is the one token of them all. A success's outcome is false. */
export const SETTLE_LUA = `
local LOST, APPLIED, DISCARDED = 0, 1, 2

local function settleEach(ids, tokens, outcomes, texts)
  ${STATE_LUA}${ENDING_LUA}${RECORD_LUA}${OUTCOME_LUA}
  local results, ended, finished, entries, soonest = {}, {}, {}, {}, math.huge
  allowWhenFull()
  for i, id in ipairs(ids) do
    local token, outcome = type(tokens) == 'string' and tokens or tokens[i], outcomes and outcomes[i]
    results[i] = LOST
    if texts[i] and not outcome and string.find(texts[i], 'R|' .. token .. '||', 1, true) == 1 then
      results[i], ended[#ended + 1], finished[#finished + 1] = APPLIED, id, id
    else
      local state = parse(id, texts[i])
      if isActive(state) and state.token == token then
        local discarded, at = discard(id, state)
        if not discarded then at = apply(id, state, unpack(outcome)) end
        results[i], ended[#ended + 1] = discarded and DISCARDED or APPLIED, id
        if at then
          entries[#entries + 1] = int(at)
          entries[#entries + 1] = id
          soonest = math.min(soonest, at)
        end
      end
    end
  end

  wakeFor(soonest)
  if #ended > 0 then call('ZREM', LEASES, unpack(ended)) end
  if #finished > 0 then
    call('HDEL', STATE, unpack(finished))
    call('HDEL', DATA, unpack(finished))
  end
  if #entries > 0 then call('ZADD', DUE, unpack(entries)) end
  return results
end

local function settle(ids, tokens, outcomes)
  local texts = call('HMGET', STATE, unpack(ids))
  if type(tokens) ~= 'string' or outcomes then return settleEach(ids, tokens, outcomes, texts) end

  -- The usual case: successes from one claim, which nothing has disturbed.
  local undisturbed, find = 'R|' .. tokens .. '||', string.find
  for i = 1, #ids do
    if not texts[i] or find(texts[i], undisturbed, 1, true) ~= 1 then
      return settleEach(ids, tokens, outcomes, texts)
    end
  end
  call('ZREM', LEASES, unpack(ids))
  call('HDEL', STATE, unpack(ids))
  call('HDEL', DATA, unpack(ids))
  return APPLIED
end
`;

function encodeOutcome(outcome: Outcome) {
  if (outcome.kind === 'done') return false;
  const ms = 'atMs' in outcome ? outcome.atMs : 'delayMs' in outcome ? outcome.delayMs : 0;
  return [outcome.kind, ms, ('error' in outcome && outcome.error) || ''];
}

export type SettleCodes = Codes<0 | 1 | 2>;

/** The first two arguments of `settle` in Lua. */
export function encodeOwned(owned: readonly Owned[]) {
  const token = owned[0]?.token ?? '';
  const isOneClaim = owned.every((one) => one.token === token);
  return [owned.map(({ id }) => id), isOneClaim ? token : owned.map((one) => one.token)];
}

export function decodeSettled(
  codes: SettleCodes,
  owned: readonly Owned[],
  isResent: boolean,
): SettleResult[] {
  return owned.map((_, at) => {
    const result = RESULTS[codeAt(codes, at)];
    return result === 'lost' && isResent ? 'unknown' : result;
  });
}

/** args: those of `settle` in Lua. Values: results. */
export const settle: Operation<Owned & { readonly outcome: Outcome }, SettleResult, SettleCodes> = {
  script: defineScript(TOPIC_LUA, SETTLE_LUA, 'return reply(settle(unpack(args)))'),
  maxBatch: 128,
  isForLease: true,
  encode(inputs) {
    const outcomes = inputs.map(({ outcome }) => encodeOutcome(outcome));
    return { args: [...encodeOwned(inputs), outcomes.some(Boolean) && outcomes] };
  },
  decode: ({ values, isResent }, inputs) => decodeSettled(values, inputs, isResent),
};

/** Where no caller needs the true answer, it can be sent again at once: its token fences a copy. */
export const settleUnawaited: typeof settle = { ...settle, effect: 'repeatable' };
