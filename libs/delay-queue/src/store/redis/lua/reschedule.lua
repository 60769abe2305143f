-- Moves pending messages to other times.
--
-- args:   ids; due codes (see due-times.lua)
-- values: a result for each, or one for all
local script = require('lib/script')

return script.reply(run('lib/move-messages', unpack(script.args)))
