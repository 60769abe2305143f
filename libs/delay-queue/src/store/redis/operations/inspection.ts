import type { IdFacts, TopicFacts } from '../../inspection-store.js';
import type { TopicSettings } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { RECORD_LUA } from './record.js';
import { COUNTS_LUA } from './admin.js';
import { decodeFound, FIND_LUA, type FoundValues } from './get.js';
import { decodeEnding, type EndingValues, LAST_ENDING_LUA } from './history.js';
import { defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA } from './tracking.lua.js';

const toMs = (us: number | string) => Math.floor(Number(us) / 1000);

/** Any topic gets the tracked script, which has the keys of its notices and reads its settings. */
function withNotices(lua: string) {
  const shared = `${COUNTS_LUA}
local counts = countAll()
local expiredLeases = counts.running > 0 and call('ZCOUNT', LEASES, '-inf', int(now)) or 0
-- A cancelled attempt has no record. If its process has died too, only a consumer would clear it away.
local hasAttempts = counts.running > 0 and (expiredLeases < counts.running or call('EXISTS', DATA) == 1)
local isEmpty = counts.pending + counts.dead == 0 and not hasAttempts and call('EXISTS', NOTICE_DATA) == 0
`;
  const scripts = defineTopicScripts(shared + lua, { tracking: EXPIRY_LUA, isRare: true });
  return { ...scripts, needsTracking: true, encode: () => ({ args: [] }) };
}

function readSettings(json: string | false): TopicSettings {
  try {
    return { ...(JSON.parse(json || '{}') as TopicSettings) };
  } catch {
    // The scripts, too, take damaged settings for none.
    return {};
  }
}

type DescribeValues = Omit<TopicFacts, 'nowMs' | 'settings'> & { settings: string | false };

export const describe: Operation<void, TopicFacts, DescribeValues> = {
  ...withNotices(`return reply({
  counts = counts, settings = settings, hasGroups = GROUPED, hasExpiredLease = expiredLeases > 0, isEmpty = isEmpty,
})`),
  effect: 'read',
  decode: ({ values, nowUs }) => [
    { ...values, nowMs: toMs(nowUs), settings: readSettings(values.settings) },
  ],
};

/**
 * Values: whether the topic was empty, and so is gone. What it remembers of an outbox stays, or
 * rows that are sent again would apply twice.
 */
export const removeIfEmpty: Operation<void, boolean, boolean> = {
  ...withNotices(`
if not isEmpty then return reply(false) end
local keys, cursor = {}, '0'
for _, key in ipairs(KEYS) do
  if key ~= META then keys[#keys + 1] = key end
end
local fields = {}
repeat
  local found
  cursor, found = unpack(call('HSCAN', META, cursor))
  for i = 1, #found, 2 do
    if string.sub(found[i], 1, 6) ~= 'relay:' then fields[#fields + 1] = found[i] end
  end
until cursor == '0'
call('UNLINK', unpack(keys))
if fields[1] then call('HDEL', META, unpack(fields)) end
return reply(true)
`),
  decode: ({ values }) => [values],
};

/** Values: whether anything has been written to the topic since it was last removed. */
export const exists: Operation<void, boolean, boolean> = {
  ...defineTopicScripts(`return reply((version or stamp) ~= false)`, { isRare: true }),
  effect: 'read',
  encode: () => ({ args: [] }),
  decode: ({ values }) => [values],
};

/** Values: whether anyone on the topic's own node listens to its channel. They ignore an empty message. */
export const isHeard: Operation<void, boolean, boolean> = {
  ...exists,
  ...defineTopicScripts(`return reply(call('PUBLISH', CHANNEL, '') > 0)`, { isRare: true }),
};

/** args: offsets from now, in milliseconds. Values: how many are due by each, then how many in all. */
export const countDueBy: Operation<readonly number[], number[], number[]> = {
  ...defineTopicScripts(
    `
local counts = {}
for i, offsetMs in ipairs(args) do counts[i] = countDueBy(now + offsetMs * 1000) end
counts[#args + 1] = (countPending())
return reply(counts)
`,
    { isRare: true },
  ),
  effect: 'read',
  encode: ([offsetsMs]) => ({ args: [...offsetsMs!] }),
  decode: ({ values }) => [values],
};

type InspectValues = [
  found: FoundValues,
  running:
    [] | [attempt: number, dueAtUs: number, isCancelled: boolean, leaseEndUs: string | false],
  diedAtUs: string | false,
  ending: EndingValues,
  omittedBytes: number | false,
];

/** args: an id, and the most bytes of payload to send. Records: its own, perhaps without the payload. */
export const inspect: Operation<[id: string, maxPayloadBytes: number], IdFacts, InspectValues> = {
  ...defineTopicScripts(
    `${FIND_LUA}${LAST_ENDING_LUA}${RECORD_LUA}
local id, maxBytes = unpack(args)
local state = load(id)
local found = findMessage(id, state)
local running = isActive(state) and { state.attempts, state.due, state.phase == 'C', call('ZSCORE', LEASES, id) } or {}
local diedAt = found[1] == 'D' and call('ZSCORE', DEAD, id)
local record, omittedBytes = found[1] and call('HGET', DATA, id) or false, false
local _, start = headersOf(record)
if record and #record - start + 1 > maxBytes then
  record, omittedBytes = string.sub(record, 1, start - 1), #record - start + 1
end
return reply({ found, running, diedAt, lastEnding(id), omittedBytes }, { record })
`,
    { tracking: EXPIRY_LUA, isRare: true },
  ),
  effect: 'read',
  encode: ([args]) => ({ args: args! }),
  decode({ values: [found, running, diedAtUs, ending, omittedBytes], records, nowUs }, [args]) {
    const [attempt, dueAtUs = 0, isCancelled = false, leaseEndUs] = running;
    return [
      {
        nowMs: toMs(nowUs),
        message: decodeFound(args![0], found, records[0]),
        omittedBytes: omittedBytes || undefined,
        running:
          attempt === undefined
            ? undefined
            : { attempt, dueAtMs: toMs(dueAtUs), isCancelled, leaseEndMs: toMs(leaseEndUs || 0) },
        diedAtMs: diedAtUs ? toMs(diedAtUs) : undefined,
        lastEnding: decodeEnding(ending),
      },
    ];
  },
};
