-- The options that handlers have declared: perGroup, digest, history and keepDead.
local topic, json = require('lib/topic'), require('lib/json')

local settings = json(topic.settingsJson)
settings.perGroup = settings.perGroup or {}
return settings
