/** The newest stored format that this release understands, and the one that it writes. */
export const FORMAT_VERSION = 1;

/** Starts every script on a topic. docs/architecture.md describes the keys. */
export const TOPIC_LUA = `
local DUE, DATA, STATE, LEASES, DEAD, META, STARTS = unpack(KEYS)
local version, stamp, large, paused = unpack(call('HMGET', META, 'format', 'stamp', 'large', 'paused'))
if version and (tonumber(version) or math.huge) > ${FORMAT_VERSION} then
  return redis.error_reply('FORMAT ' .. version)
end

-- A full Redis lets a script go on writing if its first write is a removal.
local function allowWhenFull() call('HDEL', META, '') end

local function firstScore(key)
  return tonumber(call('ZRANGE', key, '0', '0', 'WITHSCORES')[2]) or math.huge
end

local function publishWake(at) call('PUBLISH', CHANNEL, 'w ' .. int(at) .. ' ' .. int(now)) end

-- Call before making something due: consumers already wake for the topic's earliest time.
local function wakeFor(at)
  if paused or at == math.huge then return end
  local bound = int(at)
  if call('ZRANGEBYSCORE', DUE, '-inf', bound, 'LIMIT', '0', '1')[1] then return end
  if call('ZRANGEBYSCORE', LEASES, '-inf', bound, 'LIMIT', '0', '1')[1] then return end
  publishWake(at)
end
`;

/** Reads and writes the entries of the state hash. A message that has never run has none. */
export const STATE_LUA = `
-- phase|token|successor's due time|attempts|lost leases|due time|last error
-- The phase is P (pending), R (running), C (running, cancelled) or D (dead).
local function parse(id, text)
  if not text then return nil end
  local phase, token, successor, attempts, losses, due, failure =
    string.match(text, '^([PRCD])|([^|]*)|(%d*)|(%d+)|(%d+)|([^|]+)|(.*)$')
  if not phase then
    -- Damaged: the history is gone, but the sets still say where the message is.
    phase = call('ZSCORE', LEASES, id) and 'R' or call('ZSCORE', DEAD, id) and 'D' or 'P'
  end
  return {
    phase = phase, token = token or '', successor = tonumber(successor or ''),
    attempts = tonumber(attempts or 0), losses = tonumber(losses or 0),
    due = tonumber(due or '') or now, failure = failure or '',
  }
end

local function load(id) return parse(id, call('HGET', STATE, id)) end

local function render(state)
  return table.concat({
    state.phase, state.token, state.successor and int(state.successor) or '',
    int(state.attempts), int(state.losses), int(state.due), state.failure,
  }, '|')
end

local function save(id, state) call('HSET', STATE, id, render(state)) end

local function isActive(state) return state and (state.phase == 'R' or state.phase == 'C') end

-- The phase and due time that callers see: a successor hides its attempt, and C shows as nothing.
local function view(state, score)
  if not state or state.phase == 'P' then return score and 'P', tonumber(score or '') end
  if state.successor then return 'P', state.successor end
  if state.phase ~= 'C' then return state.phase, state.due end
end
`;

/** What ends an attempt, whether its owner reports back or its lease runs out. Needs STATE_LUA. */
export const ENDING_LUA = `
-- Ends a cancelled or superseded attempt. Returns whether it was one, and the successor's due time.
local function discard(id, state)
  if state.phase == 'R' and not state.successor then return false end
  call('HDEL', STATE, id)
  return true, state.successor
end

local function saveAsPending(id, state)
  state.phase, state.token = 'P', ''
  save(id, state)
end

local function bury(id, state, failure)
  state.phase, state.token, state.failure = 'D', '', failure
  save(id, state)
  call('ZADD', DEAD, int(now), id)
end
`;
