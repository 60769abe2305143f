import type { FoundMessage } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { readRecord } from './record.js';
import { fromLabel } from './groups/places.lua.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA } from './tracking.lua.js';

const STATES = { P: 'pending', R: 'running', D: 'dead' } as const;

export const FIND_LUA = `${STATE_LUA}
-- Returns an empty list, or the id's phase, due time, attempts, last error and perhaps label.
local function findMessage(id, state)
  local phase, at = view(state, pendingAt(id))
  if not phase or TRACKED and phase == 'D' and isExpired(DEAD, keepDead, id) then return {} end
  if not state or state.successor then state = { attempts = 0, failure = '' } end
  return { phase, at, state.attempts, state.failure, GROUPED and labelAt(id) or nil }
end
`;

export type FoundValues =
  | []
  | [phase: keyof typeof STATES, dueAtUs: number, attempts: number, error: string, label?: string];

export function decodeFound(
  id: string,
  values: FoundValues,
  record: Buffer | null | undefined,
): FoundMessage | undefined {
  if (values.length === 0) return undefined;
  const [phase, dueAtUs, attempt, error, label] = values;
  return {
    id,
    body: readRecord(record),
    state: STATES[phase],
    dueAtMs: Math.floor(dueAtUs / 1000),
    attempt,
    lastError: error || undefined,
    placement: fromLabel(label),
  };
}

/** args: an id. Values: what `findMessage` returns. Records: its own. */
export const get: Operation<string, FoundMessage | undefined, FoundValues> = {
  ...defineTopicScripts(
    `${FIND_LUA}
local found = findMessage(args[1], load(args[1]))
return reply(found, found[1] and { call('HGET', DATA, args[1]) })
`,
    { tracking: EXPIRY_LUA },
  ),
  effect: 'read',
  encode: (ids) => ({ args: ids }),
  decode: ({ values, records }, [id]) => [decodeFound(id!, values, records[0])],
};
