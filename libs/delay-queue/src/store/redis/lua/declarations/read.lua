-- Tells what is declared for a topic.
--
-- values: the fields of a `Declared`. Each series' id follows one character, which shields a byte order mark
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

local series = {}
for id, entry in pairs(require('lib/declared').byId) do
  series[#series + 1] = { ' ' .. id, entry.by or '', script.read('HEXISTS', keys.DATA, id) == 1 }
end
return script.reply({
  revision = run('lib/revision'),
  declarations = topic.declarationsJson or nil, settings = topic.settingsJson or nil,
  onDead = script.read('HMGET', keys.META, 'onDead')[1] ~= false, series = series,
})
