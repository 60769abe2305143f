-- Cancels messages in any state.
--
-- args:   ids
-- values: a result for each, or one for all
local script = require('lib/script')

return script.reply(run('lib/cancel-messages', script.args))
