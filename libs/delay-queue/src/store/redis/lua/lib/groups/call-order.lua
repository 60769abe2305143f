-- Keeps a group's messages in call order. After Redis's clock has stepped back, those from before the
-- step seem to be due later than new ones. So until the clock has caught up with its `peak`, a new
-- message of an ordered group goes behind any that an earlier call with its delay may have made.
local script, topic, settings = require('lib/script'), require('lib/topic'), require('lib/settings')
local places, turns = require('lib/groups/places'), require('lib/groups/turns')

-- A time from further ahead was a wrong one, and is not waited for.
local MAX_STEP = 3600 * 1000000

local function lastDueBy(label, at)
  local name = string.sub(label, 2)
  local low = places.rowsFrom(name, string.sub(label, 1, 1))
  local high = '(' .. string.sub(low, 2) .. struct.pack('>I7', at + 1)
  local row = script.read('ZRANGE', require('lib/groups/keys').INDEX, high, low, 'BYLEX', 'REV', 'LIMIT', '0', '1')[1]
  return row and places.timeIn(row, name) or 0
end

-- Takes the arguments of due-times.lua, and returns whether it may have changed the times.
local ids, codes, labels, times, from = ...
-- So that groups whose messages have no delay join the line in call order.
turns.tick = math.max(turns.tick, from + #ids)
places.lastArrival = from - 1
local peak = math.max(turns.peak, topic.stamp or 0)
if peak < from or peak > from + MAX_STEP then return end

script.write('HSET', require('lib/keys').META, 'peak', script.int(peak + #ids))
places.lastArrival = peak
for i, id in ipairs(settings.perGroup.ordered and ids or {}) do
  local label = labels and labels[i] or require('lib/groups/members').labelOf(id)
  if codes[i] >= 0 then times[i] = math.max(times[i], lastDueBy(label, peak + codes[i] * 1000) + i) end
end
return true
