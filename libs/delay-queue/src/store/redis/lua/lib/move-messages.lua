-- Moves pending messages to other times. Returns a result for each, or one for them all.
local script = require('lib/script')

local MISSING, RESCHEDULED, RUNNING = 0, 1, 2

local ids, codes, calledAt, onlyPostpones = ...
script.allowWhenFull()
local times = run('lib/due-times', ids, codes, nil, calledAt)
for i = 1, onlyPostpones and #ids or 0 do
  local pendingAt = require('lib/pending').timeOf(ids[i])
  local states = require('lib/state')
  local _, dueAt = states.view(not pendingAt and states.load(ids[i]), pendingAt)
  times[i] = math.max(times[i], dueAt or 0)
end
if run('lib/add-pending', ids, times, nil, true) == #ids then return RESCHEDULED end

local pending, states, results = require('lib/pending'), require('lib/state'), {}
for i, id in ipairs(ids) do
  local pendingAt = pending.timeOf(id)
  local state = not pendingAt and states.load(id)
  local phase = states.view(state, pendingAt)
  results[i] = phase == 'P' and RESCHEDULED or phase == 'R' and RUNNING or MISSING
  if state and state.successor then
    state.successor = times[i]
    states.save(id, state)
  elseif calledAt and phase == 'R' then
    -- A claim has overtaken a row of the outbox. If that is handed back or lost, this time counts.
    state.due = times[i]
    states.save(id, state)
  end
end
return results
