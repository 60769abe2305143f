-- Moves pending messages to other times. Returns a result for each, or one for them all.
local topic, pending, dueTimes = require('lib/topic'), require('lib/pending'), require('lib/due-times')

local MISSING, RESCHEDULED, RUNNING = 0, 1, 2

return function(ids, codes, calledAt)
  topic.allowWhenFull()
  local times = dueTimes(ids, codes, nil, calledAt)
  if pending.move(ids, times) == #ids then return RESCHEDULED end

  local states, results = require('lib/state'), {}
  for i, id in ipairs(ids) do
    local pendingAt = pending.timeOf(id)
    local state = not pendingAt and states.load(id)
    local phase = states.view(state, pendingAt)
    results[i] = phase == 'P' and RESCHEDULED or phase == 'R' and RUNNING or MISSING
    if state and state.successor then
      state.successor = times[i]
      states.save(id, state)
    end
  end
  return results
end
