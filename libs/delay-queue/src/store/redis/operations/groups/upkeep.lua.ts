const MAX_SWEPT_STARTS = 1000;
const MAX_REVIEWED_GROUPS = 100;

/** The chores that claims do for a topic's groups, one bounded step each. */
export const UPKEEP_LUA = String.raw`
local function reviewSome()
  if not review then return end
  local names, bound = listGroups(review, ${MAX_REVIEWED_GROUPS})
  -- Messages from format 1 are not in the index.
  if review == '-' then names[#names + 1] = '' end
  touchAll(names)
  review = bound
  call('HDEL', META, 'review')
  if bound then call('HSET', META, 'review', bound) end
end

-- Removes starts whose window has ended, and with its last one a group's log.
local function sweepWindows()
  local ended = call('ZRANGEBYSCORE', WINDOWS, '-inf', int(now + ahead), 'LIMIT', '0', '${MAX_SWEPT_STARTS}')
  if not ended[1] then return end
  local names = {}
  for i = 1, #ended do names[i] = groupOf(ended[i]) end
  loadGroups(names)
  for i = 1, #ended do
    local group = groups[names[i]]
    if group.log and ended[i] == startOf(group, group.starts) then touch(group).log = nil end
  end
  call('ZREM', WINDOWS, unpack(ended))
  return #ended == ${MAX_SWEPT_STARTS}
end

if savedAt > now then followClock() end
reviewSome()
local hasChores = sweepWindows() or review

local function nextChoreAt()
  if hasChores then return now end
  return (call('ZRANGE', WINDOWS, '-1', '-1', 'WITHSCORES')[2] or math.huge) - ahead
end
`;
