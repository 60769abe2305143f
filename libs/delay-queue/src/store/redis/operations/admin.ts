import type { ReplayResult, TopicCounts } from '../../admin-store.js';
import type { MessageState } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { ANNOUNCE_ENDED_LUA } from './declarations.lua.js';
import { FORGET_LUA } from './ending.lua.js';
import { splitTexts } from './script.js';
import { CREATE_TOPIC_LUA, defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA, TRACKING_LUA } from './tracking.lua.js';

/** Removing a letter would otherwise make room under `keepDead.max` for one that has expired. */
const SWEEP_FIRST_LUA = `${TRACKING_LUA} sweepBoth()`;

/** An operation on a topic that takes one call at a time, and whose values are its result. */
function single<Args extends unknown[], Result>(
  effect: 'read' | 'write',
  lua: string,
): Omit<Operation<Args, Result, Result>, 'shortcut'> {
  return {
    ...defineTopicScripts(SHARED_LUA + lua, {
      tracking: effect === 'read' ? EXPIRY_LUA : SWEEP_FIRST_LUA,
    }),
    effect,
    encode: ([args]) => ({ args: args! }),
    decode: ({ values }) => [values],
  };
}

export const COUNTS_LUA = `
local function expiredLetters() return TRACKED and countExpired(DEAD, keepDead) or 0 end

local function countAll()
  local pending, due = countPending()
  return {
    pending = pending, due = due, running = call('ZCARD', LEASES), dead = call('ZCARD', DEAD) - expiredLetters(),
    oldestDueAgeMs = math.floor(math.max(0, now - firstPendingAt()) / 1000), paused = paused ~= false,
  }
end
`;

const SHARED_LUA = `${FORGET_LUA}${COUNTS_LUA}
local function list(state, first, count)
  if state == 'pending' then return listPending(first, first + count - 1) end
  if state == 'dead' then first = first + expiredLetters() end
  return call('ZRANGE', state == 'dead' and DEAD or LEASES, int(first), int(first + count - 1))
end

-- The first ids in a state: as many as one short step allows.
local function listStep(state, wanted, diedByMs)
  if diedByMs then
    wanted = math.min(wanted, call('ZCOUNT', DEAD, '-inf', int(diedByMs * 1000 + 999)) - expiredLetters())
  end
  return wanted > 0 and list(state, 0, math.min(wanted, large and 50 or 500)) or {}
end

-- Makes dead letters due now, in their order and with no history.
local function revive(ids)
  local times = {}
  for i = 1, #ids do times[i] = now + i - 1 end
  allowWhenFull()
  addPending(ids, times)
  call('HDEL', STATE, unpack(ids))
  call('ZREM', DEAD, unpack(ids))
end
`;

export const counts = single<[], TopicCounts>('read', `return reply(countAll())`);

/** For a write that finds nothing to do: an earlier try may have done it, on the master alone. */
export const replicatedCounts: typeof counts = { ...counts, awaitsReplicas: true };

export const listIds: Operation<
  [state: MessageState, offset: number, limit: number],
  string[],
  unknown
> = {
  ...single('read', `return reply({}, { joinTexts(list(unpack(args))) })`),
  decode: ({ records }) => [splitTexts(records[0])],
};

export const replay = single<[id: string], ReplayResult>(
  'write',
  `
if not call('ZSCORE', DEAD, args[1]) or TRACKED and isExpired(DEAD, keepDead, args[1]) then
  return reply('missing')
end
revive(args)
return reply('replayed')
`,
);

/** These two resolve to how many messages they took. */
export const replaySome = single<[most: number, diedByMs: number | false], number>(
  'write',
  `
local ids = listStep('dead', unpack(args))
if #ids > 0 then revive(ids) end
return reply(#ids)
`,
);

export const purgeSome = single<
  [most: number, diedByMs: number | false, state: MessageState],
  number
>(
  'write',
  `
local most, diedByMs, state = unpack(args)
local ids = listStep(state, most, diedByMs)
if #ids == 0 then return reply(0) end
if state == 'pending' then removePending(ids) else call('ZREM', DEAD, unpack(ids)) end
forget(ids)
${ANNOUNCE_ENDED_LUA}
return reply(#ids)
`,
);

export const setPaused = single<[paused: boolean], unknown>(
  'write',
  `
if args[1] then
  allowWhenFull()
  ${CREATE_TOPIC_LUA}
  call('HSET', META, 'paused', '1')
elseif call('HDEL', META, 'paused') == 1 then
  publishWake(now)
end
return reply({})
`,
);
