-- A group's name after one character, which shields a byte order mark; how many of its messages are
-- pending and running; and its own concurrency and rate limit.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local read = script.read

local name = ...
local older = name == '' and read('ZCARD', keys.DUE) or 0
if not topic.isGrouped then return { ' ' .. name, older, name == '' and read('ZCARD', keys.LEASES) or 0 } end
local turns = require('lib/groups/turns')
turns.load({ name })
local group = turns.byName[name]
local newer = read('ZLEXCOUNT', require('lib/groups/keys').INDEX, require('lib/groups/places').rowsFrom(name, '1'))
return { ' ' .. name, older + newer, group.running, group.concurrency or false, group.rateLimit }
