-- Stores a series, for a `repeat` call or a handler.
--
-- args:   those of schedule.lua, for one message; its `laterMs` (-1 for never), or false; a handler's
--         `by`, or false for a call; if a handler may replace only one other's series, that one's `by`,
--         or true if it may only restore a lost one
-- blob:   the record
-- values: whether the topic is new; its status; its due time. None if it has changed nothing
local script = require('lib/script')

return script.reply(run('lib/store-series', script.args))
