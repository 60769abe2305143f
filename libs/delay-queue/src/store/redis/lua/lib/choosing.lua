-- Chooses a claim's messages in format 1: those that are due, in due order. groups/choosing.lua has
-- the same functions for format 2.
local topic = require('lib/topic')
if topic.isGrouped then return require('lib/groups/choosing') end

local script, keys = require('lib/script'), require('lib/keys')
local read, int = script.read, script.int
local found, count = nil, 0

-- Returns the ids, and their due times as text. It ends with the message that takes it past `maxBytes`.
local function choose(max, maxBytes)
  -- One more than is wanted, which shows whether there is a backlog.
  found = read('ZRANGEBYSCORE', keys.DUE, '-inf', int(script.now), 'WITHSCORES', 'LIMIT', '0', int(max + 1))
  local ids, dueTexts, bytes = {}, {}, 0
  while count < max and found[2 * count + 1] and bytes <= maxBytes do
    count = count + 1
    ids[count], dueTexts[count] = found[2 * count - 1], found[2 * count]
    if topic.isLarge then bytes = bytes + read('HSTRLEN', keys.DATA, ids[count]) end
  end
  return ids, dueTexts
end

-- Takes the chosen out of the pending set, and adds to their records what tells the consumer who they are.
local function take(records)
  script.write('ZREMRANGEBYRANK', keys.DUE, '0', int(count - 1))
  -- UTF-8 has no byte 255.
  records[count + 1] = table.concat(found, '\255', 1, 2 * count)
end

-- Returns when the next message can start, and when the topic next needs a claim for its own sake.
local function nextTimes() return tonumber(found[2 * count + 2]) or topic.firstScore(keys.DUE), math.huge end

return { choose = choose, take = take, nextTimes = nextTimes }
