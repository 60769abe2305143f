import { type Buried, DEFAULT_SERIES_ID, type Recovery } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { decodeStored, type StoredValues } from './configure.js';
import { DECLARATIONS_LUA, LIVE_SERIES_LUA } from './declarations.lua.js';
import { ENDING_LUA, FORGET_LUA } from './ending.lua.js';
import { splitTexts } from './script.js';
import { defineTopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

const MAX_RECOVERED = 100;
const MAX_RECOVERED_IF_LARGE = 20;

export const RECOVERY_LUA = `${ENDING_LUA}
-- Returns how many expired leases it ended, and the id, attempt and context of each message made dead.
local function recoverLeases(leaseMs)
  local limit = large and '${MAX_RECOVERED_IF_LARGE}' or '${MAX_RECOVERED}'
  local ids, buried = call('ZRANGEBYSCORE', LEASES, '-inf', int(now), 'LIMIT', '0', limit), {}
  if #ids > 0 then allowWhenFull() end
  for _, id in ipairs(ids) do
    local state = load(id) or parse(id, '')
    if endAttempt(id, state, 'lost', leaseMs) and state.phase == 'D' then
      buried[#buried + 1] = { id, state.attempts, state.context }
    end
  end
  return #ids, buried
end
`;

export type BuriedValues = [id: string, attempt: number, context?: string][];

export const decodeBuried = (values: BuriedValues): Buried[] =>
  values.map(([id, attempt, context]) => ({ id, attempt, context }));

/**
 * args: the lease in milliseconds.
 * Values: pending, overdue, recovered, those made dead, and the stored settings. Records: the ids of declared series.
 */
const scripts = defineTopicScripts(
  `${FORGET_LUA}${RECOVERY_LUA}${DECLARATIONS_LUA}${LIVE_SERIES_LUA}
local recovered, buried = recoverLeases(args[1])
local pending, overdue = countPending()

-- A release that kept no declarations most likely used the default id.
declarations['${DEFAULT_SERIES_ID}'] = declarations['${DEFAULT_SERIES_ID}'] or {}
local ids = {}
for id, declaration in pairs(declarations) do
  -- This serves only a warning, and an ACL may deny it to a worker that has no series.
  local isAllowed, series = pcall(liveSeries, id)
  if isAllowed and series and declaration.by ~= BY_CALL then ids[#ids + 1] = id end
end
local stored = { call('HMGET', META, 'settings')[1], TRACKED and onDead ~= false }
return reply({ pending, overdue, recovered, buried, stored }, { joinTexts(ids) })
`,
  { tracking: TRACKING_LUA },
);

type Values = [number, number, number, BuriedValues, StoredValues];

export const recover: Operation<number, Recovery, Values> = {
  ...scripts,
  effect: 'repeatable',
  encode: (args) => ({ args }),
  decode: ({ values: [pending, overdue, recovered, buried, stored], records }) => [
    {
      pending,
      overdue,
      recovered,
      buried: decodeBuried(buried),
      declared: splitTexts(records[0]),
      stored: decodeStored(stored),
    },
  ],
};
