/** Once a topic has held a record this large, its claims count bytes as well as messages. */
export const LARGE_RECORD_BYTES = 2048;

/**
 * Stores one message that has never run, in a topic that holds an earlier one. That is what most
 * requests ask, and it takes half the time of the whole script.
 * ARGV: the deadline, the channel, the id, the record, and the due code.
 * Reply: the time, and 0 if the message is new or 1 if it replaced another.
 */
export const SCHEDULE_ALONE_LUA = `
local ARGV = ARGV
if ARGV[5] then
  local try, id, record, code = redis.pcall, ARGV[3], ARGV[4], tonumber(ARGV[5])
  local DUE, DATA, STATE, META = KEYS[1], KEYS[2], KEYS[3], KEYS[6]
  local time, meta = try('TIME'), try('HMGET', META, 'format', 'stamp')
  local now = time[1] and time[1] * 1000000 + time[2] or math.huge
  local isUsual = now < ARGV[1] * 1000 and meta[1] == '1' and now > (tonumber(meta[2]) or now)
  if isUsual and #record <= ${LARGE_RECORD_BYTES} and try('HGET', STATE, id) == false then
    local at = string.format('%d', code >= 0 and now + code * 1000 or (-1 - code) * 1000)
    local added = try('ZRANGEBYSCORE', DUE, '-inf', at, 'LIMIT', '0', '1')[1] and try('ZADD', DUE, at, id)
    if type(added) == 'number' then
      local ok, failure = pcall(redis.call, 'HSET', DATA, id, record)
      if ok then return { now, 1 - added } end
      if added == 1 then redis.call('ZREM', DUE, id) end
      error(failure, 0)
    end
  end
  -- Nothing has changed. Whatever is unusual, a refusal too, is for the whole script to deal with.
  ARGV = { ARGV[1], ARGV[2], cmsgpack.pack({ { id }, { code }, { #record } }), record }
end
`;
