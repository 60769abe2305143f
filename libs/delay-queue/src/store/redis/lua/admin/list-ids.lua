-- Gives a page of the ids in one state.
--
-- args:    the state; how many to skip; the most to give
-- records: the ids, joined by the byte 255. A MessagePack reader may rob one of a byte order mark
local script = require('lib/script')

return script.reply({}, { table.concat(require('lib/counting').list(unpack(script.args)), '\255') })
