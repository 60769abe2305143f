-- Counts a topic's messages, and tells its state.
--
-- args:   offsets from now, in milliseconds
-- values: the fields of `TopicFacts`, with the settings as JSON
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local counting = require('lib/counting')
local read, now = script.read, script.now

local counts = {
  pending = counting.pending(), due = counting.dueBy(now), running = read('ZCARD', keys.LEASES), dead = counting.dead(),
  oldestDueAgeMs = math.floor(math.max(0, now - counting.firstDueAt()) / 1000), paused = topic.isPaused ~= false,
}
local dueBy = {}
for i, offsetMs in ipairs(script.args) do dueBy[i] = counting.dueBy(now + offsetMs * 1000) end
return script.reply({
  counts = counts, dueBy = dueBy, settings = topic.settingsJson,
  exists = (topic.format or topic.stamp) ~= false,
  isEmpty = counts.pending + counts.dead == 0 and counting.isEmpty(),
  hasGroups = topic.isGrouped,
  hasSeries = read('HMGET', keys.META, 'series')[1] ~= false,
  hasExpiredLease = counts.running > 0 and topic.firstScore(keys.LEASES) <= now,
})
