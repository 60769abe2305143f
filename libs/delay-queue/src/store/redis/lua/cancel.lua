-- Cancels messages in any state.
--
-- args:   ids
-- values: a result for each, or one for all
local script = require('lib/script')

return script.reply(require('lib/cancelling')(script.args))
