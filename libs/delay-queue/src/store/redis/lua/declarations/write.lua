-- Stores a topic's declarations and what they come to, unless another process has done so first.
--
-- args:   the revision that was read; the declarations and the settings, as JSON; whether deaths must
--         store notices; whether the settings need format 2
-- values: the new revision, or false
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local settings = require('lib/settings')
local revision, declarationsJson, settingsJson, onDead, needsGroups = unpack(script.args)
local write, META = script.write, keys.META

local function storeSettings()
  -- What has expired should not come back under wider limits.
  if topic.isTracked then require('lib/tracking').sweep() end
  local new = cjson.decode(settingsJson)
  if new.history or new.keepDead then write('HSET', META, 'tracked', '1') end
  -- Recording begins anew, so `wait` cannot tell whether an earlier ending is its id's last.
  local last = new.history and not settings.history
    and script.read('ZRANGE', require('lib/tracking-keys').ENDED, '-1', '-1', 'WITHSCORES')[2]
  if last then write('HSET', META, 'historyGap', last) end
  local history = new.history or settings.history
  if history then write('HSET', META, 'lastHistory', cjson.encode(history)) end
  settings.perGroup, settings.digest = new.perGroup or {}, new.digest
  settings.history, settings.keepDead = new.history, new.keepDead

  if needsGroups then run('lib/groups/upgrade') end
  -- A group's turn depends on the settings, so claims go over every group.
  if topic.isGrouped then write('HSET', META, 'review', '-') end
  write('HSET', META, 'settings', settingsJson)
  topic.settingsJson = settingsJson
  if new.keepDead then require('lib/tracking') end
  topic.wake(script.now)
end

local function storeDeclarations()
  script.allowWhenFull()
  write('HSET', META, 'declarations', declarationsJson)
  topic.declarationsJson = declarationsJson
  script.read('PUBLISH', script.channel, 'p changed ')
end

if revision ~= run('lib/revision') then return script.reply(false) end
local hadOnDead = script.read('HEXISTS', META, 'onDead') == 1
if settingsJson == (topic.settingsJson or '{}') and onDead == hadOnDead then
  -- All is in force, so a Redis that takes no writes must not fail the boot.
  pcall(storeDeclarations)
  return script.reply(run('lib/revision'))
end

script.allowWhenFull()
if onDead and not hadOnDead then write('HSET', META, 'onDead', '1', 'tracked', '1') end
if not onDead then write('HDEL', META, 'onDead') end
if settingsJson ~= (topic.settingsJson or '{}') then storeSettings() end
storeDeclarations()
return script.reply(run('lib/revision'))
