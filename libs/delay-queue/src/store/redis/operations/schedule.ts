import type { Due } from '../../../values/due.js';
import type { NewMessage, ScheduleResult } from '../../queue-store.js';
import type { Operation, Reply, Request } from '../lanes/operation.js';
import { joinRecords, RECORD_LUA, toRecord } from './record.js';
import { PLAIN_LABEL, toLabel } from './groups/places.lua.js';
import { LARGE_RECORD_BYTES, SCHEDULE_ONE_LUA } from './shortcuts.lua.js';
import { codeAt, type Codes } from './script.js';
import { STATE_LUA } from './state.lua.js';
import { CREATE_TOPIC_LUA, defineTopicScripts } from './topic.lua.js';

const STATUSES = ['created', 'replaced', 'kept'] as const;

/** A delay as itself, and a fixed time as a negative number. */
export const encodeDue = ({ kind, ms }: Due) => (kind === 'delay' ? ms : -1 - ms);

export const DUE_LUA = `
local function dueAt(code, from) return code >= 0 and from + code * 1000 or (-1 - code) * 1000 end
`;

/**
 * Caps `at`, and writes the cap into the record with the due time that it goes with. Whatever moves
 * the message, replaces its record or claims it thereby voids the cap, and need not know of it.
 */
const debounceLua = (calledAt: string) => `${RECORD_LUA}
local isWaiting = phase == 'P' and (not state or state.successor)
local cap, cappedAt = string.match(isWaiting and headersOf(call('HGET', DATA, id)).cap or '', '^(%d+) (%d+)$')
cap = cap and tonumber(cappedAt) == knownAt and tonumber(cap) or ${calledAt} + maxWaits[i] * 1000
at = math.min(at, cap)
local headers = headersOf(records[2 * i])
headers.cap = int(cap) .. ' ' .. int(at)
records[2 * i] = withHeaders(records[2 * i], headers)
`;

/**
 * args: ids; due codes; record sizes; keep flags, labels and longest waits, each false if no message has one.
 * Blob: the records.
 * Values: whether the topic is new; the time that delays count from; statuses; the due times of those
 * that were kept or have a longest wait.
 * `calledAt` is Lua for the time from which the delay of message `i` counts.
 */
export const scheduleLua = (calledAt = 'from + i - 1') => `
local CREATED, REPLACED, KEPT = 0, 1, 2
local ids, dues, sizes, keeps, labels, maxWaits = unpack(args)
local count, blob, sub = #ids, ARGV[4], string.sub
if GROUPED and not labels then
  labels = {}
  for i = 1, count do labels[i] = '${PLAIN_LABEL}' end
end

-- Each message gets its own microsecond, so that equal delays keep their call order.
-- A stamp from far ahead means that the clock was set back, and is ignored.
local from, lastUsed = now, tonumber(stamp or 0) or 0
if lastUsed >= now and lastUsed < now + 1000000 then from = lastUsed + 1 end
-- A reschedule to a fixed time gives whole milliseconds, and must not hit a time that has a cap.
if maxWaits and -from % 1000 < count then from = from + -from % 1000 + 1 end
-- So that groups whose messages have no delay join the line in call order.
if GROUPED then tick = from + count end
-- On every path, the first write is one that a full Redis refuses.
${CREATE_TOPIC_LUA}
if count > 1 or from > now or not stamp then call('HSET', META, 'stamp', int(from + count - 1)) end
if not large and #blob > ${LARGE_RECORD_BYTES} and math.max(unpack(sizes)) > ${LARGE_RECORD_BYTES} then
  call('HSET', META, 'large', '1')
end

local records, times, offset = {}, {}, 0
for i = 1, count do
  local stop = offset + sizes[i]
  -- A large record comes alone, and Lua would hash every byte of it again to cut it out.
  records[2 * i - 1], records[2 * i] = ids[i], count == 1 and blob or sub(blob, offset + 1, stop)
  times[i], offset = dueAt(dues[i], ${calledAt}), stop
end

local function anyHasState()
  if count > 1 and call('EXISTS', STATE) == 0 then return false end
  local texts = call('HMGET', STATE, unpack(ids))
  for i = 1, count do
    if texts[i] then return true end
  end
  return false
end

local statuses = {}
if not (keeps or maxWaits) and not anyHasState() then
  -- The usual case: each id is new or has never run, and two commands serve them all.
  local added = addPending(ids, times, labels)
  writeOrUndo(function()
    if added == count or added == 0 then
      statuses = added == 0 and REPLACED or CREATED
      return call('HSET', DATA, unpack(records))
    end
    for i = 1, count do
      statuses[i] = call('HSET', DATA, ids[i], records[2 * i]) == 1 and CREATED or REPLACED
    end
  end, function()
    for _, id in ipairs(ids) do
      if call('HEXISTS', DATA, id) == 0 then removePending({ id }) end
    end
  end)
  return reply({ not stamp, from, statuses })
end

${STATE_LUA}
local keptAt = {}
for i = 1, count do
  local id, at = ids[i], times[i]
  local state = load(id)
  local phase, knownAt = view(state, pendingAt(id))
  if keeps and keeps[i] and phase and phase ~= 'D' then
    statuses[i], keptAt[#keptAt + 1] = KEPT, knownAt
  else
    statuses[i] = phase == 'P' and REPLACED or CREATED
    if maxWaits and maxWaits[i] then
      ${debounceLua(calledAt)}
      keptAt[#keptAt + 1] = at
    end
    local function saveRecord() call('HSET', DATA, id, records[2 * i]) end
    if isActive(state) then
      saveRecord()
      if GROUPED then setLabel(id, labels[i]) end
      state.successor = at
      save(id, state)
    else
      if GROUPED and state then letGo(id) end
      addPending({ id }, { at }, labels and { labels[i] })
      writeOrUndo(saveRecord, function() return phase ~= 'P' and removePending({ id }) end)
      if state then
        call('HDEL', STATE, id)
        call('ZREM', DEAD, id)
      end
    end
  end
end
return reply({ not stamp, from, statuses, keptAt })
`;

