-- Moves the topic to format 2. It must come before anything that chooses by the format.
-- Nothing is migrated: what is pending stays in DUE, as part of the unnamed group, until it moves.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

if not topic.isGrouped then
  script.write('HSET', keys.META, 'format', '2')
  topic.format, topic.isGrouped = '2', true
  if script.read('EXISTS', keys.DUE, keys.LEASES) > 0 then
    require('lib/groups/turns').touchNamed('').running = script.read('ZCARD', keys.LEASES)
  end
end
