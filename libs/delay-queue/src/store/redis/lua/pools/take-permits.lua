-- Takes permits of a pool's rate limit. Processes that were refused get the next ones, in the order of their refusals.
--
-- KEYS:   the pool's meta, starts, holds and line
-- args:   see permits.lua; how many are wanted; the name of the process
-- values: how many it gives; when to ask again
local script = require('lib/script')
local token, rate, holdMs, wanted, process = unpack(script.args)
local read, write, int, now = script.read, script.write, script.int, script.now
local META, _, HOLDS, LINE = unpack(KEYS)

-- Those in the line get this long to come for a permit that is free.
local PATIENCE = 100 * 1000

local limit, held, opensAt = run('lib/permits', token, rate, holdMs)
local line, ahead = read('ZRANGE', LINE, '0', '-1'), 0
while line[ahead + 1] and line[ahead + 1] ~= process do ahead = ahead + 1 end
local free = limit.allowed(held + ahead + wanted) - held

if free > 0 and free <= ahead then
  local freeSince = tonumber(read('HGET', META, 'freeSince'))
  if not freeSince then write('HSET', META, 'freeSince', int(now)) end
  if math.abs(now - (freeSince or now)) >= PATIENCE then
    write('ZREMRANGEBYRANK', LINE, '0', int(ahead - 1))
    ahead = 0
  end
end

local count = math.min(wanted, free - ahead)
if count <= 0 then
  write('ZADD', LINE, 'NX', int(now), process)
  return script.reply({ 0, free > 0 and now + PATIENCE or opensAt(0) })
end
write('ZADD', HOLDS, int(now), int(count) .. ' ' .. token)
write('ZREM', LINE, process)
write('HDEL', META, 'freeSince')
return script.reply({ count, opensAt(count) })
