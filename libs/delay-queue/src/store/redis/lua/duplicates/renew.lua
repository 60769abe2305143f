-- Extends the leases of runs.
--
-- KEYS:   the fence; the runs
-- args:   as for begin.lua
-- values: whether each token still owned its run
local script = require('lib/script')
local _, _, tokens, leases = unpack(script.args)

local results = {}
for i, token in ipairs(tokens) do
  results[i] = script.read('GET', KEYS[i + 1]) == 'R' .. token
  if results[i] then script.write('PEXPIRE', KEYS[i + 1], leases[i]) end
end
return script.reply(results)
