-- What a boot does: it recovers some expired leases, and counts the topic.
--
-- args:   the lease in milliseconds
-- values: how many are pending, overdue and recovered; those that it made dead (see recover-leases.lua)
local script, topic, counting = require('lib/script'), require('lib/topic'), require('lib/counting')

if topic.isTracked then require('lib/tracking') end
local recovered, buried = run('lib/recover-leases', script.args[1])
return script.reply({ counting.pending(), counting.dueBy(script.now), recovered, buried })
