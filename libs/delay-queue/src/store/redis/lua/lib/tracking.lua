-- What endings leave behind under `history` and `@OnDead`, and whom they wake. A script that requires this
-- also removes some of what has expired, as it replies. `store/memory/tracking.ts` does the same.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local settings, expiry, trackingKeys = require('lib/settings'), require('lib/expiry'), require('lib/tracking-keys')
local read, write, int, now = script.read, script.write, script.int, script.now
local HISTORY, ENDED = trackingKeys.HISTORY, trackingKeys.ENDED

-- More than any one script adds, so that the history stays within its `max`.
local MAX_SWEPT_ENDINGS = 2000
local MAX_SWEPT_LETTERS = topic.isLarge and 50 or 500

local keepsHistory, hasWaiters = settings.history ~= nil, read('EXISTS', trackingKeys.WAITERS) == 1
local tracking = { notesEndings = keepsHistory or hasWaiters }

-- A full Redis refuses only a script's first write. History should not fill what a drain frees.
local isFull = keepsHistory and type(redis.pcall('HSET', keys.META, 'tracked', '1')) == 'table'
local entries, scores, lastEndedAt = {}, {}, now - 1

-- Comes while the id still has its record and its group. Each ending gets its own microsecond, so that they
-- expire in the order in which they ended. See ending.lua for `outcome`.
function tracking.noteEnding(id, outcome, state, failure, result)
  if not tracking.notesEndings then return end
  local at, ending = #entries, require('lib/ending')
  -- A success may have been superseded. A cancel is the successor's ending too.
  local isOwn = outcome == 'C' or not state.successor
  local group = state.groupName or topic.isGrouped and require('lib/groups/members').groupOf(id) or ''
  local head = string.format('%s%d|0|%d|%s', outcome, state.attempts, state.due, ending.startedIn(state.token))
  lastEndedAt = lastEndedAt + 1
  entries[at + 1], entries[at + 2] = id, ending.entry(head, isOwn and id, group, failure, result, state.payload)
  scores[at + 1], scores[at + 2] = int(lastEndedAt), id
end

-- For a script's first endings, if they are plain successes. This is most of what history costs a
-- drain, so they share one time, and each head is cut from a state entry.
function tracking.noteSuccesses(ids, heads, groupNames, results)
  local values, times, score, ending = entries, scores, int(now), require('lib/ending')
  local hasDetails = groupNames or results or ending.keepsPayload
  for i = 1, #ids do
    local id, entry = ids[i], heads[i]
    if hasDetails then
      entry = ending.entry(entry, id, groupNames and groupNames[i] or '', nil, results and results[i])
    end
    values[2 * i - 1], values[2 * i], times[2 * i - 1], times[2 * i] = id, entry, score, id
  end
  lastEndedAt = now
end

-- Call it once the endings have happened, and before anything that a server may refuse.
function tracking.saveEndings()
  if not entries[1] then return end
  local isSaved = keepsHistory and not isFull and pcall(write, 'ZADD', ENDED, unpack(scores))
    and pcall(write, 'HSET', HISTORY, unpack(entries))
  if keepsHistory and not isSaved then
    -- An earlier ending must not pass for the last, nor its id for one that never had a message.
    for i = 1, #entries, 2 do write('HDEL', HISTORY, entries[i]) end
    pcall(write, 'HSET', keys.META, 'unrecordedAt', int(now))
  end
  if hasWaiters then run('lib/tell-waiters', entries, scores, keepsHistory) end
  entries, scores = {}, {}
end

local function wantsNotices() return read('HEXISTS', keys.META, 'onDead') == 1 end

-- Comes before the death's own writes, so that a server which refuses one loses no notice.
function tracking.noteDeath(id, state, failure)
  tracking.noteEnding(id, 'D', state, failure)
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
  local isInUse = settings.history or settings.keepDead or wantsNotices()
    or read('EXISTS', ENDED, trackingKeys.WAITERS) > 0
  if not isInUse then write('HDEL', keys.META, 'tracked', 'lastHistory', 'historyGap', 'unrecordedAt') end
end)

return tracking
