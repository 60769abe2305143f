import { FAILED_OCCURRENCE_SUFFIX, LOST_LEASES_ERROR, MAX_LOST_LEASES } from '../../queue-store.js';
import { RECORD_LUA } from './record.js';
import { STATE_LUA } from './state.lua.js';

/** Removes all that is left of messages that are in none of the three sets. */
export const FORGET_LUA = `
local function forget(ids, groupNames)
  call('HDEL', STATE, unpack(ids))
  call('HDEL', DATA, unpack(ids))
  if GROUPED then forgetPlaces(ids, groupNames) end
end
`;

/**
 * Every way in which an attempt ends, whether its owner reports back or its lease runs out.
 * Needs FORGET_LUA. `store/memory/ending.ts` mirrors it.
 */
export const ENDING_LUA = `${STATE_LUA}${RECORD_LUA}
local function requeue(id, state, at)
  state.phase, state.token = 'P', ''
  addPending({ id }, { at })
  writeOrUndo(function() save(id, state) end, function() removePending({ id }) end)
end

local function bury(id, state, failure, moment)
  state.phase, state.token, state.failure = 'D', '', failure
  local isNew = call('ZADD', DEAD, int(moment), id) == 1
  writeOrUndo(function() save(id, state) end, function() return isNew and call('ZREM', DEAD, id) end)
end

local function keepFailedOccurrence(seriesId, state, failure, moment)
  local id, record = seriesId .. '${FAILED_OCCURRENCE_SUFFIX}', call('HGET', DATA, seriesId)
  -- A replayed letter may be pending or running under this id.
  if not record or pendingAt(id) or (call('HEXISTS', STATE, id) == 1 and not call('ZSCORE', DEAD, id)) then
    return
  end
  local headers = headersOf(record)
  headers['repeat'], headers.repeatFrom, headers.repeatAfter = nil, nil, nil
  call('HSET', DATA, id, withHeaders(record, headers))
  if GROUPED then setLabel(id, labelAt(seriesId)) end
  bury(id, state, failure, moment)
end

-- A series' record says which occurrence is in hand, since a retry's due time does not.
local function setOccurrence(id, ms)
  local record = call('HGET', DATA, id)
  local headers = headersOf(record)
  if not headers['repeat'] or headers.occurrence == int(ms) then return end
  headers.occurrence = int(ms)
  call('HSET', DATA, id, withHeaders(record, headers))
end

-- By kind of outcome. 'ms' is a delay, but an epoch time (-1 for never) for 'next' and the lease for 'lost'.
local ENDINGS = {}

function ENDINGS.done(id) forget({ id }) end

function ENDINGS.dead(id, state, _, failure, moment)
  if TRACKED then noteDeath(id, state, failure) end
  bury(id, state, failure, moment)
end

-- An attempt that ran to its end shows that the message does not kill its process.
function ENDINGS.retry(id, state, ms, failure, moment)
  state.losses, state.failure = 0, failure
  requeue(id, state, moment + ms * 1000)
end

function ENDINGS.snooze(id, state, ms, _, moment)
  state.losses, state.attempts = 0, state.attempts - 1
  requeue(id, state, moment + ms * 1000)
end

function ENDINGS.release(id, state)
  state.attempts = state.attempts - 1
  requeue(id, state, state.due)
end

function ENDINGS.next(id, state, ms, failure, moment)
  if failure ~= '' then
    if TRACKED then noteDeath(id, state, failure) end
    keepFailedOccurrence(id, state, failure, moment)
  end
  if ms < 0 then return forget({ id }) end
  setOccurrence(id, ms)
  addPending({ id }, { ms * 1000 })
  call('HDEL', STATE, id)
end

function ENDINGS.lost(id, state, ms, _, moment)
  state.losses = state.losses + 1
  local headers = state.losses > 1 and headersOf(call('HGET', DATA, id))
  -- A series outlives its occurrence: the consumer that claims it next moves it on.
  if state.losses >= ${MAX_LOST_LEASES} and not headers['repeat'] then
    state.context = headers.context
    return ENDINGS.dead(id, state, ms, ${JSON.stringify(LOST_LEASES_ERROR)}, moment)
  end
  state.attempts = math.max(0, state.attempts - 1)
  if state.losses == 1 then return requeue(id, state, state.due) end
  if headers['repeat'] then
    setOccurrence(id, math.min(tonumber(headers.occurrence or '') or math.huge, math.floor(state.due / 1000)))
  end
  -- Redis 6.2 seeds math.random alike for every script.
  local random = tonumber(string.sub(redis.sha1hex(id .. int(now)), 1, 6), 16) / 0x1000000
  requeue(id, state, now + math.floor(random * ms * 1000))
end

-- An occurrence whose rule changed while it ran, and that has yet to finish.
local function isToResume(id, state, kind, ms)
  if state.phase ~= 'R' or not state.successor then return false end
  local isInTime = (kind == 'retry' or kind == 'snooze') and now + ms * 1000 < state.successor
  return (isInTime or kind == 'release' or kind == 'lost')
    and headersOf(call('HGET', DATA, id)).repeatAfter == state.token
end

-- Returns false if the attempt had been cancelled or superseded, and so its outcome is discarded.
-- Each attempt gets its own microsecond, so that those which end together keep their order.
local ended = 0
local function endAttempt(id, state, kind, ms, failure, moment, occurrence)
  local groupName = GROUPED and endClaims({ id })[1]
  if isToResume(id, state, kind, ms) then
    state.successor = nil
    occurrence = occurrence or tonumber(headersOf(call('HGET', DATA, id)).occurrenceInHand or '')
  end
  local counts = state.phase == 'R' and not state.successor
  -- The work is done even if the id has been scheduled again. A cancel has noted its own ending.
  if TRACKED and state.phase == 'R' and (kind == 'done' or kind == 'next' and failure == '') then
    noteEnding(id, '', state.attempts, state.due)
  end
  if counts then
    if occurrence then setOccurrence(id, occurrence) end
    ENDINGS[kind](id, state, ms, failure, moment or now + ended)
    if GROUPED and state.phase == 'P' then hold(id, groupName) end
  else
    if state.successor then addPending({ id }, { state.successor }) end
    call('HDEL', STATE, id)
  end
  call('ZREM', LEASES, id)
  if TRACKED then saveEndings() end
  ended = ended + 1
  return counts
end
`;
