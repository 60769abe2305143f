import type { HistoryEntry } from '../../admin-store.js';
import type { Operation } from '../calls/operation.js';
import { defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA } from './tracking.lua.js';

const OUTCOMES: Record<string, HistoryEntry['outcome'] | undefined> = {
  '': 'completed',
  C: 'cancelled',
  D: 'dead',
};

/** args: an id. Values: nothing, or its entry and when it ended. */
const scripts = defineTopicScripts(
  `
local id = args[1]
if not (TRACKED and history) or isExpired(ENDED, history, id) then return reply({}) end
return reply({ call('HGET', HISTORY, id), call('ZSCORE', ENDED, id) })
`,
  { tracking: EXPIRY_LUA, isRare: true },
);

const toDate = (us: string | undefined) => new Date(Math.floor(Number(us) / 1000));

export const history: Operation<
  string,
  HistoryEntry | undefined,
  [entry?: string | false, endedAtUs?: string | false]
> = {
  ...scripts,
  effect: 'read',
  encode: (ids) => ({ args: ids }),
  decode({ values: [entry, endedAtUs] }) {
    const [, code = 'none', attempt, dueAtUs] = /^(\D?)(\d+)\|\d+\|([^|]+)/.exec(entry || '') ?? [];
    const outcome = OUTCOMES[code];
    if (!outcome || !endedAtUs) return [undefined];
    return [
      { outcome, dueAt: toDate(dueAtUs), endedAt: toDate(endedAtUs), attempt: Number(attempt) },
    ];
  },
};
