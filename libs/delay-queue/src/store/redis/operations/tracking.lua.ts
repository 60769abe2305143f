// A topic is tracked while its endings leave something behind or expire: under `history`, `keepDead`
// or an `@OnDead`. `store/memory/tracking.ts` does the same.
import { RECORD_LUA } from './record.js';
import { FORGET_LUA } from './ending.lua.js';
import { COURSE_LUA } from './state.lua.js';

/** More than any one script adds, so that the history stays within its `max`. */
const MAX_SWEPT_ENDINGS = 2000;
const MAX_SWEPT_LETTERS = 500;
const MAX_SWEPT_LETTERS_IF_LARGE = 50;

/** For any script that must not show what has expired. */
export const EXPIRY_LUA = `
local HISTORY, ENDED, NOTICE_DUE, NOTICE_DATA, NOTICE_META = unpack(KEYS, #KEYS - 4)
local history, keepDead

local function readRetention()
  local isReadable, read = pcall(cjson.decode, settings or '{}')
  if not isReadable or type(read) ~= 'table' then read = {} end
  history, keepDead = read.history, read.keepDead
end
readRetention()

-- The set is scored by time, so those that have expired are its first members.
local function countExpired(key, retention)
  if not retention then return 0 end
  local tooOld = retention.forMs and call('ZCOUNT', key, '-inf', int(now - retention.forMs * 1000)) or 0
  return math.max(tooOld, retention.max and call('ZCARD', key) - retention.max or 0)
end

local function isExpired(key, retention, id)
  local count = countExpired(key, retention)
  local score = count > 0 and call('ZSCORE', key, id)
  return score and call('ZCOUNT', key, '-inf', score) <= count
end
`;

/** For a script that ends messages. It sweeps as it replies. */
export const TRACKING_LUA = `${EXPIRY_LUA}${FORGET_LUA}${RECORD_LUA}${COURSE_LUA}
-- A full Redis refuses only a script's first write. It should not fill what a drain frees.
local isFull = history and type(redis.pcall('HSET', META, 'tracked', '1')) == 'table'
local endings, endedAt, lastEndedAt, hasAnnounced = {}, {}, now - 1, false

-- 'outcome' is C (cancelled), D (dead) or empty (completed). Each gets its own microsecond, so that
-- they expire in the order in which they ended.
local function noteEnding(id, outcome, attempts, due)
  if not history then return end
  local at = #endings
  lastEndedAt = lastEndedAt + 1
  endings[at + 1], endings[at + 2] = id, string.format('%s%d|0|%d|', outcome, attempts, due)
  endedAt[at + 1], endedAt[at + 2] = int(lastEndedAt), id
end

-- The same for a script's first endings, if they are plain successes. This is most of what history
-- costs a drain, so they share one time, and their entries are cut from their state entries.
local function noteSuccesses(ids, entries)
  local values, scores, score = endings, endedAt, int(now)
  for i = 1, #ids do
    local id, at = ids[i], 2 * i
    values[at - 1], values[at], scores[at - 1], scores[at] = id, entries[i], score, id
  end
  lastEndedAt = now
end

-- Call it once the endings have happened, and before anything that a server may refuse.
local function saveEndings()
  if not endings[1] then return end
  local isSaved = not isFull and pcall(function()
    call('ZADD', ENDED, unpack(endedAt))
    call('HSET', HISTORY, unpack(endings))
  end)
  -- An earlier ending must not pass for the last.
  for i = 1, isSaved and 0 or #endings, 2 do call('HDEL', HISTORY, endings[i]) end
  endings, endedAt = {}, {}
end

-- Comes before the death's own writes, so that a server which refuses one loses no notice. When that
-- death is sent again, its notice is there already.
local function noteDeath(id, state, failure)
  noteEnding(id, 'D', state.attempts, state.due)
  local noticeId = state.token .. ' ' .. id
  if not onDead or call('HEXISTS', NOTICE_DATA, noticeId) == 1 then return end
  local record, group = call('HGET', DATA, id) or '', GROUPED and groupOf(call('HGET', PLACES, id))
  local flags, headers = string.byte(record) or 4, headersOf(record)
  -- A damaged record gives a notice with no payload.
  if flags > 3 or flags % 2 == 1 and not next(headers) and string.sub(record, 6, 7) ~= '{}' then record = '\\2' end
  headers['repeat'], headers.repeatFrom, headers.repeatAfter, headers.occurrence = nil, nil, nil, nil
  headers.deadAttempt, headers.deadError, headers.deadGroup = int(state.attempts), failure, group ~= '' and group or nil
  call('HSET', NOTICE_META, 'format', '1', unpack(large and { 'large', '1' } or {}))
  call('ZADD', NOTICE_DUE, int(now), noticeId)
  writeOrUndo(
    function() call('HSET', NOTICE_DATA, noticeId, withHeaders(record, headers)) end,
    function() call('ZREM', NOTICE_DUE, noticeId) end)
  if not hasAnnounced then call('PUBLISH', CHANNEL .. ':notices', 'w ' .. int(now) .. ' ' .. int(now)) end
  hasAnnounced = true
end

-- Removes the first members of a set that have expired. Returns whether more have.
local function sweep(key, retention, most, remove)
  local count = countExpired(key, retention)
  if count == 0 then return false end
  local last = int(math.min(count, most) - 1)
  allowWhenFull()
  remove(call('ZRANGE', key, '0', last))
  call('ZREMRANGEBYRANK', key, '0', last)
  return count > most
end

local function sweepBoth()
  local hasEndings = sweep(ENDED, history or { max = 0 }, ${MAX_SWEPT_ENDINGS}, function(ids) call('HDEL', HISTORY, unpack(ids)) end)
  local hasLetters = sweep(DEAD, keepDead, large and ${MAX_SWEPT_LETTERS_IF_LARGE} or ${MAX_SWEPT_LETTERS}, forget)
  return hasEndings, hasLetters
end

local untrackedReply = reply
local function reply(values, records)
  saveEndings()
  local hasEndings, hasLetters = sweepBoth()
  -- A consumer's claim takes the next step.
  if hasEndings or hasLetters then publishWake(now) end

  local isInUse = history or keepDead or onDead or hasEndings
  if isInUse and not tracked then
    allowWhenFull()
    call('HSET', META, 'tracked', '1')
  end
  if tracked and not isInUse then call('HDEL', META, 'tracked') end
  return untrackedReply(values, records)
end
`;
