-- Removes both records of ids.
--
-- KEYS:   the fence; then each id's mark and its run
-- values: whether each had either
local script = require('lib/script')

local results = {}
for i = 1, (#KEYS - 1) / 2 do
  local marks, runs = script.write('DEL', KEYS[2 * i]), script.write('DEL', KEYS[2 * i + 1])
  if runs > 0 then script.read('PUBLISH', script.channel .. KEYS[2 * i + 1], '') end
  results[i] = marks + runs > 0
end
return script.reply(results)
