-- Tells all that is known of some ids. On a topic with large records, it may take only the first few.
--
-- args:    ids; for each, the most bytes of payload to send
-- values:  for each, its message, its running attempt and its last ending, each false if there is none
-- records: each message's, perhaps without the payload
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local pending, states, record = require('lib/pending'), require('lib/state'), require('lib/record')
local expiry = topic.isTracked and require('lib/expiry')
local ids, maxPayloadBytes = unpack(script.args)
local read = script.read

-- Returns its phase, due time, attempts, last error, label, time of death and the size of a payload
-- that is left out; and then its record.
local function findMessage(id, state, maxBytes)
  local phase, at = states.view(state, pending.timeOf(id))
  if not phase or expiry and phase == 'D' and expiry.isExpiredLetter(id) then return false, false end
  if not state or state.successor then state = { attempts = 0, failure = '' } end
  local bytes, omitted = record.load(id), false
  local start = bytes and #bytes > maxBytes and select(2, record.headersOf(bytes))
  if start and #bytes - start + 1 > maxBytes then
    bytes, omitted = string.sub(bytes, 1, start - 1), #bytes - start + 1
  end
  local label = topic.isGrouped and require('lib/groups/members').labelOf(id)
  local diedAt = phase == 'D' and read('ZSCORE', keys.DEAD, id)
  return { phase, at, state.attempts, state.failure, label, diedAt, omitted }, bytes
end

local function findEnding(id)
  local trackingKeys = require('lib/tracking-keys')
  local entry = read('HGET', trackingKeys.HISTORY, id)
  return entry and not expiry.isExpiredEnding(id) and { entry, read('ZSCORE', trackingKeys.ENDED, id) }
end

local values, records = {}, {}
for i = 1, run('lib/affordable', ids) do
  local id, state = ids[i], states.load(ids[i])
  local message, bytes = findMessage(id, state, maxPayloadBytes[i])
  local running = states.isActive(state)
    and { state.attempts, state.due, state.phase == 'C', read('ZSCORE', keys.LEASES, id) }
  values[i], records[i] = { message, running or false, expiry and findEnding(id) }, bytes
end
return script.reply(values, records)
