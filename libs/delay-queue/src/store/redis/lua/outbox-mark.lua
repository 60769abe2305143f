-- Looks for the mark by which an outbox knows its own Redis, and perhaps leaves it.
--
-- KEYS:   the hash of marks
-- args:   a mark; whether to leave it
-- values: whether it was there
local script = require('lib/script')
local mark, puts = unpack(script.args)

local isThere = script.read('HEXISTS', KEYS[1], mark) == 1
if puts and not isThere then
  script.allowWhenFull()
  script.write('HSET', KEYS[1], mark, '1')
end
return script.reply(isThere)
