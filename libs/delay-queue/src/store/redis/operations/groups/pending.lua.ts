/**
 * The functions of `../pending.lua.ts` for format 2, and the only code that changes a message's
 * place. Messages from format 1 stay in DUE until they move, so that nothing has to be migrated.
 */
export const GROUPED_PENDING_LUA = String.raw`
local function firstPendingAt() return math.min(firstScore(DUE), firstScore(TIMES)) end

local function pendingAt(id) return tonumber(call('ZSCORE', TIMES, id) or call('ZSCORE', DUE, id)) end

local function pendingTimes(ids)
  local times, older = call('ZMSCORE', TIMES, unpack(ids)), call('ZMSCORE', DUE, unpack(ids))
  for i = 1, #ids do times[i] = times[i] or older[i] end
  return times
end

local function countDueBy(at) return call('ZCOUNT', DUE, '-inf', int(at)) + call('ZCOUNT', TIMES, '-inf', int(at)) end

local function countPending() return call('ZCARD', DUE) + call('ZCARD', TIMES), countDueBy(now) end

-- Merges the two sets, after a binary search for how many of those skipped are in DUE.
local function listPending(first, last)
  local function from(key, rank, count)
    return call('ZRANGE', key, int(rank), int(rank + count - 1), 'WITHSCORES')
  end
  local function comesFirst(older, newer) return older and (not newer or tonumber(older) <= tonumber(newer)) end
  local low, high = 0, math.min(first, call('ZCARD', DUE))
  while low < high do
    local middle = math.floor((low + high) / 2)
    if comesFirst(from(DUE, middle, 1)[2], from(TIMES, first - middle - 1, 1)[2]) then low = middle + 1 else high = middle end
  end
  local count, ids, i, j = last - first + 1, {}, 1, 1
  local older, newer = from(DUE, low, count), from(TIMES, first - low, count)
  while #ids < count and (older[i] or newer[j]) do
    if comesFirst(older[i + 1], newer[j + 1]) then
      ids[#ids + 1], i = older[i], i + 2
    else
      ids[#ids + 1], j = newer[j], j + 2
    end
  end
  return ids
end

local function removeOlder(ids)
  local removed = call('EXISTS', DUE) == 1 and call('ZREM', DUE, unpack(ids)) or 0
  if removed > 0 then touchNamed('').hasDue = false end
  return removed
end

-- Gives each id its label, or with no labels leaves it in its group.
local function addPending(ids, times, labels)
  if #ids == 0 then return 0 end
  local oldPlaces, oldTimes = call('HMGET', PLACES, unpack(ids)), call('ZMSCORE', TIMES, unpack(ids))
  local last, names, places, scored, rows, stale, changed = {}, {}, {}, {}, {}, {}, {}
  for i = 1, #ids do
    last[ids[i]], names[i] = i, labels and sub(labels[i], 2) or groupOf(oldPlaces[i])
  end
  local turns = call('ZMSCORE', TURNS, unpack(names))

  for i = 1, #ids do
    local id, at, name, old = ids[i], times[i], names[i], oldPlaces[i]
    if last[id] == i then
      local place = withArrival(not labels and old or placeOf(labels and labels[i] or labelOf(), name), name, at)
      local row, turn = rowOf(id, place, name, at), tonumber(turns[i])
      append(scored, int(at), id)
      append(rows, '0', row)
      if place ~= old then append(places, id, place) end
      if not turn or turn > at and turn > now then changed[#changed + 1] = name end
      if old then
        local oldName = groupOf(old)
        local oldRow = oldTimes[i] and rowOf(id, old, oldName, tonumber(oldTimes[i]))
        append(rows, '0', markOf(id, name))
        if oldRow and oldRow ~= row then stale[#stale + 1] = oldRow end
        if oldName ~= name then stale[#stale + 1] = markOf(id, oldName) end
        if oldRow then
          local group = touchNamed(oldName)
          group.hasDue = false
          if group.holder == id and oldName ~= name then group.holder = nil end
        end
      end
    end
  end
  touchAll(changed)
  callWith('ZADD', INDEX, rows)
  callWith('HSET', PLACES, places)
  local added = call('ZADD', TIMES, unpack(scored))
  callWith('ZREM', INDEX, stale)
  return added - removeOlder(ids)
end

local function movePending(ids, times)
  local found, places = pendingTimes(ids), call('HMGET', PLACES, unpack(ids))
  local moving, newTimes, labels = {}, {}, {}
  for i = 1, #ids do
    local count = #moving + 1
    if found[i] then moving[count], newTimes[count], labels[count] = ids[i], times[i], labelOf(places[i]) end
  end
  addPending(moving, newTimes, labels)
  return #moving
end

local function removePending(ids)
  local places, times = call('HMGET', PLACES, unpack(ids)), call('ZMSCORE', TIMES, unpack(ids))
  local names, rows, isRemoved = {}, {}, {}
  for i = 1, #ids do
    if times[i] then
      local name = groupOf(places[i])
      names[#names + 1], isRemoved[ids[i]] = name, true
      if places[i] then rows[#rows + 1] = rowOf(ids[i], places[i], name, tonumber(times[i])) end
    end
  end
  local removed = call('ZREM', TIMES, unpack(ids))
  callWith('ZREM', INDEX, rows)
  loadGroups(names)
  for i = 1, #names do
    local group = touch(groups[names[i]])
    group.hasDue = false
    if isRemoved[group.holder or false] then group.holder = nil end
  end
  return removed + removeOlder(ids)
end

-- What follows is called only under 'if GROUPED'.

local function labelAt(id) return labelOf(call('HGET', PLACES, id)) end

-- An attempt counts against its message's group, unless this has been called before that changed.
local function keepClaim(id)
  if call('HEXISTS', CLAIMED, id) == 1 then return end
  local name = groupOf(call('HGET', PLACES, id))
  call('HSET', CLAIMED, id, name)
  call('ZADD', INDEX, '0', claimOf(id, name))
end

-- Moves a message to another group or priority, and leaves its state and time as they are.
local function setLabel(id, label)
  local old, at = call('HGET', PLACES, id), pendingAt(id)
  if labelOf(old) == label and (old or at) then return end
  if at then return addPending({ id }, { at }, { label }) end
  if call('ZSCORE', LEASES, id) then keepClaim(id) end
  local name = sub(label, 2)
  call('ZADD', INDEX, '0', markOf(id, name))
  call('HSET', PLACES, id, placeOf(label, name))
  if groupOf(old) ~= name then call('ZREM', INDEX, markOf(id, groupOf(old))) end
end

-- 'names' are the ids' groups, if those are known.
local function forgetPlaces(ids, names)
  local marks, places = {}, not names and call('HMGET', PLACES, unpack(ids))
  for i = 1, #ids do marks[i] = markOf(ids[i], names and names[i] or groupOf(places[i])) end
  call('ZREM', INDEX, unpack(marks))
  call('HDEL', PLACES, unpack(ids))
end

-- Takes attempts that are ending off their groups' counts. Returns those groups' names, and then
-- the groups that the messages are in now.
local function endClaims(ids)
  local names, current = call('EXISTS', CLAIMED) == 1 and call('HMGET', CLAIMED, unpack(ids)) or {}, {}
  for i, place in ipairs(call('HMGET', PLACES, unpack(ids))) do
    current[i] = groupOf(place)
    if names[i] then
      call('HDEL', CLAIMED, ids[i])
      call('ZREM', INDEX, claimOf(ids[i], names[i]))
    else
      names[i] = current[i]
    end
  end
  loadGroups(names)
  for i = 1, #names do
    local group = touch(groups[names[i]])
    if group.turn == nil and not review and isAtLimit(group) then group.turn = false end
    if group.running > 0 then group.running = group.running - 1 end
  end
  return names, current
end

-- While an attempt runs, the count keeps an ordered group closed. Between attempts, this does.
local function hold(id, name)
  if not perGroup.ordered or groupOf(call('HGET', PLACES, id)) ~= name then return end
  local group = touchNamed(name)
  group.holder = group.holder or id
end

local function letGo(id)
  local group = touchNamed(groupOf(call('HGET', PLACES, id)))
  if group.holder == id then group.holder = nil end
end
`;
