-- Makes dead letters due now, in their order and with no history.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

return function(ids)
  local noDelays = {}
  for i = 1, #ids do noDelays[i] = 0 end
  topic.allowWhenFull()
  require('lib/pending').add(ids, (require('lib/due-times')(ids, noDelays)))
  script.write('HDEL', keys.STATE, unpack(ids))
  script.write('ZREM', keys.DEAD, unpack(ids))
end
