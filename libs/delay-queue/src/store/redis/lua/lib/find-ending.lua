-- Returns an id's entry in the history and when it ended, unless it has none or that has expired.
local script, keys = require('lib/script'), require('lib/tracking-keys')

local id = ...
local endedAt = require('lib/topic').isTracked and script.read('ZSCORE', keys.ENDED, id)
local entry = endedAt and not require('lib/expiry').isExpiredEnding(id) and script.read('HGET', keys.HISTORY, id)
if entry then return entry, tonumber(endedAt) end
