-- Removes all that is left of messages that are neither pending, running nor dead any more.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')

-- `groupNames` are the ids' groups, if those are known.
local ids, groupNames = ...
script.write('HDEL', keys.STATE, unpack(ids))
script.write('HDEL', keys.DATA, unpack(ids))
if topic.isGrouped then require('lib/groups/members').forget(ids, groupNames) end