export type Values = [
  isNewTopic: boolean,
  fromUs: number,
  statuses: Codes<0 | 1 | 2>,
  keptAtUs?: number[],
];

export const isPlaced = ({ placement }: NewMessage) => placement !== undefined;
const isDebounced = ({ maxWaitMs }: NewMessage) => maxWaitMs !== undefined;

export function encode(messages: NewMessage[]): Request {
  const { blob, sizes } = joinRecords(messages.map(({ body }) => body));
  const ids = messages.map(({ id }) => id);
  const dues = messages.map(({ due }) => encodeDue(due));
  const keeps = messages.some(({ keep }) => keep) && messages.map(({ keep }) => keep);
  const labels = messages.some(isPlaced) && messages.map(({ placement }) => toLabel(placement));
  const maxWaits =
    messages.some(isDebounced) && messages.map(({ maxWaitMs }) => maxWaitMs ?? false);
  return { args: [ids, dues, sizes, keeps, labels, maxWaits], blob };
}

const dueAtMsOf = ({ kind, ms }: Due, calledAtUs: number) =>
  kind === 'at' ? ms : Math.floor(calledAtUs / 1000) + ms;

export function decode({ values }: Reply<Values>, messages: NewMessage[]): ScheduleResult[] {
  const [, fromUs, statuses, keptAtUs = []] = values;
  let kept = 0;
  return messages.map(({ id, due, maxWaitMs }, at) => {
    const status = STATUSES[codeAt(statuses, at)];
    let dueAtMs = dueAtMsOf(due, fromUs + at);
    if (status === 'kept' || maxWaitMs !== undefined)
      dueAtMs = Math.floor(keptAtUs[kept++]! / 1000);
    return { id, dueAt: new Date(dueAtMs), status };
  });
}

const scripts = defineTopicScripts(DUE_LUA + scheduleLua(), {
  addsMessages: true,
  shortcut: SCHEDULE_ONE_LUA,
});

/** `topicCreated` is called when a message is, or may be, the first that its topic has held. */
export function scheduleOperation(
  topicCreated: (name: string) => void,
): Operation<NewMessage, ScheduleResult, Values> {
  return {
    ...scripts,
    maxBatch: 128,
    replyLost: topicCreated,
    shortcut: {
      encode: ({ id, body, due, keep, maxWaitMs }) =>
        keep || maxWaitMs !== undefined ? undefined : [id, toRecord(body), String(encodeDue(due))],
      decode: ({ nowUs, values: code }, { id, due }) => ({
        id,
        dueAt: new Date(dueAtMsOf(due, nowUs)),
        status: STATUSES[code]!,
      }),
    },
    encode,
    decode(reply, messages) {
      if (reply.values[0]) topicCreated(reply.name);
      return decode(reply, messages);
    },
  };
}
