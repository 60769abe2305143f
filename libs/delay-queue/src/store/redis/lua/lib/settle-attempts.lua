-- Ends attempts as their owners report. Returns a result for each, or one for them all.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local tracking = topic.isTracked and require('lib/tracking')

local LOST, APPLIED, DISCARDED = 0, 1, 2

-- `tokens` has one for each id, or is the one token of them all. A success's outcome is false.
local ids, tokens, outcomes = ...
local texts, succeeded, others = script.read('HMGET', keys.STATE, unpack(ids)), {}, nil
local shared = type(tokens) == 'string' and tokens
local find, entries, token, prefix = string.find, tracking and tracking.keepsHistory and {}, nil, nil

-- The usual case: successes that were neither cancelled nor superseded. Three commands serve them all.
for i = 1, #ids do
  if token ~= (shared or tokens[i]) then
    token = shared or tokens[i]
    prefix = 'R|' .. token .. '||'
  end
  if texts[i] and not (outcomes and outcomes[i]) and find(texts[i], prefix, 1, true) == 1 then
    succeeded[#succeeded + 1] = ids[i]
    if entries then entries[#succeeded] = string.sub(texts[i], #prefix + 1) end
  else
    others = others or {}
    others[#others + 1] = i
  end
end
if succeeded[1] then
  script.write('ZREM', keys.LEASES, unpack(succeeded))
  run('lib/forget', succeeded, topic.isGrouped and select(2, require('lib/groups/members').endClaims(succeeded)))
  if entries then tracking.saveSuccesses(succeeded, entries) end
end
if not others then return APPLIED end

local states, endAttempt, results = require('lib/state'), require('lib/end-attempt'), {}
for i = 1, #ids do results[i] = APPLIED end
script.allowWhenFull()
for _, i in ipairs(others) do
  local state = states.parse(ids[i], texts[i])
  if not states.isActive(state) or state.token ~= (shared or tokens[i]) then
    results[i] = LOST
  elseif not endAttempt(ids[i], state, unpack(outcomes and outcomes[i] or { 'done' })) then
    results[i] = DISCARDED
  end
end
return results
