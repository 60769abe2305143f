-- Marks messages as running, until `heldUntil`. Returns their records and, if any has run before, for
-- each of those its position, its attempt, its lost leases and its last error.
local ids, dueTexts, token, heldUntil = ...
local script, keys = require('lib/script'), require('lib/keys')
local write = script.write

local entries, leases, histories = { '', '' }, { '', '' }, nil
local earlier, score = script.read('HMGET', keys.STATE, unpack(ids)), script.int(heldUntil)
local firstAttempt = 'R|' .. token .. '||1|0|'
for i = 1, #ids do
  local id, entry = ids[i], nil
  if earlier[i] then
    local states = require('lib/state')
    local state = states.parse(id, earlier[i])
    state.phase, state.token, state.due, state.attempts = 'R', token, tonumber(dueTexts[i]), state.attempts + 1
    entry, histories = states.render(state), histories or {}
    histories[#histories + 1] = { i - 1, state.attempts, state.losses, state.failure }
  end
  entries[2 * i - 1], entries[2 * i] = id, entry or firstAttempt .. dueTexts[i] .. '|'
  leases[2 * i - 1], leases[2 * i] = score, id
end

local function undo() write('ZREM', keys.LEASES, unpack(ids)) end
script.allowWhenFull()
if #ids < 8 then
  write('ZADD', keys.LEASES, unpack(leases))
  run('lib/write-or-undo', undo, 'HSET', keys.STATE, unpack(entries))
else
  local filler = require('lib/filler')
  write('ZADD', keys.LEASES, '0', filler, unpack(leases))
  write('ZREM', keys.LEASES, filler)
  run('lib/write-or-undo', undo, 'HSET', keys.STATE, filler, '', unpack(entries))
  write('HDEL', keys.STATE, filler)
end
return script.read('HMGET', keys.DATA, unpack(ids)), histories
