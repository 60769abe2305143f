-- Ends some of the attempts whose leases have run out. Returns how many, and the id, attempt and
-- context of each message that this made dead.
local script, keys = require('lib/script'), require('lib/keys')

local MAX_RECOVERED = '100'

local leaseMs = ...
local ids = script.read('ZRANGEBYSCORE', keys.LEASES, '-inf', script.int(script.now), 'LIMIT', '0', MAX_RECOVERED)
if not ids[1] then return 0, {} end
local states, endAttempt = require('lib/state'), require('lib/end-attempt')
local attempts, buried = {}, {}
for i = 1, run('lib/affordable', ids) do
  attempts[i] = states.load(ids[i]) or states.parse(ids[i], '')
  attempts[i].id = ids[i]
end
table.sort(attempts, function(one, other) return one.due < other.due end)

script.allowWhenFull()
for _, state in ipairs(attempts) do
  if endAttempt(state.id, state, 'lost', leaseMs) and state.phase == 'D' then
    buried[#buried + 1] = { state.id, state.attempts, state.context }
  end
end
return #attempts, buried
