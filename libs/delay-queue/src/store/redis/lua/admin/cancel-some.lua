-- Takes one step of cancelling the messages that a filter chooses.
--
-- args:    an id prefix; a group, or false
-- blob:    the cursor: see select-ids.lua
-- values:  how many were cancelled, and how many were running
-- records: the next cursor
local script = require('lib/script')
local prefix, name = unpack(script.args)

local MISSING, CANCELLED, RUNNING = 0, 1, 2

local ids, cursor = run('lib/select-ids', prefix, name, ARGV[4])
local results = ids[1] and run('lib/cancel-messages', ids)
local counts = { [MISSING] = 0, [CANCELLED] = 0, [RUNNING] = 0 }
for i = 1, #ids do
  local result = results == CANCELLED and CANCELLED or results[i]
  counts[result] = counts[result] + 1
end
return script.reply({ cancelled = counts[CANCELLED], running = counts[RUNNING] }, { cursor })
