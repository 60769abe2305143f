-- Makes ids pending at these times, and returns how many were not pending before. With `onlyMoves`,
-- it takes only those that are pending, and returns how many it has moved.
local ids, times, labels, onlyMoves = ...
local topic = require('lib/topic')
if topic.isGrouped then
  local grouped = require('lib/groups/pending')
  return onlyMoves and grouped.move(ids, times) or grouped.add(ids, times, labels)
end

local script, keys = require('lib/script'), require('lib/keys')
local members, soonest, format = { '', '' }, math.huge, string.format
for i = 1, #ids do
  local at = times[i]
  members[2 * i - 1], members[2 * i] = format('%d', at), ids[i]
  if at < soonest then soonest = at end
end

-- Consumers already wake for the earliest due time and the earliest end of a lease.
local mustWake = false
if not topic.isPaused and soonest < (topic.wokenBy or math.huge) then
  local bound = #ids == 1 and members[1] or script.int(soonest)
  topic.wokenBy = soonest
  mustWake = not script.read('ZRANGEBYSCORE', keys.DUE, '-inf', bound, 'LIMIT', '0', '1')[1]
    and not script.read('ZRANGEBYSCORE', keys.LEASES, '-inf', bound, 'LIMIT', '0', '1')[1]
end
if not onlyMoves then
  if mustWake then topic.wake(soonest) end
  return script.write('ZADD', keys.DUE, unpack(members))
end

local moved = script.write('ZADD', keys.DUE, 'XX', 'CH', unpack(members))
-- The soonest time may be that of an id which was not pending.
if moved > 0 and mustWake then topic.wake(topic.firstScore(keys.DUE)) end
return moved
