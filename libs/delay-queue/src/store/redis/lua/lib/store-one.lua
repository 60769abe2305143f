-- Stores one message, whatever its id holds. Returns its status and its due time.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local pending, states = require('lib/pending'), require('lib/state')
local members = topic.isGrouped and require('lib/groups/members')
local write, int = script.write, script.int

local CREATED, REPLACED, KEPT = 0, 1, 2

-- Caps `at`, and writes the cap into the record with the due time that it goes with. Whatever moves
-- the message, replaces its record or claims it thereby voids the cap, and need not know of it.
local function debounce(id, bytes, at, capAt, waitingAt)
  local record = require('lib/record')
  local cap, cappedAt = string.match(waitingAt and record.headersOf(record.load(id)).cap or '', '^(%d+) (%d+)$')
  if cap and tonumber(cappedAt) == waitingAt then capAt = tonumber(cap) end
  at = math.min(at, capAt)
  local headers = record.headersOf(bytes)
  headers.cap = int(capAt) .. ' ' .. int(at)
  return record.withHeaders(bytes, headers), at
end

local id, bytes, at, label, keeps, capAt = ...
local state = states.load(id)
local phase, knownAt = states.view(state, pending.timeOf(id))
if keeps and phase and phase ~= 'D' then return KEPT, knownAt end
local isWaiting = phase == 'P' and (not state or state.successor)
if capAt then bytes, at = debounce(id, bytes, at, capAt, isWaiting and knownAt) end

if states.isActive(state) then
  write('HSET', keys.DATA, id, bytes)
  if members then members.setLabel(id, label) end
  state.successor = at
  states.save(id, state)
else
  if members and state then members.letGo(id) end
  run('lib/add-pending', { id }, { at }, label and { label })
  run('lib/write-or-undo', function() return phase ~= 'P' and pending.remove({ id }) end, 'HSET', keys.DATA, id, bytes)
  if state then
    write('HDEL', keys.STATE, id)
    write('ZREM', keys.DEAD, id)
  end
end
return phase == 'P' and REPLACED or CREATED, at
