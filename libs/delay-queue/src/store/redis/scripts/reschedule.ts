import type { Due } from '../../../values/due.js';
import type { RescheduleResult } from '../../queue-store.js';
import type { Operation } from '../calls/operation.js';
import { DUE_LUA, encodeDue } from './schedule.js';
import { codeAt, type Codes, defineScript } from './script.js';
import { STATE_LUA, TOPIC_LUA } from './topic.lua.js';

const RESULTS = ['missing', 'rescheduled', 'running'] as const;

/** args: ids, due codes. Values: a result for each. */
const script = defineScript(
  TOPIC_LUA,
  DUE_LUA,
  `
local MISSING, RESCHEDULED, RUNNING = 0, 1, 2
local ids, dues = unpack(args)
local entries, soonest, format = {}, math.huge, string.format
for i = 1, #ids do
  local at = dueAt(dues[i], now + i - 1)
  entries[2 * i - 1], entries[2 * i] = format('%d', at), ids[i]
  if at < soonest then soonest = at end
end

local earliest = math.min(firstScore(DUE), firstScore(LEASES))
allowWhenFull()
local moved = call('ZADD', DUE, 'XX', 'CH', unpack(entries))
if moved > 0 and soonest < earliest and not paused then
  soonest = firstScore(DUE)
  if soonest < earliest then publishWake(soonest) end
end
if moved == #ids then return reply(RESCHEDULED) end

${STATE_LUA}
local scores, results = call('ZMSCORE', DUE, unpack(ids)), {}
for i, id in ipairs(ids) do
  local state = not scores[i] and load(id)
  if scores[i] then
    results[i] = RESCHEDULED
  elseif state and state.successor then
    results[i], state.successor = RESCHEDULED, tonumber(entries[2 * i - 1])
    save(id, state)
  else
    results[i] = state and state.phase == 'R' and RUNNING or MISSING
  end
end
return reply(results)
`,
);

export const reschedule: Operation<{ id: string; due: Due }, RescheduleResult, Codes<0 | 1 | 2>> = {
  script,
  maxBatch: 128,
  encode: (inputs) => ({
    args: [inputs.map(({ id }) => id), inputs.map(({ due }) => encodeDue(due))],
  }),
  decode: ({ values }, inputs) => inputs.map((_, at) => RESULTS[codeAt(values, at)]),
};
