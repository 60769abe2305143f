-- Makes a dead letter due now.
--
-- args:   its id
-- values: 'replayed' or 'missing'
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local id = script.args[1]

-- Taking a letter would otherwise make room under `keepDead.max` for one that has expired.
if topic.isTracked then require('lib/tracking').sweep() end
if not script.read('ZSCORE', keys.DEAD, id) or topic.isTracked and require('lib/expiry').isExpiredLetter(id) then
  return script.reply('missing')
end
run('lib/revive', { id })
return script.reply('replayed')
