import type { Due } from '../../../values/due.js';
import type { RescheduleResult } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { DUE_LUA, encodeDue } from './schedule.js';
import { codeAt, type Codes } from './script.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';

const RESULTS = ['missing', 'rescheduled', 'running'] as const;

interface Move {
  readonly id: string;
  readonly due: Due;
}

/** args: ids, due codes. Values: a result for each. `calledAt` is as in `scheduleLua`. */
export const rescheduleLua = (calledAt = 'now + i - 1') => `${DUE_LUA}
local MISSING, RESCHEDULED, RUNNING = 0, 1, 2
local ids, dues = unpack(args)
local times = {}
for i = 1, #ids do times[i] = dueAt(dues[i], ${calledAt}) end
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
`;

export const encodeMoves = (moves: Move[]) => ({
  args: [moves.map(({ id }) => id), moves.map(({ due }) => encodeDue(due))],
});

export const reschedule: Operation<Move, RescheduleResult, Codes<0 | 1 | 2>> = {
  ...defineTopicScripts(rescheduleLua()),
  maxBatch: 128,
  encode: encodeMoves,
  decode: ({ values }, inputs) => inputs.map((_, at) => RESULTS[codeAt(values, at)]),
};
