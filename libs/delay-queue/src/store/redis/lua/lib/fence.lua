-- The first copy of a duplicate check that is sent again may only be stalled. It must not land after
-- its caller has had an answer and moved on, perhaps to forget the id. KEYS[1] is the process's fence.
local script = require('lib/script')

-- Takes this script run's number, and that of the last lost one if this one repeats it, or else 0.
local number, lastLost = ...
if number <= tonumber(script.read('GET', KEYS[1]) or 0) then error('FENCED', 0) end
if lastLost > 0 then script.write('SET', KEYS[1], script.int(lastLost), 'PXAT', script.int(ARGV[1] + 60000)) end
