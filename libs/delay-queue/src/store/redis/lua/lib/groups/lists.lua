-- For gathering the arguments of one command.
local script = require('lib/script')

local lists = {}

function lists.append(list, first, second)
  local count = #list
  list[count + 1], list[count + 2] = first, second
end

function lists.writeAny(command, key, list)
  if list[1] then script.write(command, key, unpack(list)) end
end

return lists
