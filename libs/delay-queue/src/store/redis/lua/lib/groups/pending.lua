-- The pending messages of a topic in format 2: see ../pending.lua and ../add-pending.lua.
-- Messages from format 1 stay in DUE until they move.
local script, keys, groupKeys = require('lib/script'), require('lib/keys'), require('lib/groups/keys')
local lists, places, turns = require('lib/groups/lists'), require('lib/groups/places'), require('lib/groups/turns')
local read, write, append, groupOf, rowOf = script.read, script.write, lists.append, places.groupOf, places.rowOf
local TIMES, INDEX, PLACES = groupKeys.TIMES, groupKeys.INDEX, groupKeys.PLACES

local pending = {}

function pending.timeOf(id) return tonumber(read('ZSCORE', TIMES, id) or read('ZSCORE', keys.DUE, id)) end

local function removeOlder(ids)
  local removed = read('EXISTS', keys.DUE) == 1 and write('ZREM', keys.DUE, unpack(ids)) or 0
  if removed > 0 then turns.touchNamed('').hasDue = false end
  return removed
end

-- Gives each id its label, or with no labels leaves it in its group.
function pending.add(ids, times, labels)
  local oldPlaces, oldTimes = read('HMGET', PLACES, unpack(ids)), read('ZMSCORE', TIMES, unpack(ids))
  local last, names, newPlaces, scored, rows, stale, changed = {}, {}, {}, {}, {}, {}, {}
  for i = 1, #ids do
    last[ids[i]], names[i] = i, labels and string.sub(labels[i], 2) or groupOf(oldPlaces[i])
  end
  local turnTexts = read('ZMSCORE', groupKeys.TURNS, unpack(names))

  for i = 1, #ids do
    local id, at, name, old = ids[i], times[i], names[i], oldPlaces[i]
    if last[id] == i then
      local place = not labels and old or places.placeOf(labels and labels[i] or places.PLAIN_LABEL, name)
      if at % 1000 == 0 then place = places.withArrival(place, name) end
      local row, turn = rowOf(id, place, name, at), tonumber(turnTexts[i])
      append(scored, string.format('%d', at), id)
      append(rows, '0', row)
      if place ~= old then append(newPlaces, id, place) end
      if not turn or turn > at and turn > script.now then changed[#changed + 1] = name end
      if old then
        local oldName = groupOf(old)
        local oldRow = oldTimes[i] and rowOf(id, old, oldName, tonumber(oldTimes[i]))
        append(rows, '0', places.markOf(id, name))
        if oldRow and oldRow ~= row then stale[#stale + 1] = oldRow end
        if oldName ~= name then stale[#stale + 1] = places.markOf(id, oldName) end
        if oldRow then
          local group = turns.touchNamed(oldName)
          group.hasDue = false
          if group.holder == id and oldName ~= name then group.holder = nil end
        end
      end
    end
  end
  turns.touchAll(changed)
  write('ZADD', INDEX, unpack(rows))
  lists.writeAny('HSET', PLACES, newPlaces)
  local added = write('ZADD', TIMES, unpack(scored))
  lists.writeAny('ZREM', INDEX, stale)
  return added - removeOlder(ids)
end

function pending.move(ids, times)
  local newer, older = read('ZMSCORE', TIMES, unpack(ids)), read('ZMSCORE', keys.DUE, unpack(ids))
  local oldPlaces, moving, newTimes, labels = read('HMGET', PLACES, unpack(ids)), {}, {}, {}
  for i = 1, #ids do
    local at = #moving + 1
    if newer[i] or older[i] then
      moving[at], newTimes[at], labels[at] = ids[i], times[i], places.labelOf(oldPlaces[i])
    end
  end
  if moving[1] then pending.add(moving, newTimes, labels) end
  return #moving
end

function pending.remove(ids)
  local oldPlaces, times = read('HMGET', PLACES, unpack(ids)), read('ZMSCORE', TIMES, unpack(ids))
  local names, rows, isRemoved = {}, {}, {}
  for i = 1, #ids do
    if times[i] then
      local name = groupOf(oldPlaces[i])
      names[#names + 1], isRemoved[ids[i]] = name, true
      if oldPlaces[i] then rows[#rows + 1] = rowOf(ids[i], oldPlaces[i], name, tonumber(times[i])) end
    end
  end
  local removed = write('ZREM', TIMES, unpack(ids))
  lists.writeAny('ZREM', INDEX, rows)
  turns.touchAll(names)
  for i = 1, #names do
    local group = turns.byName[names[i]]
    group.hasDue = false
    if isRemoved[group.holder or false] then group.holder = nil end
  end
  return removed + removeOlder(ids)
end

return pending
