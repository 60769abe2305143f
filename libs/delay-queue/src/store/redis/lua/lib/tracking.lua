-- What endings leave behind under `history` and `@OnDead`. A script that requires this also removes
-- some of what has expired, as it replies. `store/memory/tracking.ts` does the same.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local settings, expiry, trackingKeys = require('lib/settings'), require('lib/expiry'), require('lib/tracking-keys')
local read, write, int, now = script.read, script.write, script.int, script.now
local HISTORY, ENDED = trackingKeys.HISTORY, trackingKeys.ENDED

-- More than any one script adds, so that the history stays within its `max`.
local MAX_SWEPT_ENDINGS = 2000
local MAX_SWEPT_LETTERS = topic.isLarge and 50 or 500

local tracking = { keepsHistory = settings.history ~= nil }

-- A full Redis refuses only a script's first write. History should not fill what a drain frees.
local isFull = tracking.keepsHistory and type(redis.pcall('HSET', keys.META, 'tracked', '1')) == 'table'
local entries, scores, lastEndedAt = {}, {}, now - 1

-- `outcome` is C (cancelled), D (dead) or empty (completed). Each gets its own microsecond, so that
-- they expire in the order in which they ended.
function tracking.noteEnding(id, outcome, attempts, due)
  if not tracking.keepsHistory then return end
  local at = #entries
  lastEndedAt = lastEndedAt + 1
  entries[at + 1], entries[at + 2] = id, string.format('%s%d|0|%d|', outcome, attempts, due)
  scores[at + 1], scores[at + 2] = int(lastEndedAt), id
end

-- Call it once the endings have happened, and before anything that a server may refuse.
function tracking.saveEndings()
  if not entries[1] then return end
  local isSaved = not isFull and pcall(write, 'ZADD', ENDED, unpack(scores))
    and pcall(write, 'HSET', HISTORY, unpack(entries))
  -- An earlier ending must not pass for the last.
  for i = 1, isSaved and 0 or #entries, 2 do write('HDEL', HISTORY, entries[i]) end
  entries, scores = {}, {}
end

-- For a script's first endings, if they are plain successes. This is most of what history costs a
-- drain, so they share one time, and each entry is the rest of its state entry, less any error.
function tracking.saveSuccesses(ids, rests)
  local values, times, score = entries, scores, int(now)
  for i = 1, #ids do
    local id, rest = ids[i], rests[i]
    if #rest > #'1|0|1577836800000000|' then rest = string.match(rest, '^%d+|%d+|[^|]+|') or '' end
    values[2 * i - 1], values[2 * i], times[2 * i - 1], times[2 * i] = id, rest, score, id
  end
  lastEndedAt = now
  tracking.saveEndings()
end

local function wantsNotices() return read('HEXISTS', keys.META, 'onDead') == 1 end

-- Comes before the death's own writes, so that a server which refuses one loses no notice.
function tracking.noteDeath(id, state, failure)
  tracking.noteEnding(id, 'D', state.attempts, state.due)
  if wantsNotices() then run('lib/notice', id, state, failure) end
end

-- Removes the first members of a set. Returns whether more have expired.
local function removeFirst(key, expired, most, remove)
  if expired == 0 then return false end
  local last = int(math.min(expired, most) - 1)
  script.allowWhenFull()
  remove(read('ZRANGE', key, '0', last))
  write('ZREMRANGEBYRANK', key, '0', last)
  return expired > most
end

local function forgetLetters(ids) run('lib/forget', ids) end

local function forgetEndings(ids) write('HDEL', HISTORY, unpack(ids)) end

-- Returns whether it has left any.
function tracking.sweep()
  local hasEndings = removeFirst(ENDED, expiry.countEndings(), MAX_SWEPT_ENDINGS, forgetEndings)
  return removeFirst(keys.DEAD, expiry.countLetters(), MAX_SWEPT_LETTERS, forgetLetters) or hasEndings
end

run('lib/before-reply', function()
  tracking.saveEndings()
  -- A consumer's claim takes the next step.
  if tracking.sweep() then topic.wake(now) end
  local isInUse = settings.history or settings.keepDead or wantsNotices() or read('ZCARD', ENDED) > 0
  if not isInUse then write('HDEL', keys.META, 'tracked', 'lastHistory') end
end)

return tracking
