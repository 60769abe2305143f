-- Removes all that a topic has stored, unless it has a message or a notice. What it remembers of an
-- outbox stays, or rows that are sent again would apply twice.
--
-- values: whether it was empty
local script, keys = require('lib/script'), require('lib/keys')

if not require('lib/counting').isEmpty() then return script.reply(false) end
local fields, cursor = {}, '0'
repeat
  local found
  cursor, found = unpack(script.read('HSCAN', keys.META, cursor))
  for i = 1, #found, 2 do
    if string.sub(found[i], 1, 6) ~= 'relay:' then fields[#fields + 1] = found[i] end
  end
until cursor == '0'
-- All but META, which is the first.
script.write('UNLINK', unpack(KEYS, 2))
if fields[1] then script.write('HDEL', keys.META, unpack(fields)) end
return script.reply(true)
