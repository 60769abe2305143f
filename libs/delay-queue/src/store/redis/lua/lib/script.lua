-- How every script begins and ends. Times are microseconds on Redis's clock.
--
-- ARGV:  the deadline in epoch milliseconds; the lane's channel; `args` as MessagePack; perhaps a blob
-- Reply: the time; `values` as MessagePack; perhaps a list of `records`
local hasChanged, script = false, nil

-- For a command that stores nothing. Until something has changed, an error says so.
local function read(name, ...)
  if hasChanged then return redis.call(name, ...) end
  local result = redis.pcall(name, ...)
  if type(result) == 'table' and result.err then error('REFUSED ' .. name .. ': ' .. result.err, 0) end
  return result
end

local function write(name, ...)
  if hasChanged then return redis.call(name, ...) end
  local result = read(name, ...)
  -- These two count only new members. Any other command that returns 0 has changed nothing.
  hasChanged = result ~= 0 or name == 'HSET' or name == 'ZADD'
  return result
end

-- A full Redis lets a script go on writing if its first write is a removal. KEYS[1] is a topic's meta.
local function allowWhenFull()
  if not hasChanged then write('HDEL', KEYS[1], '') end
end

local function int(number) return string.format('%d', number) end

-- A file that gathers its writes sets `finish` through before-reply.lua.
local function reply(values, records)
  if script.finish then script.finish() end
  return { script.now, cmsgpack.pack(values), records }
end

local time = read('TIME')
local now = time[1] * 1000000 + time[2]
-- The caller has given up by now, and may have made other calls since.
if now >= ARGV[1] * 1000 then error('LATE ' .. int(now), 0) end

script = {
  now = now, channel = ARGV[2], args = cmsgpack.unpack(ARGV[3]),
  read = read, write = write, allowWhenFull = allowWhenFull, int = int, reply = reply,
}
return script
