-- Cancels messages. Returns a result for each, or one for them all.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local pending = require('lib/pending')
local tracking = topic.isTracked and require('lib/tracking')
local read, write = script.read, script.write

local MISSING, CANCELLED, RUNNING = 0, 1, 2

local function noteEndings(ids)
  local states = require('lib/state')
  for i, text in ipairs(read('HMGET', keys.STATE, unpack(ids))) do
    local state = states.parse(ids[i], text) or { attempts = 0 }
    if state.phase ~= 'R' then
      state = { attempts = state.successor and 0 or state.attempts, due = state.successor or pending.timeOf(ids[i]) }
    end
    if state.due then tracking.noteEnding(ids[i], 'C', state) end
  end
end

-- For ids of which some were not pending.
local function cancelEach(ids)
  local states, results = require('lib/state'), {}
  local members = topic.isGrouped and require('lib/groups/members')
  if tracking then tracking.sweep() end
  local hasState = read('HMGET', keys.STATE, unpack(ids))
  for i, id in ipairs(ids) do
    local state = hasState[i] and states.load(id)
    if states.isActive(state) then
      results[i], state.phase, state.successor = RUNNING, 'C', nil
      if members then members.keepClaim(id) end
      states.save(id, state)
      script.read('PUBLISH', script.channel, 'c ' .. state.token .. ' ' .. id)
    elseif state then
      results[i] = tracking and require('lib/expiry').isExpiredLetter(id) and MISSING or CANCELLED
      write('HDEL', keys.STATE, id)
      write('ZREM', keys.DEAD, id)
    end
    -- A cancelled attempt never runs again, so its record goes too.
    local hadRecord = write('HDEL', keys.DATA, id) == 1
    results[i] = results[i] or hadRecord and CANCELLED or MISSING
  end
  if members then members.forget(ids) end
  return results
end

local ids = ...
if topic.declaredJson or not topic.format then require('lib/declared').announceEnded(ids) end
if tracking and tracking.notesEndings then noteEndings(ids) end
if pending.remove(ids) < #ids then return cancelEach(ids) end
run('lib/forget', ids)
return CANCELLED
