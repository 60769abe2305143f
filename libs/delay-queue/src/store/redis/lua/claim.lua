-- Records successes, recovers expired leases, leases due messages, and says when to come back.
--
-- args:    the claim's token; the most messages; the lease in milliseconds; the ids and tokens of the
--          successes; the revision that the consumer knows, if it declares; its rate limit, if any;
--          whether it takes digests
-- values:  the token; the successes' results; when to claim again (-1 for never, false if the revision
--          is not the topic's); the last winner; see lease.lua; see recovering.lua; whether it is format 2
-- records: one for each message, and then who they are: see `take` in choosing.lua
local script, keys, topic = require('lib/script'), require('lib/keys'), require('lib/topic')
local token, max, leaseMs, ackIds, ackTokens, revision, rateLimit, wantsDigest = unpack(script.args)
local now = script.now

local MAX_BYTES = 512 * 1024

if topic.isTracked then require('lib/tracking') end
local acked = ackIds[1] and require('lib/settling')(ackIds, ackTokens) or 0
if revision and revision ~= require('lib/revision')() then return script.reply({ token, acked, false }) end
if topic.isPaused then return script.reply({ token, acked, -1 }) end

local leaseEnd, buried = topic.firstScore(keys.LEASES), false
if leaseEnd <= now then
  buried = select(2, require('lib/recovering')(leaseMs))
  leaseEnd = topic.firstScore(keys.LEASES)
end

-- A digest is one start, whatever its size.
local limit = rateLimit and require('lib/rate-limit')(rateLimit.max, rateLimit.perMs)
if limit then max = wantsDigest and limit.allowed(1) * max or limit.allowed(max) end

local choosing = require('lib/choosing')
local ids, dueTexts = choosing.choose(max, MAX_BYTES, wantsDigest)
local histories, records = false, nil
if ids[1] then
  -- Acks begin with a removal too.
  if not ackIds[1] then topic.allowWhenFull() end
  histories = require('lib/lease')(ids, dueTexts, token, now + leaseMs * 1000)
  leaseEnd = math.min(leaseEnd, now + leaseMs * 1000)
  records = script.read('HMGET', keys.DATA, unpack(ids))
  choosing.take(records)
end

local startAt, choreAt = choosing.nextTimes()
if limit then startAt = math.max(startAt, limit.record(wantsDigest and math.min(#ids, 1) or #ids)) end
local nextAt = math.min(startAt, choreAt, leaseEnd)

-- The last claim to take all that could start. It tells a consumer that finds nothing whether it lost a race.
local winner = false
if not ids[1] then
  winner = script.read('HMGET', keys.META, 'winner')[1] or ''
elseif startAt > now and pcall(script.write, 'HSET', keys.META, 'winner', token) then
  winner = token
end

if nextAt == math.huge then nextAt = -1 end
return script.reply({ token, acked, nextAt, winner, histories, buried, topic.isGrouped }, records)
