-- Leases the messages of a topic in format 1 that are due, in due order. It ends with the one that takes
-- it past `maxBytes`. Returns how many it took, when the next can start, and what lease.lua returns.
-- The last record is the messages' ids and due times in turn, joined by the byte 255.
local token, heldUntil, max, maxBytes = ...
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local read, int = script.read, script.int

-- One more than is wanted, which shows whether there is a backlog.
local found = read('ZRANGEBYSCORE', keys.DUE, '-inf', int(script.now), 'WITHSCORES', 'LIMIT', '0', int(max + 1))
local count, bytes, ids, dueTexts = 0, 0, { found[1] }, { found[2] }
while count < max and found[2 * count + 1] and bytes <= maxBytes do
  count = count + 1
  ids[count], dueTexts[count] = found[2 * count - 1], found[2 * count]
  if topic.isLarge then bytes = bytes + read('HSTRLEN', keys.DATA, ids[count]) end
end
if count == 0 then return 0, tonumber(found[2]) or topic.firstScore(keys.DUE) end

local records, histories = run('lib/lease', ids, dueTexts, token, heldUntil)
script.write('ZREMRANGEBYRANK', keys.DUE, '0', int(count - 1))
records[count + 1] = table.concat(found, '\255', 1, 2 * count)
return count, tonumber(found[2 * count + 2]) or topic.firstScore(keys.DUE), records, histories
