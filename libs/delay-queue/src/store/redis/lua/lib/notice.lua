-- Stores the news of a death, as a message of the topic's second queue: see `store/notices.ts`.
local script, topic, record = require('lib/script'), require('lib/topic'), require('lib/record')
local keys = require('lib/tracking-keys')
local write, int, now = script.write, script.int, script.now

local NO_PAYLOAD = '\2'

local id, state, failure = ...
local noticeId = state.token .. ' ' .. id
-- When a death is sent again, its notice is there already.
if script.read('HEXISTS', keys.NOTICE_DATA, noticeId) == 1 then return end
local bytes = record.load(id) or ''
local flags, headers = string.byte(bytes) or 4, record.headersOf(bytes)
local isDamaged = flags > 3 or flags % 2 == 1 and not next(headers) and string.sub(bytes, 6, 7) ~= '{}'
local group = topic.isGrouped and require('lib/groups/members').groupOf(id) or ''
record.dropRule(headers)
headers.occurrence, headers.deadGroup = nil, group ~= '' and group or nil
headers.deadAttempt, headers.deadError = int(state.attempts), failure
local notice = record.withHeaders(isDamaged and NO_PAYLOAD or bytes, headers)

write('HSET', keys.NOTICE_META, 'format', '1', unpack(topic.isLarge and { 'large', '1' } or {}))
write('ZADD', keys.NOTICE_DUE, int(now), noticeId)
local function undo() write('ZREM', keys.NOTICE_DUE, noticeId) end
run('lib/write-or-undo', undo, 'HSET', keys.NOTICE_DATA, noticeId, notice)
if topic.hasAnnouncedNotices then return end
script.read('PUBLISH', script.channel .. ':notices', string.format('w %d %d', now, now))
topic.hasAnnouncedNotices = true
