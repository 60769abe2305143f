import type { Due } from '../../../values/due.js';
import type { RescheduleResult } from '../../queue-store.js';
import type { Operation } from '../calls/operation.js';
import { DUE_LUA, encodeDue } from './schedule.js';
import { codeAt, type Codes } from './script.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';

const RESULTS = ['missing', 'rescheduled', 'running'] as const;

/** args: ids, due codes. Values: a result for each. */
const scripts = defineTopicScripts(`${DUE_LUA}
local MISSING, RESCHEDULED, RUNNING = 0, 1, 2
local ids, dues = unpack(args)
local times = {}
for i = 1, #ids do times[i] = dueAt(dues[i], now + i - 1) end
allowWhenFull()
if movePending(ids, times) == #ids then return reply(RESCHEDULED) end

${STATE_LUA}
local results, found = {}, pendingTimes(ids)
for i, id in ipairs(ids) do
  local state = not found[i] and load(id)
  local phase = view(state, found[i])
  results[i] = phase == 'P' and RESCHEDULED or phase == 'R' and RUNNING or MISSING
  if state and state.successor then
    state.successor = times[i]
    save(id, state)
  end
end
return reply(results)
`);

export const reschedule: Operation<{ id: string; due: Due }, RescheduleResult, Codes<0 | 1 | 2>> = {
  ...scripts,
  maxBatch: 128,
  encode: (inputs) => ({
    args: [inputs.map(({ id }) => id), inputs.map(({ due }) => encodeDue(due))],
  }),
  decode: ({ values }, inputs) => inputs.map((_, at) => RESULTS[codeAt(values, at)]),
};
