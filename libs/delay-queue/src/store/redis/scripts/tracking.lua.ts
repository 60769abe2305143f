// A topic is tracked while its endings leave something behind or expire: under `history`, `keepDead`
// or an `@OnDead`. `store/memory/tracking.ts` does the same.
import { RECORD_LUA } from '../record.js';
import { FORGET_LUA } from './ending.lua.js';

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

/** For a script that ends messages. It writes what it has noted, and sweeps, as it replies. */
export const TRACKING_LUA = `${EXPIRY_LUA}${FORGET_LUA}${RECORD_LUA}
-- A full Redis refuses only a script's first write. It should not fill what a drain frees.
local isFull = history and type(redis.pcall('HSET', META, 'tracked', '1')) == 'table'
local endings, endedAt, endingCount, hasNotices = {}, {}, 0, false

-- Each gets its own microsecond, so that they expire in the order in which they ended.
local function noteEntry(id, entry)
  endingCount = endingCount + 1
  local at = 2 * endingCount
  endings[at - 1], endings[at] = id, entry
  endedAt[at - 1], endedAt[at] = string.format('%d', now + endingCount - 1), id
end

-- 'outcome' is C (cancelled), D (dead) or empty (completed), so that a success can copy its entry.
local function noteEnding(id, outcome, attempts, due)
  if history then noteEntry(id, string.format('%s%d|0|%d', outcome, attempts, due)) end
end

-- Comes before the death's own writes, so that a server which refuses one loses no notice.
local function noteDeath(id, state, failure)
  noteEnding(id, 'D', state.attempts, state.due)
  if not onDead then return end
  local record, noticeId = call('HGET', DATA, id) or '', state.token .. ' ' .. id
  if (string.byte(record) or 4) > 3 then record = '\\2' end
  local headers, group = headersOf(record), GROUPED and groupOf(call('HGET', PLACES, id))
  headers['repeat'], headers.repeatFrom, headers.repeatAfter, headers.occurrence = nil, nil, nil, nil
  headers.deadAttempt, headers.deadError, headers.deadGroup = int(state.attempts), failure, group ~= '' and group or nil
  call('HSET', NOTICE_META, 'format', '1', unpack(large and { 'large', '1' } or {}))
  call('HSET', NOTICE_DATA, noticeId, withHeaders(record, headers))
  call('ZADD', NOTICE_DUE, int(now), noticeId)
  hasNotices = true
end

local function saveEndings()
  if endingCount == 0 then return end
  local isSaved = not isFull and pcall(function()
    call('ZADD', ENDED, unpack(endedAt))
    call('HSET', HISTORY, unpack(endings))
  end)
  if isSaved then return end
  -- An earlier ending must not pass for the last.
  for i = 1, endingCount do call('HDEL', HISTORY, endings[2 * i - 1]) end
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
  if hasNotices then call('PUBLISH', CHANNEL .. ':notices', 'w ' .. int(now) .. ' ' .. int(now)) end

  local isInUse = history or keepDead or onDead or hasEndings
  if isInUse and not tracked then
    allowWhenFull()
    call('HSET', META, 'tracked', '1')
  end
  if tracked and not isInUse then call('HDEL', META, 'tracked') end
  return untrackedReply(values, records)
end
`;
