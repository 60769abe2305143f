-- How every script begins and ends. Times are microseconds on Redis's clock.
--
-- ARGV:  the deadline in epoch milliseconds; the lane's channel; `args` as MessagePack; perhaps a blob
-- Reply: the time; `values` as MessagePack; perhaps a list of `records`
local hasChanged, finishers = false, nil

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

-- A server may refuse any write that adds, even part of the way through a script. So a message
-- enters its new set first, then its state or record is written, and only then does it leave its
-- old set. This is the second step. If it is refused, `undo` takes the first back.
local function writeOrUndo(undo, ...)
  local ok, result = pcall(write, ...)
  if ok then return result end
  undo()
  error(result, 0)
end

local function int(number) return string.format('%d', number) end

local time = read('TIME')
local now = time[1] * 1000000 + time[2]
-- The caller has given up by now, and may have made other calls since.
if now >= ARGV[1] * 1000 then error('LATE ' .. int(now), 0) end

-- For a file that gathers its writes, so that no script can leave them unsaved.
local function beforeReply(finish) finishers = { finish = finish, earlier = finishers } end

local function reply(values, records)
  while finishers do
    finishers.finish()
    finishers = finishers.earlier
  end
  return { now, cmsgpack.pack(values), records }
end

return {
  now = now, args = cmsgpack.unpack(ARGV[3]), int = int,
  read = read, write = write, writeOrUndo = writeOrUndo, beforeReply = beforeReply, reply = reply,
}
