-- What kind of topic this is, from its meta. It refuses one in a newer format.
local script, keys = require('lib/script'), require('lib/keys')

local format, stamp, large, paused, tracked, settings, declarations, declared = unpack(script.read(
  'HMGET', keys.META, 'format', 'stamp', 'large', 'paused', 'tracked', 'settings', 'declarations', 'declared'))
if format and format ~= '1' and format ~= '2' then error('FORMAT ' .. format, 0) end

local topic = {
  format = format, stamp = stamp and (tonumber(stamp) or 0),
  isGrouped = format == '2', isLarge = large, isPaused = paused, isTracked = tracked,
  settingsJson = settings, declarationsJson = declarations, declaredJson = declared,
}

-- A full Redis lets a script go on writing if its first write is a removal.
function topic.allowWhenFull() script.write('HDEL', keys.META, '') end

-- Once a topic has held a record of over 2 KiB, its scripts count bytes as well as messages.
function topic.noteSize(bytes)
  if bytes > 2048 and not large then script.write('HSET', keys.META, 'large', '1') end
end

function topic.publish(text) script.read('PUBLISH', ARGV[2], text) end

-- Tells consumers to claim at this time.
function topic.wake(at) topic.publish(string.format('w %d %d', at, script.now)) end

function topic.firstScore(key) return tonumber(script.read('ZRANGE', key, '0', '0', 'WITHSCORES')[2]) or math.huge end

return topic
