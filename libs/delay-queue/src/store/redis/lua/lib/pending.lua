-- The pending messages. In format 1 they are one sorted set, and groups/pending.lua has the same
-- functions for format 2.
local topic = require('lib/topic')
if topic.isGrouped then return require('lib/groups/pending') end

local script, keys = require('lib/script'), require('lib/keys')
local read, write, int, DUE = script.read, script.write, script.int, keys.DUE

-- Consumers already wake for the earliest due time and the earliest end of a lease.
local wokenBy = topic.isPaused and -math.huge or math.huge

-- Returns the arguments of ZADD, and the soonest of the times if consumers must be woken for it.
local function toMembers(ids, times)
  local members, first = {}, 1
  for i = 1, #ids do
    members[2 * i - 1], members[2 * i] = int(times[i]), ids[i]
    if times[i] < times[first] then first = i end
  end
  if times[first] >= wokenBy then return members end
  wokenBy = times[first]
  local bound = members[2 * first - 1]
  local isCovered = read('ZRANGEBYSCORE', DUE, '-inf', bound, 'LIMIT', '0', '1')[1]
    or read('ZRANGEBYSCORE', keys.LEASES, '-inf', bound, 'LIMIT', '0', '1')[1]
  return members, not isCovered and wokenBy
end

-- Makes ids pending at these times, and returns how many were not pending before.
local function add(ids, times)
  local members, wakeAt = toMembers(ids, times)
  if wakeAt then topic.wake(wakeAt) end
  return write('ZADD', DUE, unpack(members))
end

-- Moves those of the ids that are pending, and returns how many changed.
local function move(ids, times)
  local members, wakeAt = toMembers(ids, times)
  local moved = write('ZADD', DUE, 'XX', 'CH', unpack(members))
  -- The soonest time may be that of an id which was not pending.
  if moved > 0 and wakeAt then topic.wake(topic.firstScore(DUE)) end
  return moved
end

-- Returns how many of the ids were pending.
local function remove(ids) return write('ZREM', DUE, unpack(ids)) end

-- Returns nil unless the id is pending.
local function timeOf(id) return tonumber(read('ZSCORE', DUE, id)) end

return { add = add, move = move, remove = remove, timeOf = timeOf }
