-- Gives each call a microsecond of its own, later than any that the topic has given out, so that
-- equal delays keep their call order.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local now = script.now

-- `codes` has a delay in milliseconds as itself, and a fixed time as -1 less it. With `calledAt`,
-- delays count from those earlier times. Returns the due times; the first call's microsecond; and
-- whether any time is not what its code and its microsecond would make it.
local ids, codes, labels, calledAt, hasCaps = ...
local count, from, stamp = #ids, now, topic.stamp
-- A stamp from further ahead means that the clock was set back.
if stamp and stamp >= now and stamp < now + 1000000 then from = stamp + 1 end
-- A reschedule to a fixed time gives whole milliseconds, and must not hit a time that has a cap.
if hasCaps and -from % 1000 < count then from = from + -from % 1000 + 1 end
-- The clock alone orders lone calls, unless it counts whole milliseconds or must be watched for a step.
if stamp and (count > 1 or from > now or now % 1000 == 0 or topic.isGrouped) then
  script.write('HSET', keys.META, 'stamp', script.int(from + count - 1))
end

local times = { 0 }
for i = 1, count do
  local code, start = codes[i], from + i - 1
  if calledAt then start = math.min(calledAt[i], start) end
  times[i] = code >= 0 and start + code * 1000 or (-1 - code) * 1000
end
return times, from, topic.isGrouped and run('lib/groups/call-order', ids, codes, labels, times, from)
