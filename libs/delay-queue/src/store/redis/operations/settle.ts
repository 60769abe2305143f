import type { Outcome, Owned, SettleResult } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { ENDING_LUA, FORGET_LUA } from './ending.lua.js';
import { codeAt, type Codes } from './script.js';
import { FIRST_RUN_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

const RESULTS = ['lost', 'applied', 'discarded'] as const;

/** `tokens` has one for each id, or is the one token of them all. A success's outcome is false. */
export const SETTLE_LUA = `${FIRST_RUN_LUA}${FORGET_LUA}
local function settle(ids, tokens, outcomes)
  local LOST, APPLIED, DISCARDED = 0, 1, 2
  local texts, succeeded, others = call('HMGET', STATE, unpack(ids)), {}, nil
  local shared, find = type(tokens) == 'string' and undisturbedPrefix(tokens), string.find
  local entries = TRACKED and history and {}

  -- The usual case: successes that nothing has disturbed. Three commands serve them all.
  for i = 1, #ids do
    local isPlain = texts[i] and not (outcomes and outcomes[i])
    if isPlain and find(texts[i], shared or undisturbedPrefix(tokens[i]), 1, true) == 1 then
      succeeded[#succeeded + 1] = ids[i]
      if entries then entries[#succeeded] = courseIn(texts[i], shared or undisturbedPrefix(tokens[i])) end
    else
      others = others or {}
      others[#others + 1] = i
    end
  end
  if #succeeded > 0 then
    call('ZREM', LEASES, unpack(succeeded))
    forget(succeeded, GROUPED and select(2, endClaims(succeeded)))
    if entries then
      noteSuccesses(succeeded, entries)
      saveEndings()
    end
  end
  if not others then return APPLIED end

  ${ENDING_LUA}
  local results = {}
  for i = 1, #ids do results[i] = APPLIED end
  allowWhenFull()
  for _, i in ipairs(others) do
    local state = parse(ids[i], texts[i])
    if not isActive(state) or state.token ~= (shared and tokens or tokens[i]) then
      results[i] = LOST
    elseif not endAttempt(ids[i], state, unpack(outcomes and outcomes[i] or { 'done' })) then
      results[i] = DISCARDED
    end
  end
  return results
end
`;

function encodeOutcome(outcome: Outcome) {
  if (outcome.kind === 'done') return false;
  if (outcome.kind === 'release') return ['release', 0, ''];
  if (outcome.kind === 'dead') return ['dead', 0, outcome.error];
  const { kind, occurrenceMs = false } = outcome;
  const error = ('error' in outcome && outcome.error) || '';
  if (kind !== 'next') return [kind, outcome.delayMs, error, outcome.fromUs ?? false, occurrenceMs];
  return [kind, outcome.atMs === Infinity ? -1 : outcome.atMs, error, false, occurrenceMs];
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
  ...defineTopicScripts(`${SETTLE_LUA} return reply(settle(unpack(args)))`, {
    tracking: TRACKING_LUA,
  }),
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
