import type { CancelResult } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { ANNOUNCE_ENDED_LUA } from './declarations.lua.js';
import { FORGET_LUA } from './ending.lua.js';
import { codeAt, type Codes } from './script.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

const RESULTS = ['missing', 'cancelled', 'running'] as const;

/** Cancels `ids`, and leaves `results`: one for each, or CANCELLED for them all. */
export const CANCEL_LUA = `${FORGET_LUA}
local MISSING, CANCELLED, RUNNING = 0, 1, 2
local results = CANCELLED
${ANNOUNCE_ENDED_LUA}
if TRACKED and history then
  ${STATE_LUA}
  local texts, times = call('HMGET', STATE, unpack(ids)), pendingTimes(ids)
  for i = 1, #ids do
    local state = parse(ids[i], texts[i]) or { attempts = 0 }
    if state.phase == 'R' then
      noteEnding(ids[i], 'C', state.attempts, state.due)
    elseif state.successor then
      noteEnding(ids[i], 'C', 0, state.successor)
    elseif times[i] then
      noteEnding(ids[i], 'C', state.attempts, tonumber(times[i]))
    end
  end
end
if removePending(ids) == #ids then
  -- The usual case: all were pending.
  forget(ids)
else
  ${STATE_LUA}
  if TRACKED then sweepBoth() end
  local hasState = call('HMGET', STATE, unpack(ids))
  results = {}
  for i = 1, #ids do
    local id = ids[i]
    local state = hasState[i] and load(id)
    if isActive(state) then
      results[i], state.phase, state.successor = RUNNING, 'C', nil
      if GROUPED then keepClaim(id) end
      save(id, state)
      call('PUBLISH', CHANNEL, 'c ' .. state.token .. ' ' .. id)
    elseif state then
      results[i] = TRACKED and isExpired(DEAD, keepDead, id) and MISSING or CANCELLED
      call('HDEL', STATE, id)
      call('ZREM', DEAD, id)
    end
    -- A cancelled attempt never runs again, so its record goes too.
    local hadRecord = call('HDEL', DATA, id) == 1
    results[i] = results[i] or hadRecord and CANCELLED or MISSING
  end
  if GROUPED then forgetPlaces(ids) end
end
`;

/** args: ids. Values: a result for each. */
const scripts = defineTopicScripts(`local ids = args ${CANCEL_LUA} return reply(results)`, {
  tracking: TRACKING_LUA,
});

export const cancel: Operation<string, CancelResult, Codes<0 | 1 | 2>> = {
  ...scripts,
  maxBatch: 128,
  encode: (ids) => ({ args: ids }),
  decode: ({ values }, inputs) => inputs.map((_, at) => RESULTS[codeAt(values, at)]),
};
