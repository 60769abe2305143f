-- Takes one step of replaying or purging the messages that were in a state when the walk began.
--
-- args:    the walk's token, and whether this is its first step; 'replay' or 'purge'; the state; the last
--          millisecond of death to take, or false
-- blob:    the cursor: see select-ids.lua and walks.lua
-- values:  how many it took, or false: see walks.lua
-- records: the next cursor
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local counting, walks = require('lib/counting'), require('lib/walks')
local action, state, diedByMs = unpack(script.args, 3)

local MOST = topic.isLarge and 50 or 500
local FROM_THE_START = 'h0'

local function firstOf(total)
  return total > 0 and counting.list(state, 0, math.min(total, MOST)) or {}, total > MOST and FROM_THE_START or ''
end

local function onlyPending(ids)
  local older, found = script.read('ZMSCORE', keys.DUE, unpack(ids)), {}
  local newer = topic.isGrouped and script.read('ZMSCORE', require('lib/groups/keys').TIMES, unpack(ids)) or {}
  for i = 1, #ids do
    if older[i] or newer[i] then found[#found + 1] = ids[i] end
  end
  return found
end

local function choose(walk)
  if state == 'dead' then
    return firstOf(counting.dead(script.int(math.min(walk.since, diedByMs and diedByMs * 1000 + 999 or math.huge))))
  end
  if not walks.hasArrivals(walk) then
    local first, cursor = firstOf(counting.pending())
    local ids = run('lib/endable', first)
    return ids, #ids < #first and FROM_THE_START or cursor
  end
  -- In order of due time, arrivals could keep getting in the way, and old messages could move past the walk.
  return run('lib/select-ids', '', false, ARGV[4], nil, function(ids) return walks.onlyOld(walk, onlyPending(ids)) end)
end

return walks.step(state == 'pending' and 'sr' or '', 0, function(walk)
  -- Taking a letter would otherwise make room under `keepDead.max` for one that has expired.
  if topic.isTracked then require('lib/tracking').sweep() end
  local ids, cursor = choose(walk)
  if not ids[1] then return 0, cursor end
  if action == 'replay' then
    run('lib/revive', ids)
  elseif state == 'pending' then
    run('lib/cancel-messages', ids)
  else
    script.write('ZREM', keys.DEAD, unpack(ids))
    run('lib/forget', ids)
    require('lib/declared').announceEnded(ids)
  end
  return #ids, cursor
end)
