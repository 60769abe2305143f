-- Stores messages. `store/memory/producing.ts` does the same.
-- If any has a label, groups/upgrade.lua must have run before this is required.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local pending, dueTimes = require('lib/pending'), require('lib/due-times')
local read, write, DATA = script.read, script.write, keys.DATA

local CREATED, REPLACED = 0, 1

local function anyHasState(ids)
  if #ids > 1 and read('EXISTS', keys.STATE) == 0 then return false end
  local texts = read('HMGET', keys.STATE, unpack(ids))
  for i = 1, #ids do
    if texts[i] then return true end
  end
  return false
end

-- The usual case: each id is new or has never run, and two commands serve them all.
local function storeFresh(ids, times, labels, fields)
  local added = pending.add(ids, times, labels)
  local function undo()
    for _, id in ipairs(ids) do
      if read('HEXISTS', DATA, id) == 0 then pending.remove({ id }) end
    end
  end
  if added == #ids or added == 0 then
    script.writeOrUndo(undo, 'HSET', DATA, unpack(fields))
    return added == 0 and REPLACED or CREATED
  end
  local statuses = {}
  for i, id in ipairs(ids) do
    statuses[i] = script.writeOrUndo(undo, 'HSET', DATA, id, fields[2 * i]) == 1 and CREATED or REPLACED
  end
  return statuses
end

-- `messages` is schedule.lua's `args`, and `blob` has their records. Returns that script's values.
return function(messages, blob, calledAt)
  local ids, codes, sizes, keeps, labels, maxWaits = unpack(messages)
  -- A debounced message reads the record that it replaces.
  if maxWaits then ids = { unpack(ids, 1, require('lib/affordable')(ids)) } end
  if topic.isGrouped and not labels then labels = require('lib/groups/places').plainLabels(#ids) end

  -- On every path, the first write is one that a full Redis refuses.
  local isNew = not topic.stamp
  if isNew then
    write('HSET', keys.META, 'format', topic.format or '1', 'stamp', '0')
    topic.stamp = 0
  end
  topic.noteSize(math.max(unpack(sizes)))
  local times, from = dueTimes(ids, codes, labels, calledAt, maxWaits)

  local fields, offset = {}, 0
  for i = 1, #ids do
    -- A large record comes alone, and Lua would hash every byte of it again to cut it out.
    fields[2 * i - 1], fields[2 * i] = ids[i], #sizes == 1 and blob or string.sub(blob, offset + 1, offset + sizes[i])
    offset = offset + sizes[i]
  end
  if not (keeps or maxWaits or anyHasState(ids)) then
    return { isNew, storeFresh(ids, times, labels, fields), times }
  end

  local storeOne, statuses = require('lib/storing'), {}
  for i, id in ipairs(ids) do
    local capAt = maxWaits and maxWaits[i] and (calledAt and calledAt[i] or from + i - 1) + maxWaits[i] * 1000
    statuses[i], times[i] = storeOne(id, fields[2 * i], times[i], labels and labels[i], keeps and keeps[i], capAt)
  end
  return { isNew, statuses, times }
end
