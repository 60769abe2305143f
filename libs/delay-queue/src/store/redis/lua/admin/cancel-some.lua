-- Takes one step of cancelling the messages that a filter chooses.
--
-- args:    an id prefix; a group, or false
-- blob:    the cursor: see selecting.lua
-- values:  how many were cancelled, and how many were running
-- records: the next cursor
local script, cancel = require('lib/script'), require('lib/cancelling')
local prefix, name = unpack(script.args)

local MISSING, CANCELLED, RUNNING = 0, 1, 2

local ids, cursor = require('lib/selecting')(prefix, name, ARGV[4])
local results, counts = ids[1] and cancel(ids), { [MISSING] = 0, [CANCELLED] = 0, [RUNNING] = 0 }
for i = 1, #ids do
  local result = results == CANCELLED and CANCELLED or results[i]
  counts[result] = counts[result] + 1
end
return script.reply({ cancelled = counts[CANCELLED], running = counts[RUNNING] }, { cursor })
