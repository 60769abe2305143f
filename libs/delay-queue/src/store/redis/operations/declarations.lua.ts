// The only code that knows how `declared` in a topic's meta is written. It is a JSON object, by id:
//   by        which handler's rule and payload are in force; empty if a `repeat` call's are
//   askedAt   when a rival last asked whether any process stands by them, in epoch milliseconds
//   answered  one did
// An entry outlives its series, which tells one that was cancelled from one that Redis has lost.

export const DECLARATIONS_LUA = `
local BY_CALL = ''
local isReadable, declarations = pcall(cjson.decode, declared or '{}')
if not isReadable or type(declarations) ~= 'table' then declarations = {} end

local function saveDeclarations()
  local json = cjson.encode(declarations)
  if json ~= declared then call('HSET', META, 'declared', json) end
end

local function announce(news, id) call('PUBLISH', CHANNEL, 's ' .. news .. ' ' .. id) end
`;

/**
 * Where `ids` are removed for good. Their keepers must know, in case Redis then loses its data. A
 * topic with no format may have lost its data already, and any id may have been declared.
 */
export const ANNOUNCE_ENDED_LUA = `
if declared or not version then
  ${DECLARATIONS_LUA}
  for _, id in ipairs(ids) do
    if declarations[id] or not version then announce('ended', id) end
  end
end
`;

/** Needs STATE_LUA and RECORD_LUA. */
export const LIVE_SERIES_LUA = `
-- Returns nothing unless the id is a series that is pending or running.
local function liveSeries(id)
  local state = load(id)
  local phase, at = view(state, pendingAt(id))
  local record = phase and phase ~= 'D' and call('HGET', DATA, id)
  local headers = headersOf(record)
  if headers['repeat'] then return { state = state, at = at, record = record, headers = headers } end
end
`;
