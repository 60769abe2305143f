import { DEFAULT_PRIORITY } from '../../../../values/placement.js';
import { MAX_PASSED_OVER } from '../../../queue-store.js';
import { RECORD_LUA } from '../../record.js';

/** After a change of limits, some groups in the line cannot start. A claim skips this many. */
const MAX_SKIPPED_GROUPS = 500;

/**
 * Chooses a claim's messages by turns, and counts them against their groups. The index stays as it
 * is until `removeChosen`. Needs `isFull`, `choose` and `ids` from the claim.
 * `store/memory/choosing.ts` mirrors it.
 */
export const CHOOSING_LUA = String.raw`
local labels, rows, marks, olderIds = {}, {}, {}, {}

local function chooseRow(group, row, dueSince)
  local name = group.name
  local id = idIn(row, name)
  choose(id, timeIn(row, name), dueSince)
  labels[#labels + 1], rows[#rows + 1] = sub(row, #name + 2, #name + 2) .. name, row
  append(marks, '0', markOf(id, name))
  group.running = group.running + 1
  return true
end

-- Returns whether the group had a due message.
local function chooseNext(group)
  local name, holder = group.name, group.holder
  if holder then
    local at, place = tonumber(call('ZSCORE', TIMES, holder)), call('HGET', PLACES, holder)
    if not at or at > now then return false end
    group.holder = nil
    return chooseRow(group, rowOf(holder, place, name, at))
  end

  local at, row = findHead(name, group.lastRow)
  local older = name == '' and call('ZRANGE', DUE, int(#olderIds), int(#olderIds), 'WITHSCORES')
  local olderAt = older and tonumber(older[2]) or math.huge
  if olderAt <= now then
    local priority = row and priorityIn(row, name) or math.huge
    if priority > ${DEFAULT_PRIORITY} or priority == ${DEFAULT_PRIORITY} and olderAt <= at then
      choose(older[1], olderAt)
      labels[#labels + 1], olderIds[#olderIds + 1], group.running = labelOf(), older[1], group.running + 1
      return true
    end
  end
  group.lastRow = row or group.lastRow
  return row and chooseRow(group, row)
end

local function serve(group)
  if opensAt(touch(group)) > now or not chooseNext(group) then return false end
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

local function chooseByTurns(most)
  local round = serveLine(most)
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
  for i = 1, #rows do isChosen[rows[i]] = true end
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
      if mayCome then chooseRow(group, row, now - max + #ids) else passedOver = passedOver + 1 end
    end
  end
end

local function removeChosen()
  callWith('ZADD', INDEX, marks)
  callWith('ZREM', INDEX, rows)
  call('ZREM', TIMES, unpack(ids))
  callWith('ZREM', DUE, olderIds)
end
`;
