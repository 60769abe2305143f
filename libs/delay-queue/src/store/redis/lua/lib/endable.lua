-- The leading ids that one script can cancel or ack. That reads their records if the history keeps payloads.
local topic = require('lib/topic')

local ids = ...
local readsRecords = topic.isLarge and topic.isTracked and require('lib/ending').keepsPayload
return readsRecords and { unpack(ids, 1, run('lib/affordable', ids)) } or ids
