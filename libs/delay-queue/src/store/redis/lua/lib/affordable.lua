-- How many of the leading ids one script can take on, if it may read their records. At least one.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

local MAX_BYTES = 1024 * 1024

local ids = ...
if not topic.isLarge then return #ids end
local bytes = 0
for i = 1, #ids do
  bytes = bytes + script.read('HSTRLEN', keys.DATA, ids[i])
  if bytes >= MAX_BYTES then return i end
end
return #ids
