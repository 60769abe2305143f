-- Lists topics.
--
-- KEYS: the registry
-- args: their names
local script = require('lib/script')

-- A removal first, so that a full Redis allows the rest.
script.write('SREM', KEYS[1], '')
script.write('SADD', KEYS[1], unpack(script.args))
return script.reply({})
