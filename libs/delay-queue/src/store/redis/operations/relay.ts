import type { RelayResult, RelayStep, Write } from '../../relayed.js';
import type { Operation, Request } from '../lanes/operation.js';
import { CANCEL_LUA } from './cancel.js';
import { encodeMoves, rescheduleLua } from './reschedule.js';
import { DUE_LUA, encode, scheduleLua } from './schedule.js';
import { defineTopicScripts, type TopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

/**
 * Goes before a write's own Lua, and lets it run only for the relay that is up to date.
 * args: the write's own; the fields of a `RelayStep`; each row's time on Redis's clock and on the database's.
 * Values: the result's kind; then whether the topic is new, or the last mark and its keys.
 * `store/memory/relaying.ts` mirrors it.
 */
const GATE_LUA = `
local args, source, epoch, mark, after, forgets, keys, calledAt, calledAtThere = unpack(args)
local field = 'relay:' .. source
local knownEpoch, knownMark, latestThere, latest, knownKeys =
  string.match(call('HGET', META, field) or '', '^(%d+) (%S+) (%d+) (%d+) (.*)$')
if knownEpoch and tonumber(knownEpoch) > epoch then return reply({ 'deposed' }) end
if knownMark and knownMark ~= after then return reply({ 'unaware', knownMark, knownKeys }) end

-- The estimates of the two clocks keep improving, which must not reorder equal delays.
latestThere, latest = tonumber(latestThere or 0), tonumber(latest or 0)
for i = 1, #calledAt do
  local isLatest = calledAtThere[i] >= latestThere
  local at = math.min(now + i - 1, isLatest and math.max(calledAt[i], latest + 1) or calledAt[i])
  -- A whole millisecond would pass for a fixed time.
  calledAt[i] = at % 1000 == 0 and at + 1 or at
  if isLatest then latestThere, latest = calledAtThere[i], calledAt[i] end
end

local unrecordedReply = reply
local function reply()
  local result = unrecordedReply({ 'applied', not stamp })
  if knownKeys and not forgets then keys = knownKeys .. ' ' .. keys end
  allowWhenFull()
  call('HSET', META, field, table.concat({ int(epoch), mark, int(latestThere), int(latest), keys }, ' '))
  return result
end
`;

const CALLED_AT = 'calledAt[i]';
const scheduling = defineTopicScripts(GATE_LUA + DUE_LUA + scheduleLua(CALLED_AT), {
  addsMessages: true,
  isRare: true,
});
const moving = defineTopicScripts(GATE_LUA + rescheduleLua(CALLED_AT), { isRare: true });
const cancelling = defineTopicScripts(`${GATE_LUA} local ids = args ${CANCEL_LUA} return reply()`, {
  isRare: true,
  tracking: TRACKING_LUA,
});

type Values = ['deposed'] | ['applied', isNewTopic: boolean] | ['unaware', string, string];

function relayed<Kind extends Write['kind']>(
  scripts: TopicScripts,
  encodeWrites: (writes: Extract<Write, { kind: Kind }>[]) => Request,
  topicCreated?: (name: string) => void,
): Operation<RelayStep, RelayResult, Values> {
  return {
    ...scripts,
    // The gate lets only one copy of a step through.
    effect: 'repeatable',
    awaitsReplicas: true,
    replyLost: topicCreated,
    encode([step], { clock }) {
      const { source, epoch, mark, after, forgets, rows } = step!;
      const { args, blob } = encodeWrites(rows.map(({ write }) => write as never));
      const keys = rows.map(({ key }) => key).join(' ');
      const here = rows.map((row) => Math.ceil(clock.toLatestServerMs(row.calledAtMs) * 1000));
      const there = rows.map((row) => row.calledAtUs);
      return { args: [args, source, epoch, mark, after, forgets, keys, here, there], blob };
    },
    decode({ values, name }) {
      if (values[0] === 'unaware') {
        return [{ kind: 'unaware', mark: values[1], keys: values[2].split(' ') }];
      }
      if (values[1]) topicCreated?.(name);
      return [{ kind: values[0] }];
    },
  };
}

/** Returns what chooses a step's operation, by its first write. */
export function relayOperations(topicCreated: (name: string) => void) {
  const operations = {
    schedule: relayed<'schedule'>(scheduling, encode, topicCreated),
    reschedule: relayed<'reschedule'>(moving, encodeMoves),
    cancel: relayed<'cancel'>(cancelling, (writes) => ({ args: writes.map(({ id }) => id) })),
  };
  const placed = { ...operations.schedule, needsFormat2: true };
  return (write: Write) =>
    write.kind === 'schedule' && write.placement ? placed : operations[write.kind];
}
