-- Counts and lists a topic's messages. In format 2, the pending ones may be in both DUE and TIMES.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local read, int, DUE = script.read, script.int, keys.DUE
local TIMES = topic.isGrouped and require('lib/groups/keys').TIMES
local expiry = topic.isTracked and require('lib/expiry')

local counting = {}

function counting.pending() return read('ZCARD', DUE) + (TIMES and read('ZCARD', TIMES) or 0) end

function counting.dueBy(at)
  return read('ZCOUNT', DUE, '-inf', int(at)) + (TIMES and read('ZCOUNT', TIMES, '-inf', int(at)) or 0)
end

function counting.firstDueAt()
  return math.min(topic.firstScore(DUE), TIMES and topic.firstScore(TIMES) or math.huge)
end

local function expiredLetters() return expiry and expiry.countLetters() or 0 end

-- Those that had died by `bound`, or all.
function counting.dead(bound)
  return math.max(0, read('ZCOUNT', keys.DEAD, '-inf', bound or '+inf') - expiredLetters())
end

local function range(key, first, count, ...) return read('ZRANGE', key, int(first), int(first + count - 1), ...) end

-- Merges the two sets, after a binary search for how many of those skipped are in DUE.
local function listBoth(first, count)
  local function comesFirst(older, newer) return older and (not newer or tonumber(older) <= tonumber(newer)) end
  local low, high = 0, math.min(first, read('ZCARD', DUE))
  while low < high do
    local middle = math.floor((low + high) / 2)
    local older, newer = range(DUE, middle, 1, 'WITHSCORES'), range(TIMES, first - middle - 1, 1, 'WITHSCORES')
    if comesFirst(older[2], newer[2]) then low = middle + 1 else high = middle end
  end
  local ids, i, j = {}, 1, 1
  local older, newer = range(DUE, low, count, 'WITHSCORES'), range(TIMES, first - low, count, 'WITHSCORES')
  while #ids < count and (older[i] or newer[j]) do
    if comesFirst(older[i + 1], newer[j + 1]) then
      ids[#ids + 1], i = older[i], i + 2
    else
      ids[#ids + 1], j = newer[j], j + 2
    end
  end
  return ids
end

-- Pending ids by due time, running ones by the end of their lease, dead ones oldest first.
function counting.list(state, first, count)
  if state == 'running' then return range(keys.LEASES, first, count) end
  if state == 'dead' then return range(keys.DEAD, first + expiredLetters(), count) end
  return TIMES and listBoth(first, count) or range(DUE, first, count)
end

-- Whether the topic has no message and no notice. A cancelled attempt has no record, and if its
-- process has died too, only a consumer would clear it away.
function counting.isEmpty()
  local hasAttempts = read('ZCARD', keys.LEASES) > 0
    and (read('EXISTS', keys.DATA) == 1 or read('ZCOUNT', keys.LEASES, '(' .. int(script.now), '+inf') > 0)
  return not hasAttempts and counting.pending() + counting.dead() == 0
    and read('EXISTS', require('lib/tracking-keys').NOTICE_DATA) == 0
end

return counting
