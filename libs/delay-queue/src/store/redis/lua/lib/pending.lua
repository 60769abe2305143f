-- The pending messages, which add-pending.lua adds. In format 1 they are one sorted set.
if require('lib/topic').isGrouped then return require('lib/groups/pending') end
local script, DUE = require('lib/script'), require('lib/keys').DUE

return {
  -- Returns how many of the ids were pending.
  remove = function(ids) return script.write('ZREM', DUE, unpack(ids)) end,

  -- Returns nil unless the id is pending.
  timeOf = function(id) return tonumber(script.read('ZSCORE', DUE, id)) end,
}
