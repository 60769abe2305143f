-- Applies cancels of the outbox, and returns how many it took. One may stand for a message that was cancelled
-- before it was sent. `unsent` then has its due code (see due-times.lua) and its group, and the blob
-- has its payload.
local args, calledAt = ...
local ids, unsent, sizes, endings, offset = run('lib/endable', args[1]), args[2], args[3], {}, 0
local tracking = require('lib/topic').isTracked and require('lib/tracking')

for i = 1, tracking and #ids or 0 do
  if unsent[i] and not run('lib/is-live', ids[i]) then
    local code, group = unpack(unsent[i])
    local due = code >= 0 and calledAt[i] + code * 1000 or (-1 - code) * 1000
    local payload = string.sub(ARGV[4], offset + 1, offset + sizes[i])
    endings[#endings + 1] = { id = ids[i], attempts = 0, due = due, groupName = group, payload = payload }
  end
  offset = offset + sizes[i]
end
run('lib/cancel-messages', ids)
for _, ending in ipairs(endings) do tracking.noteEnding(ending.id, 'C', ending) end
return #ids
