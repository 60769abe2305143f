-- Tells each process that waits for one of these endings, unless the id has another message to run.
local script, WAITERS = require('lib/script'), require('lib/tracking-keys').WAITERS

-- A larger ending is read by the waiter, and so stays out of every node's and subscriber's buffer.
local MAX_TOLD_BYTES = 16 * 1024

-- Ids and their entries in turn, and times and ids in turn.
local entries, scores, keepsHistory = ...
local ids, told = {}, {}
for i = 1, #entries / 2 do ids[i] = entries[2 * i - 1] end
for i, list in ipairs(script.read('HMGET', WAITERS, unpack(ids))) do
  if list and not run('lib/is-live', ids[i]) then
    local entry = keepsHistory and #entries[2 * i] <= MAX_TOLD_BYTES and entries[2 * i] or ''
    for process, mark in string.gmatch(list, '(%S+):(%d+)') do
      local news = mark .. ' ' .. scores[2 * i - 1] .. ' ' .. ids[i] .. '\255' .. entry
      script.read('PUBLISH', script.channel .. ':' .. process, news)
    end
    told[#told + 1] = ids[i]
  end
end
if told[1] then script.write('HDEL', WAITERS, unpack(told)) end
