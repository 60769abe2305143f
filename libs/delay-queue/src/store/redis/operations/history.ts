import type { HistoryEntry } from '../../admin-store.js';
import type { Operation } from '../lanes/operation.js';
import { defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA } from './tracking.lua.js';

const OUTCOMES: Record<string, HistoryEntry['outcome'] | undefined> = {
  '': 'completed',
  C: 'cancelled',
  D: 'dead',
};

export const LAST_ENDING_LUA = `
-- Returns an empty list, or the id's entry and when it ended.
local function lastEnding(id)
  if not (TRACKED and history) or isExpired(ENDED, history, id) then return {} end
  return { call('HGET', HISTORY, id), call('ZSCORE', ENDED, id) }
end
`;

export type EndingValues = [entry?: string | false, endedAtUs?: string | false];

const toDate = (us: string | undefined) => new Date(Math.floor(Number(us) / 1000));

export function decodeEnding([entry, endedAtUs]: EndingValues): HistoryEntry | undefined {
  const [, code = 'none', attempt, dueAtUs] = /^(\D?)(\d+)\|\d+\|([^|]+)/.exec(entry || '') ?? [];
  const outcome = OUTCOMES[code];
  if (!outcome || !endedAtUs) return undefined;
  return { outcome, dueAt: toDate(dueAtUs), endedAt: toDate(endedAtUs), attempt: Number(attempt) };
}

/** args: an id. */
export const history: Operation<string, HistoryEntry | undefined, EndingValues> = {
  ...defineTopicScripts(`${LAST_ENDING_LUA} return reply(lastEnding(args[1]))`, {
    tracking: EXPIRY_LUA,
    isRare: true,
  }),
  effect: 'read',
  encode: (ids) => ({ args: ids }),
  decode: ({ values }) => [decodeEnding(values)],
};
