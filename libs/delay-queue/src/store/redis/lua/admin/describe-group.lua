-- Gives one group's counts and its own limits.
--
-- args:   its name
-- values: see groups/describe.lua
local script = require('lib/script')

return script.reply(run('lib/groups/describe', script.args[1]))
