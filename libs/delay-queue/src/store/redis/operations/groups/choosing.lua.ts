import { DEFAULT_PRIORITY } from '../../../../values/placement.js';
import { MAX_PASSED_OVER } from '../../../queue-store.js';
import { RECORD_LUA } from '../record.js';

/** After a change of limits, some groups in the line cannot start. A claim skips this many. */
const MAX_SKIPPED_GROUPS = 500;

/**
 * Chooses a claim's messages by turns, and counts them against their groups. The index stays as it
 * is until `removeChosen`. Needs `max` and `maxBytes`.
 * `store/memory/choosing.ts` mirrors it.
 */
export const CHOOSING_LUA = String.raw`
local count, bytes, ids, rows, dueTexts, marks, olderIds = 0, 0, {}, {}, {}, {}, {}

local function isFull() return count >= max or bytes > maxBytes end

-- 'dueAt' is the time to store with the attempt.
local function choose(group, row, dueAt)
  local id = idIn(row, group.name)
  count, group.running = count + 1, group.running + 1
  ids[count], rows[count], dueTexts[count] = id, row, int(dueAt)
  if large then bytes = bytes + call('HSTRLEN', DATA, id) end
  return id
end

local function chooseRow(group, row, dueAt)
  append(marks, '0', markOf(choose(group, row, dueAt), group.name))
  return true
end

-- Returns whether the group had a due message.
local function chooseNext(group)
  local name, holder = group.name, group.holder
  group.hasDue = false
  if holder then
    local at, place = tonumber(call('ZSCORE', TIMES, holder)), call('HGET', PLACES, holder)
    if not at or at > now then return false end
    group.holder = nil
    return chooseRow(group, rowOf(holder, place, name, at), at)
  end

  local at, row, nextRow = findHead(name, group.lastRow)
  local older = name == '' and call('ZRANGE', DUE, int(#olderIds), int(#olderIds), 'WITHSCORES')
  local olderAt = older and tonumber(older[2])
  if olderAt and olderAt <= now then
    local priority = row and priorityIn(row, name) or math.huge
    if priority > ${DEFAULT_PRIORITY} or priority == ${DEFAULT_PRIORITY} and olderAt <= at then
      olderIds[#olderIds + 1] = choose(group, rowOf(older[1], placeOf(labelOf(), ''), '', olderAt), olderAt)
      return true
    end
  end
  if not row then return false end
  group.lastRow, group.hasDue = row, nextRow and timeIn(nextRow, name) <= now or false
  return chooseRow(group, row, at)
end

local function serve(group)
  -- Its exact place in the line does not matter: it stays there, or leaves it.
  touch(group).turn = group.turn or now
  if isAtLimit(group) or opensAt(group) > now or not chooseNext(group) then return false end
  group.servedAt = nextTick()
  logStart(group)
  return true
end

-- Returns the groups that were served, in order.
local function serveLine(most)
  local served, seen, lineEnd = {}, 0, int(tick)
  while #served < most and not isFull() do
    local wanted = most - #served
    local names = call('ZRANGEBYSCORE', TURNS, '-inf', lineEnd, 'LIMIT', int(seen), int(wanted))
    if seen == 0 and names[1] then allowWhenFull() end
    loadGroups(names)
    for i = 1, #names do
      if not isFull() and serve(groups[names[i]]) then served[#served + 1] = groups[names[i]] end
    end
    seen = seen + #names
    if #names < wanted then break end
    -- No second round while others may be waiting for their first.
    if seen - #served >= ${MAX_SKIPPED_GROUPS} then return {} end
  end
  return served
end

local function chooseByTurns()
  local round = serveLine(max)
  while round[1] and not isFull() do
    local again = {}
    for i = 1, #round do
      if not isFull() and serve(round[i]) then again[#again + 1] = round[i] end
    end
    round = again
  end
end

local function chooseDigest()
  local group = serveLine(1)[1]
  if not group or group.name == '' or not isDigest then return end
  while not isFull() and chooseNext(group) do end

  ${RECORD_LUA}
  local name, isChosen, passedOver = group.name, {}, 0
  for i = 1, count do isChosen[rows[i]] = true end
  group.hasDue = false
  local from, to = rowsFrom(name, '1')
  -- Messages that failed together are due in one millisecond.
  local dueBy = now - now % 1000 + 999
  for _, row in ipairs(call('ZRANGE', INDEX, from, to, 'BYLEX', 'LIMIT', '0', int(max + ${MAX_PASSED_OVER}))) do
    if isFull() or passedOver >= ${MAX_PASSED_OVER} then return end
    local id = idIn(row, name)
    if not isChosen[row] then
      local mayCome = timeIn(row, name) <= dueBy
      if not mayCome and call('HEXISTS', STATE, id) == 0 then
        local record = call('HGET', DATA, id)
        mayCome = not headersOf(record)['repeat']
        if large and not mayCome then bytes = bytes + #record end
      end
      -- From now on it is due, so that a digest which is handed back stays whole.
      if mayCome then chooseRow(group, row, now - max + count) else passedOver = passedOver + 1 end
    end
  end
end

local function removeChosen()
  callWith('ZADD', INDEX, marks)
  call('ZREM', INDEX, unpack(rows))
  call('ZREM', TIMES, unpack(ids))
  callWith('ZREM', DUE, olderIds)
end
`;
