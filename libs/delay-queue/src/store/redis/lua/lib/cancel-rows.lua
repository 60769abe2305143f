-- Applies cancels of the outbox, and returns how many it took. One may stand for a message that was cancelled
-- before it was sent. `unsent` then has its due code (see due-times.lua), its group and whether it spares a
-- live message, and the blob has its payload.
local args, calledAt = ...
local ids, unsent, sizes, offset = run('lib/endable', args[1]), args[2], args[3], 0
local tracking = require('lib/topic').isTracked and require('lib/tracking')
local cancelled, endings = {}, {}

for i, id in ipairs(ids) do
  local code, group, sparesLive = unpack(unsent[i] or {})
  local isLive = code and (tracking or sparesLive) and run('lib/is-live', id)
  if not (isLive and sparesLive) then cancelled[#cancelled + 1] = id end
  if code and tracking and not isLive then
    local due = code >= 0 and calledAt[i] + code * 1000 or (-1 - code) * 1000
    local payload = string.sub(ARGV[4], offset + 1, offset + sizes[i])
    endings[#endings + 1] = { id = id, attempts = 0, due = due, groupName = group, payload = payload }
  end
  offset = offset + sizes[i]
end
if cancelled[1] then run('lib/cancel-messages', cancelled) end
for _, ending in ipairs(endings) do tracking.noteEnding(ending.id, 'C', ending) end
return #ids
