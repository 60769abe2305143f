-- Which group each message is in, and which each attempt counts against.
local script, keys, settings = require('lib/script'), require('lib/keys'), require('lib/settings')
local groupKeys, places, turns = require('lib/groups/keys'), require('lib/groups/places'), require('lib/groups/turns')
local read, write = script.read, script.write
local INDEX, PLACES, CLAIMED = groupKeys.INDEX, groupKeys.PLACES, groupKeys.CLAIMED

local members = {}

function members.labelOf(id) return places.labelOf(read('HGET', PLACES, id)) end

function members.groupOf(id) return places.groupOf(read('HGET', PLACES, id)) end

-- An attempt counts against its message's group, unless this has been called before that changed.
function members.keepClaim(id)
  if read('HEXISTS', CLAIMED, id) == 1 then return end
  local name = members.groupOf(id)
  write('HSET', CLAIMED, id, name)
  write('ZADD', INDEX, '0', places.claimOf(id, name))
end

-- Moves a message to another group or priority, and leaves its state and time as they are.
function members.setLabel(id, label)
  local pending = require('lib/groups/pending')
  local old, at = read('HGET', PLACES, id), pending.timeOf(id)
  if places.labelOf(old) == label and (old or at) then return end
  if at then return pending.add({ id }, { at }, { label }) end
  if read('ZSCORE', keys.LEASES, id) then members.keepClaim(id) end
  local name, oldName = string.sub(label, 2), places.groupOf(old)
  write('ZADD', INDEX, '0', places.markOf(id, name))
  write('HSET', PLACES, id, places.placeOf(label, name))
  if oldName ~= name then write('ZREM', INDEX, places.markOf(id, oldName)) end
end

-- `names` are the ids' groups, if those are known.
function members.forget(ids, names)
  local marks, found = {}, not names and read('HMGET', PLACES, unpack(ids))
  for i = 1, #ids do marks[i] = places.markOf(ids[i], names and names[i] or places.groupOf(found[i])) end
  write('ZREM', INDEX, unpack(marks))
  write('HDEL', PLACES, unpack(ids))
end

-- Takes attempts that are ending off their groups' counts. Returns those groups' names, and then
-- the groups that the messages are in now.
function members.endClaims(ids)
  local names, current = read('EXISTS', CLAIMED) == 1 and read('HMGET', CLAIMED, unpack(ids)) or {}, {}
  for i, place in ipairs(read('HMGET', PLACES, unpack(ids))) do
    current[i] = places.groupOf(place)
    if names[i] then
      write('HDEL', CLAIMED, ids[i])
      write('ZREM', INDEX, places.claimOf(ids[i], names[i]))
    else
      names[i] = current[i]
    end
  end
  turns.touchAll(names)
  local isAtLimit = require('lib/groups/group').isAtLimit
  for i = 1, #names do
    local group = turns.byName[names[i]]
    if group.turn == nil and not turns.review and isAtLimit(group) then group.turn = false end
    if group.running > 0 then group.running = group.running - 1 end
  end
  return names, current
end

-- While an attempt runs, the count keeps an ordered group closed. Between attempts, this does.
function members.hold(id, name)
  if not settings.perGroup.ordered or members.groupOf(id) ~= name then return end
  local group = turns.touchNamed(name)
  group.holder = group.holder or id
end

function members.letGo(id)
  local group = turns.touchNamed(members.groupOf(id))
  if group.holder == id then group.holder = nil end
end

return members
