/** For a claim under a rate limit. STARTS lists the times of the last `limit` starts, newest first. */
export const RATE_LIMIT_LUA = `
-- The limit has a clock of its own that never runs backwards: Redis's, plus the steps back it took.
local newest = tonumber(call('LINDEX', STARTS, '0'))
local ahead = tonumber(call('HGET', META, 'startsAhead')) or 0
if newest and newest + windowUs <= now + ahead then
  call('UNLINK', STARTS)
  call('HDEL', META, 'startsAhead')
  ahead = 0
elseif newest and newest > now + ahead then
  ahead = newest - now
  allowWhenFull()
  call('HSET', META, 'startsAhead', int(ahead))
end

-- A start is allowed once the one that came 'limit' starts before it is a window old.
local function allowedStarts(wanted)
  local known = math.min(call('LLEN', STARTS), limit)
  local allowed = limit - known
  if allowed >= wanted then return wanted end
  local oldest = call('LRANGE', STARTS, math.max(0, limit - wanted), known - 1)
  for i = #oldest, 1, -1 do
    if oldest[i] + windowUs > now + ahead then break end
    allowed = allowed + 1
  end
  return allowed
end

-- Returns when the next start is allowed.
local function recordStarts(count)
  if count > 0 then
    local times, time = {}, int(now + ahead)
    for i = 1, count do times[i] = time end
    call('LPUSH', STARTS, unpack(times))
    call('LTRIM', STARTS, '0', int(limit - 1))
  end
  local gate = call('LINDEX', STARTS, int(limit - 1))
  return gate and gate + windowUs - ahead or 0
end
`;
