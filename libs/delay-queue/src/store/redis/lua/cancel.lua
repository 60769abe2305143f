-- Cancels messages in any state. On a topic with large records, it may take only the first few.
--
-- args:   ids
-- values: a result for each, or one for all; how many it took
local script = require('lib/script')

local ids = run('lib/endable', script.args)
return script.reply({ run('lib/cancel-messages', ids), #ids })
