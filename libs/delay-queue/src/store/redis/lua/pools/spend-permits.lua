-- Counts the starts that some permits were used for, frees the rest, and tells processes when to ask again.
--
-- KEYS: as in take-permits.lua
-- args: see permits.lua; how many were used
local script = require('lib/script')
local token, rate, holdMs, used = unpack(script.args)

-- Even if the hold has lapsed, since it may have been lost instead.
local limit, _, opensAt = run('lib/permits', token, rate, holdMs)
limit.record(used)
script.read('PUBLISH', script.channel, string.format('w %d %d', opensAt(0), script.now))
return script.reply({})
