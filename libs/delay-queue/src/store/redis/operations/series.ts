import {
  type Declaration,
  DEFAULT_SERIES_ID,
  type NewMessage,
  type NewSeries,
  type ScheduleResult,
  type Standing,
} from '../../queue-store.js';
import type { Operation, Sending } from '../lanes/operation.js';
import { readRecord, RECORD_LUA } from './record.js';
import { DECLARATIONS_LUA, LIVE_SERIES_LUA } from './declarations.lua.js';
import { PLAIN_LABEL } from './groups/places.lua.js';
import { decode, DUE_LUA, encode, scheduleLua, type Values } from './schedule.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';

/** The first args and the blob are those of `scheduleLua`, for one series. `producing.ts` mirrors it. */
const SERIES_LUA = `${STATE_LUA}${DUE_LUA}${RECORD_LUA}
${DECLARATIONS_LUA}${LIVE_SERIES_LUA}
local id, record, label = args[1][1], ARGV[4], args[5] and args[5][1] or '${PLAIN_LABEL}'
local headers, stored, declaration = headersOf(record), liveSeries(id), declarations[id]
local isSameRule = stored and stored.headers['repeat'] == headers['repeat']
local isUnchanged = isSameRule and headers.context == stored.headers.context
  and withHeaders(record, {}) == withHeaders(stored.record, {}) and not (GROUPED and labelAt(id) ~= label)

local function rewrite(newHeaders)
  call('HSET', DATA, id, withHeaders(record, newHeaders))
  if GROUPED then setLabel(id, label) end
end

local function schedule()
  ${scheduleLua()}
end

-- Returns the reply of scheduleLua, which has a due time wherever the stored one stays.
local function putSeries()
  if not stored then return schedule() end
  local state, at = stored.state, stored.at
  if isSameRule then
    stored.headers.context = headers.context
    if not isUnchanged then rewrite(stored.headers) end
    return reply({ false, now, 2, { at } })
  end

  -- The rule changes, and the occurrence in hand stays.
  if not isActive(state) then
    local hasBegun = state and at < dueAt(args[2][1], now)
    if at > now and not hasBegun then return schedule() end
    headers.occurrence = stored.headers.occurrence
    rewrite(headers)
    return reply({ false, now, 1, { at } })
  end
  local result = schedule()
  if state.phase == 'R' and (not state.successor or stored.headers.repeatAfter == state.token) then
    headers.repeatAfter = state.token
    headers.occurrenceInHand = stored.headers[state.successor and 'occurrenceInHand' or 'occurrence']
    call('HSET', DATA, id, withHeaders(record, headers))
  end
  return result
end
`;

/**
 * A call overrules a handler's `repeat` until the next boot.
 * More args: the series' `laterMs` (-1 for never), or false. Records: that time, if it was taken.
 * No values if it has nothing left.
 */
const REPEAT_LUA = `
local function startIn(rule) return string.match(rule, '"startAtMs":(%d+)') end
local laterMs = stored and not isSameRule and startIn(stored.headers['repeat']) == startIn(headers['repeat']) and args[7]
if laterMs == -1 then return reply({}) end
if laterMs then args[2][1] = -1 - laterMs end

local result = putSeries()
if laterMs then result[3] = { int(laterMs) } end
if declaration or id == '${DEFAULT_SERIES_ID}' then
  allowWhenFull()
  declarations[id] = { by = BY_CALL }
  saveDeclarations()
end
return result
`;

/**
 * More args: those of a `Declaration`.
 * Values: the standing; whether the topic is new; a rival's due time. Records: the rival's.
 */
const DECLARE_LUA = `
local by, mode, graceMs = unpack(args, 7)
local nowMs = math.floor(now / 1000)
-- It adds one message at most, and a full Redis should not stop the app that would drain it.
local function save()
  allowWhenFull()
  saveDeclarations()
end

local function take(standing)
  declarations[id] = { by = by }
  if isUnchanged then
    -- The series is in force, so a Redis that takes no writes must not fail the boot.
    if pcall(save) then announce('changed', id) end
    return reply({ 'held' })
  end
  -- The series first: a declaration with none would mean that it was cancelled.
  allowWhenFull()
  putSeries()
  save()
  announce('changed', id)
  return reply({ standing, not stamp })
end

if mode == 'boot' then return take('held') end
if not declaration then return mode == 'keep' and take('restored') or reply({ 'ended' }) end
if not stored then return reply({ 'ended' }) end
if declaration.by == BY_CALL then return reply({ 'overridden' }) end

if declaration.by == by and isSameRule then
  if declaration.askedAt and not declaration.answered then
    declaration.answered = true
    save()
  end
  return reply({ 'held' })
end

local waitedMs = nowMs - (declaration.askedAt or -math.huge)
if waitedMs >= graceMs and declaration.askedAt and not declaration.answered then return take('taken') end
-- One question at a time, however many processes would ask it. Below 0, the clock has stepped back.
if waitedMs >= graceMs or waitedMs < 0 then
  declaration.askedAt, declaration.answered = nowMs, nil
  save()
  announce('asked', id)
end
return reply({ 'contested', false, stored.at }, { withHeaders('\\2', stored.headers) })
`;

interface Built extends NewSeries {
  /** What `build` made when the call was last sent. */
  message?: NewMessage;
}

function encodeBuilt(series: Built, { serverNowMs }: Sending) {
  const message = series.build(serverNowMs);
  return message && encode([(series.message = { ...message, placement: series.placement })]);
}

type DeclareValues = [kind: Standing['kind'], isNewTopic?: boolean, rivalAtUs?: number];

const repeatScripts = defineTopicScripts(SERIES_LUA + REPEAT_LUA, { addsMessages: true });
const declareScripts = defineTopicScripts(SERIES_LUA + DECLARE_LUA);

/** `topicCreated` is called when a series is, or may be, the first message that its topic has held. */
export function seriesOperations(topicCreated: (name: string) => void) {
  const repeat: Operation<Built, ScheduleResult | undefined, Values> = {
    ...repeatScripts,
    replyLost: topicCreated,
    encode([series], sending) {
      const request = encodeBuilt(series!, sending);
      const laterMs = series!.message?.laterMs ?? false;
      request?.args.push(laterMs === Infinity ? -1 : laterMs);
      return request;
    },
    decode(reply, [series]) {
      if (!reply.values.at(1)) return [undefined];
      const [isNewTopic, , , [keptAtUs] = []] = reply.values;
      if (isNewTopic) topicCreated(reply.name);
      const result = decode(reply, [series!.message!])[0]!;
      if (reply.records[0]) result.dueAt = new Date(Number(reply.records[0].toString()));
      if (keptAtUs !== undefined) result.dueAt = new Date(Math.floor(keptAtUs / 1000));
      return [result];
    },
  };
  const declare: Operation<Declaration, Standing | undefined, DeclareValues> = {
    ...declareScripts,
    effect: 'repeatable',
    encode([declaration], sending) {
      const { by, mode, graceMs } = declaration!;
      const request = encodeBuilt(declaration!, sending);
      return request && { ...request, args: [...request.args, by, mode, graceMs] };
    },
    decode({ values: [kind, isNewTopic, atUs], records, name }) {
      if (isNewTopic) topicCreated(name);
      if (kind !== 'contested') return [{ kind }];
      return [{ kind, rival: { body: readRecord(records[0]), dueAtMs: Math.floor(atUs! / 1000) } }];
    },
  };
  return {
    inAnyFormat: { repeat, declare },
    inFormat2: {
      repeat: { ...repeat, needsFormat2: true },
      declare: { ...declare, needsFormat2: true },
    },
  };
}
