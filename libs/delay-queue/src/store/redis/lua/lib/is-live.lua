-- Whether an id has a message that is pending or running. A cancelled attempt has no record.
local script, keys = require('lib/script'), require('lib/keys')

local id = ...
return script.read('HEXISTS', keys.DATA, id) == 1 and not script.read('ZSCORE', keys.DEAD, id)
