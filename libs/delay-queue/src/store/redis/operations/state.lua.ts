// The only code that knows how a state entry is written:
//   phase|token|successor's due time|attempts|lost leases|due time|last error
// The phase is P (pending), R (running), C (running, cancelled) or D (dead).
// A message that has never run has no entry.

/** Lua for parts of an entry, given Lua for its token. */
export const FIRST_RUN = {
  beforeDue: (token: string) => `'R|' .. ${token} .. '||1|0|'`,
  undisturbedPrefix: (token: string) => `'R|' .. ${token} .. '||'`,
};

/** The two things that claims and acks usually need of an entry, without parsing it. */
export const FIRST_RUN_LUA = `
-- What stands before and after the due time in the entry of a first attempt.
local function aroundFirstDue(token) return ${FIRST_RUN.beforeDue('token')}, '|' end

-- How an entry starts while its attempt is neither cancelled nor superseded.
local function undisturbedPrefix(token) return ${FIRST_RUN.undisturbedPrefix('token')} end
`;

/** What history needs of a success, likewise. */
export const COURSE_LUA = `
-- The attempts, lost leases and due time of an undisturbed entry, as they stand in it.
local function courseIn(text, prefix)
  local rest = string.sub(text, #prefix + 1)
  return #rest <= #'1|0|1577836800000000|' and rest or string.match(rest, '^%d+|%d+|[^|]+|') or ''
end
`;

export const STATE_LUA = `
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
local function view(state, pendingTime)
  if not state or state.phase == 'P' then return pendingTime and 'P', pendingTime end
  if state.successor then return 'P', state.successor end
  if state.phase ~= 'C' then return state.phase, state.due end
end
`;
