-- Ends runs, and remembers their values.
--
-- KEYS: the fence; the runs
-- args: tokens; times to live in milliseconds, or 0 to keep nothing; record sizes
-- blob: the values' records
local script = require('lib/script')
local tokens, ttls, sizes = unpack(script.args)

local offset = 0
for i, token in ipairs(tokens) do
  local key = KEYS[i + 1]
  if script.read('GET', key) == 'R' .. token then
    script.write('DEL', key)
    if ttls[i] > 0 then
      script.write('SET', key, 'D' .. string.sub(ARGV[4], offset + 1, offset + sizes[i]), 'PX', script.int(ttls[i]))
    end
    script.read('PUBLISH', script.channel .. key, '')
  end
  offset = offset + sizes[i]
end
return script.reply({})
