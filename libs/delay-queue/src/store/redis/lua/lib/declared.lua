-- The series that handlers have declared. For each id, `by` names the rule and payload in force, and
-- is empty if a `repeat` call's are. An entry outlives its series, which tells one that was cancelled
-- from one that Redis has lost.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

local declared = { byId = run('lib/json', topic.declaredJson) }

-- With no `by`, it removes the entry.
function declared.set(id, by)
  if (declared.byId[id] or {}).by == by then return end
  declared.byId[id] = by and { by = by }
  script.allowWhenFull()
  script.write('HSET', keys.META, 'declared', cjson.encode(declared.byId))
  script.read('PUBLISH', script.channel, 'p changed ')
end

-- Their processes must know, in case Redis then loses its data. A topic with no format may have lost
-- it already, and any id may have been declared.
function declared.announceEnded(ids)
  for _, id in ipairs(ids) do
    if declared.byId[id] or not topic.format then script.read('PUBLISH', script.channel, 's ended ' .. id) end
  end
end

return declared
