-- A pool's rate limit. Its topics may be on other masters, so a process takes permits before it claims, and
-- then says how many it has used. HOLDS has those that are out, as `<count> <token>` by the time they were taken.
-- Returns the limit; how many are out; and when a permit is free besides `more`.
local script = require('lib/script')
local META, STARTS, HOLDS = unpack(KEYS)

-- Any hold of `token` is dropped. Its owner starts nothing once `holdMs` have passed.
local token, rate, holdMs = ...
script.allowWhenFull()
local limit, held, lapseAt = run('lib/rate-limit', META, STARTS, rate), 0, script.now + holdMs * 1000
local holds = script.read('ZRANGE', HOLDS, '0', '-1', 'WITHSCORES')
for i = 1, #holds, 2 do
  local count, owner = string.match(holds[i], '^(%d+) (.*)$')
  local ageMs = math.abs(script.now - holds[i + 1]) / 1000
  if owner ~= token and ageMs < holdMs then
    held, lapseAt = held + count, math.min(lapseAt, holds[i + 1] + holdMs * 1000)
  else
    -- Nobody has said how many were used, so all may have been.
    if owner ~= token and ageMs < holdMs + rate.perMs then limit.record(tonumber(count)) end
    script.write('ZREM', HOLDS, holds[i])
  end
end

return limit, held, function(more)
  local at = limit.opensAt(held + more)
  -- With every permit out, the time is known only once one is spent or has lapsed.
  return math.max(script.now, at < math.huge and at or lapseAt)
end
