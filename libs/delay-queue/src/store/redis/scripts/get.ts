import type { FoundMessage } from '../../queue-store.js';
import type { Operation } from '../calls/operation.js';
import { readRecord } from '../record.js';
import { fromLabel } from './groups/places.lua.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA } from './tracking.lua.js';

const STATES = { P: 'pending', R: 'running', D: 'dead' } as const;

/** args: an id. Values: nothing, or its phase, due time, attempts, last error and perhaps label. Records: its own. */
const scripts = defineTopicScripts(
  `${STATE_LUA}
local id = args[1]
local state = load(id)
local phase, at = view(state, pendingAt(id))
if not phase or TRACKED and phase == 'D' and isExpired(DEAD, keepDead, id) then return reply({}) end
if not state or state.successor then state = { attempts = 0, failure = '' } end
return reply({ phase, at, state.attempts, state.failure, GROUPED and labelAt(id) or nil }, { call('HGET', DATA, id) })
`,
  { tracking: EXPIRY_LUA },
);

type Values =
  | []
  | [phase: keyof typeof STATES, dueAtUs: number, attempts: number, error: string, label?: string];

export const get: Operation<string, FoundMessage | undefined, Values> = {
  ...scripts,
  effect: 'read',
  encode: (ids) => ({ args: ids }),
  decode({ values, records }, [id]) {
    if (values.length === 0) return [undefined];
    const [phase, dueAtUs, attempt, error, label] = values;
    const body = readRecord(records[0]);
    const dueAtMs = Math.floor(dueAtUs / 1000);
    return [
      {
        id: id!,
        body,
        state: STATES[phase],
        dueAtMs,
        attempt,
        lastError: error || undefined,
        placement: fromLabel(label),
      },
    ];
  },
};
