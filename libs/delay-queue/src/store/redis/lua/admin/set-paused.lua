-- Pauses or resumes a topic.
--
-- args: whether to pause it
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

if script.args[1] then
  script.allowWhenFull()
  script.write('HSET', keys.META, 'format', topic.format or '1', 'paused', '1')
elseif script.write('HDEL', keys.META, 'paused') == 1 then
  topic.wake(script.now)
end
return script.reply({})
