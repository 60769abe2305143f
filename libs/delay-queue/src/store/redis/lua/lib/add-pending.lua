-- Makes ids pending at these times, and returns how many were not pending before. With `onlyMoves`,
-- it takes only those that are pending, and returns how many it has moved.
local ids, times, labels, onlyMoves = ...
local topic = require('lib/topic')
if topic.isGrouped then
  local grouped = require('lib/groups/pending')
  return onlyMoves and grouped.move(ids, times) or grouped.add(ids, times, labels)
end

local script, keys = require('lib/script'), require('lib/keys')
local members, first, int = { '', '' }, 1, script.int
for i = 1, #ids do
  members[2 * i - 1], members[2 * i] = int(times[i]), ids[i]
  if times[i] < times[first] then first = i end
end

-- Consumers already wake for the earliest due time and the earliest end of a lease.
local soonest, mustWake = members[2 * first - 1], false
if not topic.isPaused and times[first] < (topic.wokenBy or math.huge) then
  topic.wokenBy = times[first]
  mustWake = not script.read('ZRANGEBYSCORE', keys.DUE, '-inf', soonest, 'LIMIT', '0', '1')[1]
    and not script.read('ZRANGEBYSCORE', keys.LEASES, '-inf', soonest, 'LIMIT', '0', '1')[1]
end
if not onlyMoves then
  if mustWake then topic.wake(times[first]) end
  return script.write('ZADD', keys.DUE, unpack(members))
end

local moved = script.write('ZADD', keys.DUE, 'XX', 'CH', unpack(members))
-- The soonest time may be that of an id which was not pending.
if moved > 0 and mustWake then topic.wake(topic.firstScore(keys.DUE)) end
return moved
