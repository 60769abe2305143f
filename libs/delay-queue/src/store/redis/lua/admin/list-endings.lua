-- Takes one step over a topic's history, from the newest ending to the oldest.
--
-- args:    an outcome's code, or false; a group, or false; how many to skip; the most to give; where the
--          last step stopped: a time, and how many endings of that time it had seen
-- values:  how many are still to skip; where it has stopped, or false at the end; the time of each ending
-- records: the id and the entry of each, in turn
local script, topic, keys = require('lib/script'), require('lib/topic'), require('lib/tracking-keys')
local ending, read = require('lib/ending'), script.read
local outcome, group, toSkip, most, at, seen = unpack(script.args)

local MAX_SEEN, MAX_BYTES = 1000, 1024 * 1024

local expired = script.int(require('lib/expiry').countEndings())
local oldestAt = topic.isTracked and read('ZRANGE', keys.ENDED, expired, expired, 'WITHSCORES')[2]
if not oldestAt then return script.reply({ toSkip, false, {} }) end
local found = read('ZRANGE', keys.ENDED, at, oldestAt, 'BYSCORE', 'REV', 'LIMIT', seen, MAX_SEEN, 'WITHSCORES')

local times, records, bytes = {}, {}, 0
for i = 1, #found, 2 do
  local entry = read('HGET', keys.HISTORY, found[i])
  at, seen, bytes = found[i + 1], found[i + 1] == at and seen + 1 or 1, bytes + #(entry or '')
  local itsOutcome, itsGroup = ending.kindOf(entry or '')
  if entry and (outcome or itsOutcome) == itsOutcome and (group or itsGroup) == itsGroup then
    if toSkip > 0 then
      toSkip = toSkip - 1
    else
      times[#times + 1] = at
      records[2 * #times - 1], records[2 * #times] = found[i], entry
    end
  end
  if #times == most or bytes >= MAX_BYTES or i + 1 == 2 * MAX_SEEN then
    return script.reply({ toSkip, { at, seen }, times }, records)
  end
end
return script.reply({ toSkip, false, times }, records)
