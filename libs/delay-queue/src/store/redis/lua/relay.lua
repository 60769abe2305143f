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

local knownEpoch, knownMark, latestThere, latest, knownKeys =
  string.match(script.read('HGET', keys.META, field) or '', '^(%d+) (%S+) (%d+) (%d+) (.*)$')
if knownEpoch and tonumber(knownEpoch) > epoch then return script.reply({ 'deposed' }) end
if (knownMark or '') ~= after then return script.reply({ 'unaware', knownMark or '', knownKeys or '' }) end

-- The estimates of the two clocks keep improving, which must not reorder equal delays.
latestThere, latest = tonumber(latestThere or 0), tonumber(latest or 0)
-- The millisecond is for a clock that counts whole ones, behind which an earlier step may have run ahead.
local limit = math.min(math.max(script.now, latest + 1), script.now + 1000)
for i = 1, #calledAt do
  local isLatest = calledAtThere[i] >= latestThere
  local at = math.min(limit + i - 1, isLatest and math.max(calledAt[i], latest + 1) or calledAt[i])
  -- A whole millisecond would pass for a fixed time.
  calledAt[i] = at % 1000 == 0 and at + 1 or at
  if isLatest then latestThere, latest = calledAtThere[i], calledAt[i] end
end

local isNew, taken = not topic.stamp and (kind == 'schedule' or kind == 'repeat'), #rowKeys
if kind == 'cancel' then
  run('lib/cancel-messages', args)
elseif kind == 'reschedule' then
  run('lib/move-messages', args[1], args[2], calledAt)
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
script.write('HSET', keys.META, field, table.concat({ int(epoch), mark, int(latestThere), int(latest), applied }, ' '))
return reply
