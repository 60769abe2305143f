// The only code that knows how a group's entry is written. Most are the first field alone.
//   running|own concurrency|own max|own window|rate log|starts in that log|holder
// A + after the first field says that a claim left a due message, which saves the ack a look.
// `store/memory/group.ts` mirrors it.

/**
 * Groups, their limits and their turns. A script changes the tables that `loadGroups` fills, and
 * touches them; `saveGroups` then works out each one's turn, and writes them all at once.
 */
export const TURNS_LUA = String.raw`
local groups, touched = {}, {}
local perGroup, isDigest

local function readSettings()
  local isReadable, read = pcall(cjson.decode, settings or '{}')
  if not isReadable or type(read) ~= 'table' then read = {} end
  perGroup, isDigest = read.perGroup or {}, read.digest
end
readSettings()

local function parseGroup(group, text)
  local running, plus, rest = string.match(text, '^(%d*)(%+?)(.*)')
  group.text, group.running, group.hasDue = text, tonumber(running) or 0, plus ~= ''
  if rest == '' then return end
  local concurrency, max, perMs, log, starts, holder =
    string.match(rest, '^|(%d*)|(%d*)|(%d*)|([^|]*)|(%d*)|(.*)$')
  group.concurrency = tonumber(concurrency or '')
  if tonumber(max or '') then group.rateLimit = { max = tonumber(max), perMs = tonumber(perMs) } end
  if tonumber(starts or '') then group.log, group.starts = log, tonumber(starts) end
  if perGroup.ordered and holder ~= '' then group.holder = holder end
end

-- Returns false for a group that needs no entry.
local function renderGroup(group)
  local running = group.running > 0 and string.format(group.hasDue and '%d+' or '%d', group.running)
  local own = group.rateLimit
  if not (group.concurrency or own or group.log or group.holder) then return running end
  return table.concat({
    running or '0', group.concurrency and int(group.concurrency) or '',
    own and int(own.max) or '', own and int(own.perMs) or '',
    group.log or '', group.log and int(group.starts) or '', group.holder or '',
  }, '|')
end

-- Afterwards, each of these is in 'groups'. Its 'turn' is nil until that is known.
local function loadGroups(names)
  local missing, count = {}, 0
  for i = 1, #names do
    local name = names[i]
    if not groups[name] then
      count = count + 1
      missing[count] = name
      groups[name] = { name = name, text = false, running = 0, hasDue = false, isTouched = false }
    end
  end
  if count == 0 then return end
  local texts = call('HMGET', GROUPS, unpack(missing))
  for i = 1, count do
    if texts[i] then parseGroup(groups[missing[i]], texts[i]) end
  end
end

local function touch(group)
  if not group.isTouched then group.isTouched, touched[#touched + 1] = true, group end
  return group
end

local function touchAll(names)
  loadGroups(names)
  for i = 1, #names do touch(groups[names[i]]) end
end

local function touchNamed(name)
  loadGroups({ name })
  return touch(groups[name])
end

-- Each start under a rate limit is in WINDOWS until its window ends. A new window begins a new log.
local function startOf(group, number) return group.name .. '\255' .. group.log .. ':' .. int(number) end
local function isLogging(group, rate) return group.log and find(group.log, int(rate.perMs) .. '@', 1, true) == 1 end

local function logStart(group)
  local rate = group.rateLimit or perGroup.rateLimit
  if not rate then return end
  if not isLogging(group, rate) then group.log, group.starts = int(rate.perMs) .. '@' .. int(now), 0 end
  group.starts = group.starts + 1
  call('ZADD', WINDOWS, int(now + ahead + rate.perMs * 1000), startOf(group, group.starts))
end

local function isAtLimit(group)
  local most = group.concurrency or perGroup.concurrency
  return most and group.running >= most or group.running > 0 and (perGroup.ordered or isDigest)
end

-- When its rate limit lets the group start a message.
local function opensAt(group)
  local rate = group.rateLimit or perGroup.rateLimit
  if not rate or not isLogging(group, rate) or group.starts < rate.max then return 0 end
  return (call('ZSCORE', WINDOWS, startOf(group, group.starts - rate.max + 1)) or 0) - ahead
end

-- Returns false for a group that only a write can make ready.
local function turnOf(group)
  if isAtLimit(group) then return false end
  local dueAt = group.holder and tonumber(call('ZSCORE', TIMES, group.holder))
  if not dueAt then
    group.holder, dueAt = nil, group.hasDue and now or findHead(group.name)
    if group.name == '' then dueAt = math.min(dueAt, firstScore(DUE)) end
  end
  local at = math.max(opensAt(group), dueAt)
  if at > tick then return at < math.huge and at end
  -- It keeps its place in the line until it is served, and then goes to the back.
  return group.servedAt or group.turn and group.turn <= tick and group.turn or nextTick()
end

-- After a step back, the turns that were given out lie in the future, so claims review them all.
-- Rate limits keep their pace on a clock of their own: Redis's, plus its steps back.
local function followClock()
  if savedAt > now then
    ahead, review = ahead + savedAt - now, '-'
    allowWhenFull()
    call('HSET', META, 'windowsAhead', int(ahead), 'review', review)
  end
  if savedAt ~= now then call('HSET', META, 'savedAt', int(now)) end
  savedAt = now
end

-- Consumers already wake for this turn, and for the earliest end of a lease.
local announcedTurn

local function loadTurns()
  local names = {}
  for i = 1, #touched do
    if touched[i].turn == nil then names[#names + 1] = touched[i].name end
  end
  if not names[1] then return end
  for i, turn in ipairs(call('ZMSCORE', TURNS, unpack(names))) do groups[names[i]].turn = turn and tonumber(turn) end
end

local function saveGroups()
  if not touched[1] then return end
  followClock()
  announcedTurn = announcedTurn or firstScore(TURNS)
  loadTurns()
  local entries, emptied, turns, absent = {}, {}, {}, {}
  for i = 1, #touched do
    local group = touched[i]
    local name, turn = group.name, turnOf(group)
    local text = renderGroup(group)
    if text ~= group.text then
      if text then append(entries, name, text) else emptied[#emptied + 1] = name end
    end
    if turn ~= group.turn then
      if turn then append(turns, int(turn), name) else absent[#absent + 1] = name end
    end
    group.text, group.turn, group.isTouched, group.servedAt = text, turn, false, nil
  end
  touched = {}
  if #entries >= 16 then
    append(entries, filler(), '')
    emptied[#emptied + 1] = filler()
  end
  callWith('HSET', GROUPS, entries)
  callWith('ZADD', TURNS, turns)
  callWith('HDEL', GROUPS, emptied)
  callWith('ZREM', TURNS, absent)
end

local function firstTurn()
  local at = firstScore(TURNS)
  return at <= tick and math.min(at, now) or at
end

-- Every script ends in this, so none can leave a group unsaved.
local plainReply = reply
local function reply(values, records)
  saveGroups()
  if announcedTurn and announcedTurn > now and not paused then
    local at = firstTurn()
    if at < announcedTurn and at < firstScore(LEASES) then publishWake(at) end
  end
  announcedTurn = nil
  return plainReply(values, records)
end
`;
