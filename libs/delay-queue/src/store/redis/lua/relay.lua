-- Applies rows of the outbox, if their relay is up to date, and remembers them.
-- `store/memory/relaying.ts` does the same.
--
-- args:   the rows' kind, or false to apply nothing; the args of that kind's script; the fields of a
--         `RelayStep`; each row's key, and its time on Redis's clock and on the database's
-- blob:   that of the kind's script
-- values: 'deposed'; or 'unaware', the last mark and its keys; or 'applied', whether the topic is new,
--         and how many rows it took
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local kind, args, source, epoch, mark, after, forgets, rowKeys, calledAt, calledAtThere = unpack(script.args)
local int, field = script.int, 'relay:' .. source

local knownEpoch, knownMark, latestThere, latestAt, knownKeys =
  string.match(script.read('HGET', keys.META, field) or '', '^(%d+) (%S+) (%d+) (%d+) (.*)$')
if knownEpoch and tonumber(knownEpoch) > epoch then return script.reply({ 'deposed' }) end
if (knownMark or '') ~= after then return script.reply({ 'unaware', knownMark or '', knownKeys or '' }) end

-- The estimates of the two clocks keep improving, which must not reorder equal delays. So each call
-- follows the latest one or, if it has committed behind that, the last that did so too.
local latest, behind = { there = tonumber(latestThere or 0), at = tonumber(latestAt or 0) }, nil
-- The millisecond is for a clock that counts whole ones, behind which an earlier step may have run ahead.
local limit = math.min(math.max(script.now, latest.at + 1), script.now + 1000)
local function following(call, there) return call and there >= call.there and call.at + 1 or 0 end
for i, there in ipairs(calledAtThere) do
  if there < latest.there and not behind then
    local lastThere, lastAt = string.match(script.read('HGET', keys.META, field .. ' behind') or '', '^(%d+) (%d+)$')
    behind = { there = tonumber(lastThere or 0), at = tonumber(lastAt or 0) }
  end
  local at = math.min(limit + 2 * (i - 1), math.max(calledAt[i], following(latest, there), following(behind, there)))
  -- A whole millisecond would pass for a fixed time.
  calledAt[i] = at % 1000 == 0 and at + 1 or at
  local last = there >= latest.there and latest or behind
  last.there, last.at = there, calledAt[i]
end

local isNew, taken = not topic.stamp and (kind == 'schedule' or kind == 'repeat'), #rowKeys
if kind == 'cancel' then
  taken = run('lib/cancel-rows', args, calledAt)
elseif kind == 'reschedule' then
  run('lib/move-messages', args[1], args[2], calledAt, not mark)
elseif kind == 'repeat' then
  run('lib/store-series', args)
elseif kind then
  taken = #run('lib/store-messages', args, ARGV[4], calledAt)[3]
end

-- The reply saves what the write has gathered, and only then do its rows count as applied.
local reply = script.reply({ 'applied', isNew, taken })
if not mark then return reply end
local applied = table.concat(rowKeys, ' ', 1, taken)
if knownKeys and not forgets then applied = knownKeys .. ' ' .. applied end
script.allowWhenFull()
local memory = table.concat({ int(epoch), mark, int(latest.there), int(latest.at), applied }, ' ')
local more = behind and { field .. ' behind', int(behind.there) .. ' ' .. int(behind.at) } or {}
script.write('HSET', keys.META, field, memory, unpack(more))
return reply
