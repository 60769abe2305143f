-- Which dead letters and endings of a tracked topic have expired, and must not be shown. Both sets
-- are scored by time, so those are their first members.
local script, keys, settings = require('lib/script'), require('lib/keys'), require('lib/settings')
local ENDED = require('lib/tracking-keys').ENDED
local read = script.read

local function count(key, retention)
  if not retention then return 0 end
  local tooOld = retention.forMs and read('ZCOUNT', key, '-inf', script.int(script.now - retention.forMs * 1000)) or 0
  return math.max(tooOld, retention.max and read('ZCARD', key) - retention.max or 0)
end

local function isAmongFirst(key, expired, id)
  local score = expired > 0 and read('ZSCORE', key, id)
  return score and read('ZCOUNT', key, '-inf', score) <= expired
end

local expiry = {}

function expiry.countLetters() return count(keys.DEAD, settings.keepDead) end

-- What was recorded keeps its limits once `history` is no longer declared.
function expiry.countEndings()
  if settings.history then return count(ENDED, settings.history) end
  local last = read('ZCARD', ENDED) > 0 and run('lib/json', read('HGET', keys.META, 'lastHistory'))
  return count(ENDED, last and (last.forMs and last or { max = 0 }))
end

function expiry.isExpiredLetter(id) return isAmongFirst(keys.DEAD, expiry.countLetters(), id) end

function expiry.isExpiredEnding(id) return isAmongFirst(ENDED, expiry.countEndings(), id) end

return expiry
