// An app that makes one call at a time waits for a whole script with each, and most of that is spent
// setting up. So the two usual calls on a plain topic have a shortcut, which saves a third of it.
// It has plain arguments, from ARGV[3] on. If it finds anything unusual, a refusal included, it has
// changed nothing, and packs them for the whole script that follows it.
import { FIRST_RUN } from './state.lua.js';

/** Once a topic has held a record this large, its claims count bytes as well as messages. */
export const LARGE_RECORD_BYTES = 2048;

const shortcut = (metaFields: string, lua: string) => `
local ARGV = ARGV
if ARGV[5] then
  local try, DUE, DATA, STATE, LEASES = redis.pcall, KEYS[1], KEYS[2], KEYS[3], KEYS[4]
  local time, meta = try('TIME'), try('HMGET', KEYS[6], 'format', ${metaFields})
  local now = time[1] and time[1] * 1000000 + time[2] or math.huge
  local mayRun = now < ARGV[1] * 1000 and meta[1] == '1'
  ${lua}
end
`;

/**
 * Stores a message that has never run, and wakes the consumers unless something comes before it.
 * Arguments: id, record, due code. Reply: the time, and 0 if it is new or 1 if it replaced another.
 */
export const SCHEDULE_ONE_LUA = shortcut(
  "'stamp', 'paused'",
  `
  local id, record, code = ARGV[3], ARGV[4], ARGV[5] + 0
  if mayRun and now > (tonumber(meta[2]) or now) and #record <= ${LARGE_RECORD_BYTES}
    and try('HGET', STATE, id) == false
  then
    local at = string.format('%d', code >= 0 and now + code * 1000 or (-1 - code) * 1000)
    local paused, earlier = meta[3], try('ZRANGEBYSCORE', DUE, '-inf', at, 'LIMIT', '0', '1')
    if not (paused or earlier[1]) then earlier = try('ZRANGEBYSCORE', LEASES, '-inf', at, 'LIMIT', '0', '1') end
    local willWake = paused or earlier[1]
      or not earlier.err and type(try('PUBLISH', ARGV[2], string.format('w %s %d', at, now))) == 'number'
    local added = willWake and try('ZADD', DUE, at, id)
    if added == 0 or added == 1 then
      local ok, failure = pcall(redis.call, 'HSET', DATA, id, record)
      if ok then return { now, 1 - added } end
      if added == 1 then redis.call('ZREM', DUE, id) end
      error(failure, 0)
    end
  end
  ARGV = { ARGV[1], ARGV[2], cmsgpack.pack({ { id }, { code }, { #record } }), record }`,
);

/**
 * Records an undisturbed success, and claims a message that has never run from a backlog.
 * Arguments: token, lease in milliseconds, the success's id and token.
 * Reply: the time, the message's due time, and its record, id and token.
 */
export const CLAIM_NEXT_LUA = shortcut(
  "'paused', 'tracked'",
  `
  local token, leaseMs, ackId, ackToken = ARGV[3], ARGV[4] + 0, ARGV[5], ARGV[6]
  local bound = mayRun and not meta[2] and not meta[3] and string.format('%d', now)
  local found = bound and try('ZRANGEBYSCORE', DUE, '-inf', bound, 'WITHSCORES', 'LIMIT', '0', '2')
  if found and found[3] then
    local id, call = found[1], redis.call
    local states = try('HMGET', STATE, ackId, id)
    if states[1] and not states[2] and string.find(states[1], ${FIRST_RUN.undisturbedPrefix('ackToken')}, 1, true) == 1
      and try('ZCOUNT', LEASES, '-inf', bound) == 0 and try('ZREM', LEASES, ackId) == 1
    then
      call('HDEL', STATE, ackId)
      call('HDEL', DATA, ackId)
      call('ZADD', LEASES, string.format('%d', now + leaseMs * 1000), id)
      local ok, failure = pcall(call, 'HSET', STATE, id, ${FIRST_RUN.beforeDue('token')} .. found[2] .. '|')
      if not ok then
        call('ZREM', LEASES, id)
        error(failure, 0)
      end
      call('ZREMRANGEBYRANK', DUE, '0', '0')
      return { now, tonumber(found[2]), { call('HMGET', DATA, id)[1], id, token } }
    end
  end
  ARGV = { ARGV[1], ARGV[2], cmsgpack.pack({ token, 1, leaseMs, { ackId }, ackToken }) }`,
);
