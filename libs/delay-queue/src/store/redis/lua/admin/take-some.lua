-- Replays or purges the first messages in a state: as many as one short step allows.
--
-- args:   'replay' or 'purge'; the state; the most to take; the last millisecond of death to take, or false
-- values: how many it took
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local counting = require('lib/counting')
local action, state, most, diedByMs = unpack(script.args)

-- Taking a letter would otherwise make room under `keepDead.max` for one that has expired.
if topic.isTracked then require('lib/tracking').sweep() end
most = math.min(most, topic.isLarge and 50 or 500)
if diedByMs then most = math.min(most, counting.dead(script.int(diedByMs * 1000 + 999))) end
local ids = most > 0 and counting.list(state, 0, most) or {}
if not ids[1] then return script.reply(0) end

if action == 'replay' then
  run('lib/revive', ids)
else
  if state == 'pending' then require('lib/pending').remove(ids) else script.write('ZREM', keys.DEAD, unpack(ids)) end
  run('lib/forget', ids)
  require('lib/declared').announceEnded(ids)
end
return script.reply(#ids)
