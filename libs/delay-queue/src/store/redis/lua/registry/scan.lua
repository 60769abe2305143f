-- Takes one step over the topics' names.
--
-- KEYS:   the registry
-- args:   a cursor
-- values: the next cursor, '0' at the end; some names
local script = require('lib/script')

return script.reply(script.read('SSCAN', KEYS[1], script.args[1], 'COUNT', '1000'))
