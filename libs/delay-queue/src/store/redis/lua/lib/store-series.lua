-- Stores a series. It takes put-series.lua's `args`, and returns its values. `store/memory/producing.ts`
-- does the same.
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local message, laterMs, by, replaces = unpack((...))
local id, codes, labels, bytes = message[1][1], message[2], message[5], ARGV[4]

if labels then run('lib/groups/upgrade') end

local record, states, declared = require('lib/record'), require('lib/state'), require('lib/declared')
local members = topic.isGrouped and require('lib/groups/members')
local label = members and (labels and labels[1] or require('lib/groups/places').PLAIN_LABEL)
local headers, stored, entry = record.headersOf(bytes), run('lib/live-series', id), declared.byId[id]
local isSameRule = stored and stored.headers['repeat'] == headers['repeat']

local REPLACED, KEPT = 1, 2

-- The rule only gains a zone for its interval, or changes its `skipAfter`.
local function paceOf(rule) return (string.gsub(rule, ',"skipAfterMs":%d+', '')) end
local oldPace, pace = stored and paceOf(stored.headers['repeat']), paceOf(headers['repeat'])
local keepsPace = oldPace == pace or oldPace == string.gsub(pace, '^({"everyMs":%d+),"timeZone":"[^"]*"', '%1')

local function save(newHeaders)
  script.write('HSET', keys.DATA, id, record.withHeaders(bytes, newHeaders))
end

local function dueAt() return (-1 - codes[1]) * 1000 end

local function schedule()
  local isNew, status = unpack(run('lib/store-messages', message, bytes))
  return { isNew, status, dueAt() }
end

-- Gives the stored series this payload and label, and leaves its state and time as they are.
local function rewrite(newHeaders, status)
  run('lib/note-size', #bytes)
  save(newHeaders)
  if members then members.setLabel(id, label) end
  return { false, status, stored.at }
end

local function put()
  if not stored then return schedule() end
  if keepsPace then
    stored.headers.context, stored.headers['repeat'] = headers.context, headers['repeat']
    return rewrite(stored.headers, isSameRule and KEPT or REPLACED)
  end

  -- The rule changes, and the occurrence in hand stays.
  local state = stored.state
  if not states.isActive(state) then
    local hasBegun = state and stored.at < dueAt()
    if stored.at > script.now and not hasBegun then return schedule() end
    headers.occurrence = stored.headers.occurrence
    return rewrite(headers, REPLACED)
  end
  local values = schedule()
  if state.phase == 'R' and (not state.successor or stored.headers.repeatAfter == state.token) then
    headers.repeatAfter = state.token
    headers.occurrenceInHand = stored.headers[state.successor and 'occurrenceInHand' or 'occurrence']
    save(headers)
  end
  return values
end

local function startIn(rule) return string.match(rule, '"startAtMs":(%d+)') end

-- A series that has had its start does not get it again under a new rule.
if laterMs and stored and not keepsPace and startIn(stored.headers['repeat']) == startIn(headers['repeat']) then
  if laterMs == -1 then return {} end
  codes[1] = -1 - laterMs
end
if replaces == true and entry then return {} end
if type(replaces) == 'string' and not (stored and entry and entry.by == replaces) then return {} end

local function noteArrival() return topic.walksText and require('lib/walks').noteArrivals('s', { id }) end

-- A call overrules a handler until the next boot.
local function noteOwner() return (by or entry) and declared.set(id, by or '') end

local isUnchanged = isSameRule and headers.context == stored.headers.context
  and record.withHeaders(bytes, {}) == record.withHeaders(stored.bytes, {})
  and not (members and members.labelOf(id) ~= label)
if isUnchanged then
  -- The series is in force, so a Redis that takes no writes must not fail the boot.
  for _, note in ipairs({ noteArrival, noteOwner }) do
    if by then pcall(note) else note() end
  end
  return { false, KEPT, stored.at }
end

-- A handler adds one message at most, and a full Redis should not stop the app that would drain it.
if by then script.allowWhenFull() end
script.write('HSET', keys.META, 'series', '1')
noteArrival()
-- The series first: an entry with none would mean that it was cancelled.
local values = put()
noteOwner()
return values
