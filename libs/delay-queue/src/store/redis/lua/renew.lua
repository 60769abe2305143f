-- Extends leases.
--
-- args:   for each lease, its id, its token and its length in milliseconds
-- values: for each, 'held', 'cancelled' or 'lost'
local script, keys, states = require('lib/script'), require('lib/keys'), require('lib/state')
-- For its check of the format.
require('lib/topic')

local results = {}
script.allowWhenFull()
for i, lease in ipairs(script.args) do
  local id, token, leaseMs = unpack(lease)
  local state = states.load(id)
  results[i] = 'lost'
  if states.isActive(state) and state.token == token then
    script.write('ZADD', keys.LEASES, script.int(script.now + leaseMs * 1000), id)
    results[i] = state.phase == 'C' and 'cancelled' or 'held'
  end
end
return script.reply(results)
