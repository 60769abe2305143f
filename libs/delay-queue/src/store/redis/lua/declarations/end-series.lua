-- Ends a series that no process declares any more, unless a call or another handler has taken its id.
--
-- args:   its id; the `by` that was read
-- values: whether there was a series to end
local script, topic, declared = require('lib/script'), require('lib/topic'), require('lib/declared')
local id, by = unpack(script.args)

local entry = declared.byId[id]
if not entry or entry.by ~= by then return script.reply(false) end
if topic.isTracked then require('lib/tracking') end
local isLive = run('lib/live-series', id) ~= nil
-- With its entry gone, a process that comes back takes the series for lost, and not for cancelled.
declared.set(id, nil)
if isLive then run('lib/cancel-messages', { id }) end
return script.reply(isLive)
