-- Replaces a group's own limits.
--
-- args: its name; the limits
local script, topic = require('lib/script'), require('lib/topic')
local name, limits = unpack(script.args)

-- In format 1, no group has any to remove.
if not topic.isGrouped and not next(limits) then return script.reply({}) end
script.allowWhenFull()
run('lib/groups/upgrade')
local group = require('lib/groups/turns').touchNamed(name)
group.concurrency, group.rateLimit = limits.concurrency, limits.rateLimit
return script.reply({})
