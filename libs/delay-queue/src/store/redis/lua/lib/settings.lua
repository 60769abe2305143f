-- The options that handlers have declared: perGroup, digest, history and keepDead.
local settings = run('lib/json', require('lib/topic').settingsJson)
settings.perGroup = settings.perGroup or {}
return settings
