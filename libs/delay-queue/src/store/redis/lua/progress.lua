-- Stores how far attempts have got, if they are still their owners'.
--
-- args: ids; their tokens; the sizes of their values
-- blob: the values, as records
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local ids, tokens, sizes = unpack(script.args)

local fields, offset = {}, 0
for i, state in ipairs(script.read('HMGET', keys.STATE, unpack(ids))) do
  local stop, count = offset + sizes[i], #fields
  if state and string.find(state, 'R|' .. tokens[i] .. '|', 1, true) == 1 then
    fields[count + 1], fields[count + 2] = ids[i], tokens[i] .. ' ' .. string.sub(ARGV[4], offset + 1, stop)
  end
  offset = stop
end
if fields[1] then
  if not topic.hasProgress then script.write('HSET', keys.META, 'progress', '1') end
  script.write('HSET', keys.PROGRESS, unpack(fields))
end
return script.reply({})
