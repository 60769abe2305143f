/** The pending messages of a topic in format 1, which only this and the shortcuts touch. `MemoryTopic` mirrors it. */
export const PENDING_LUA = `
local function firstPendingAt() return firstScore(DUE) end

local function pendingAt(id) return tonumber(call('ZSCORE', DUE, id)) end

local function pendingTimes(ids) return call('ZMSCORE', DUE, unpack(ids)) end

local function countDueBy(at) return call('ZCOUNT', DUE, '-inf', int(at)) end

-- Returns how many are pending, and how many of those are due.
local function countPending() return call('ZCARD', DUE), countDueBy(now) end

local function listPending(first, last) return call('ZRANGE', DUE, int(first), int(last)) end

-- Returns the arguments of ZADD, and the soonest of the times.
local function toMembers(ids, times)
  local members, soonest, format = {}, math.huge, string.format
  for i = 1, #ids do
    local at = times[i]
    members[2 * i - 1], members[2 * i] = format('%d', at), ids[i]
    if at < soonest then soonest = at end
  end
  return members, soonest
end

-- Consumers already wake for the earliest due time and the earliest end of a lease.
local wokenBy = paused and -math.huge or math.huge
local function isEarliest(at)
  if at >= wokenBy then return false end
  wokenBy = at
  local bound = int(at)
  return not call('ZRANGEBYSCORE', DUE, '-inf', bound, 'LIMIT', '0', '1')[1]
    and not call('ZRANGEBYSCORE', LEASES, '-inf', bound, 'LIMIT', '0', '1')[1]
end

-- Makes ids pending at these times, and returns how many were not pending before.
local function addPending(ids, times)
  if #ids == 0 then return 0 end
  local members, soonest = toMembers(ids, times)
  if isEarliest(soonest) then publishWake(soonest) end
  return call('ZADD', DUE, unpack(members))
end

-- Moves those of the ids that are pending, and returns how many changed.
local function movePending(ids, times)
  local members, soonest = toMembers(ids, times)
  local mayWake = isEarliest(soonest)
  local moved = call('ZADD', DUE, 'XX', 'CH', unpack(members))
  -- The soonest time may be that of an id which was not pending.
  if moved > 0 and mayWake then publishWake(firstPendingAt()) end
  return moved
end

-- Returns how many of the ids were pending.
local function removePending(ids) return call('ZREM', DUE, unpack(ids)) end
`;

/** The rest of it, which only a claim needs. */
export const DUE_ORDER_LUA = `
-- Returns the first messages that are due: an id, its time as text, the next id, and so on.
local function findDue(most)
  return call('ZRANGEBYSCORE', DUE, '-inf', int(now), 'WITHSCORES', 'LIMIT', '0', int(most))
end

local function removeFirstPending(count) call('ZREMRANGEBYRANK', DUE, '0', int(count - 1)) end
`;
