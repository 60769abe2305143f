-- Unlists a topic.
--
-- KEYS: the registry
-- args: its name
local script = require('lib/script')

script.write('SREM', KEYS[1], script.args[1])
return script.reply({})
