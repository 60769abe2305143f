import { GROUPED_PENDING_LUA } from './groups/pending.lua.js';
import { PLACES_LUA } from './groups/places.lua.js';
import { TURNS_LUA } from './groups/turns.lua.js';
import { PENDING_LUA } from './pending.lua.js';
import { checkedAtBoot, Script } from './script.js';

/** The newest stored format that this release understands. A topic stays in 1 until it needs 2. */
export const FORMAT_VERSION = 2;

const SHARED_LUA = `
-- A full Redis lets a script go on writing if its first write is a removal.
local function allowWhenFull() call('HDEL', META, '') end

-- A server may refuse any write that adds, even part of the way through a script. So a message
-- enters its new set first, then its state or record is written, and only then does it leave its
-- old set. This is the second step. If it is refused, 'undo' takes the first back.
local function writeOrUndo(write, undo)
  local ok, failure = pcall(write)
  if ok then return end
  undo()
  error(failure, 0)
end

-- Redis keeps a small hash or set as a list, which it searches from end to end for each id.
-- A member of more than 64 bytes switches it to a table. This one is never a valid id or group.
local function filler() return string.rep('\\255', 65) end

local function firstScore(key)
  return tonumber(call('ZRANGE', key, '0', '0', 'WITHSCORES')[2]) or math.huge
end

local function publishWake(at) call('PUBLISH', CHANNEL, 'w ' .. int(at) .. ' ' .. int(now)) end
`;

/** How a script begins, by whether it is for a tracked topic or must make sure that its topic is not. */
const TRACKING = {
  ignored: { fields: [], check: '' },
  refused: {
    fields: ['tracked'],
    check: `if tracked then return redis.error_reply('FORMAT tracked') end`,
  },
  served: { fields: ['tracked', 'settings', 'onDead'], check: '' },
};
type Tracking = keyof typeof TRACKING;

/** Reads `format` as `version`, and other fields of meta under their own names. */
function readMeta(tracking: Tracking, ...more: string[]): string {
  const { fields, check } = TRACKING[tracking];
  const names = [...new Set(['stamp', 'large', 'paused', 'declared', ...more, ...fields])];
  return `local TRACKED, version, ${names.join(', ')} =
  ${tracking === 'served'}, unpack(call('HMGET', META, 'format', '${names.join("', '")}'))
${check}`;
}

/** Starts every script on a topic in format 1. docs/internals/stored-format.md describes the keys. */
const format1Lua = (tracking: Tracking) => `
local GROUPED, DUE, DATA, STATE, LEASES, DEAD, META, STARTS = false, unpack(KEYS)
${readMeta(tracking)}
if version and version ~= '1' then return redis.error_reply('FORMAT ' .. version) end
${SHARED_LUA}${PENDING_LUA}`;

/** Makes a topic that is not there. Its mark says that no older release depends on its format. */
export const CREATE_TOPIC_LUA = `
if not (version or GROUPED) then call('HSET', META, 'format', '1', 'upgradable', '1') end
`;

/** ARGV[5] says which topics the call may move to format 2: '' for none, 'new' or 'any'. */
const format2Lua = (tracking: Tracking, beforeUpgrade: string) => `
local GROUPED, DUE, DATA, STATE, LEASES, DEAD, META, STARTS,
  TIMES, INDEX, PLACES, CLAIMED, TURNS, GROUPS, WINDOWS = true, unpack(KEYS)
${readMeta(tracking, 'upgradable', 'settings', 'review', 'savedAt', 'windowsAhead')}
if version ~= '2' then
  if version and version ~= '1' or ARGV[5] == '' then return redis.error_reply('FORMAT ' .. (version or '1')) end
  if version and not upgradable and ARGV[5] ~= 'any' then return redis.error_reply('UPGRADE refused') end
end
savedAt = tonumber(savedAt) or 0
local ahead = tonumber(windowsAhead) or 0

-- Orders what happens in one script. Each step takes more than a microsecond, so no later script is behind.
local tick = now
local function nextTick()
  tick = tick + 1
  return tick
end

local function append(list, first, second)
  local count = #list
  list[count + 1], list[count + 2] = first, second
end

local function callWith(command, key, list)
  if list[1] then call(command, key, unpack(list)) end
end
${SHARED_LUA}${PLACES_LUA}${TURNS_LUA}${GROUPED_PENDING_LUA}
if version ~= '2' then
  ${beforeUpgrade}
  call('HSET', META, 'format', '2')
  if call('EXISTS', DUE, LEASES) > 0 then touchNamed('').running = call('ZCARD', LEASES) end
end
`;

/** One script for each kind of topic, so that none pays for groups or tracking unless it uses them. */
export interface TopicScripts {
  readonly script: Script;
  readonly format2: Script;
  readonly tracked?: { readonly script: Script; readonly format2: Script };
}

interface TopicScriptOptions {
  /** For format 2, where one text with `if GROUPED` would not do. */
  readonly grouped?: string;
  /** A full Redis should refuse it, and so must refuse its move to format 2 as well. */
  readonly addsMessages?: boolean;
  /** It uses commands that few apps need, so the boot does not try it. */
  readonly isRare?: boolean;
  /** What its steps under `if TRACKED` need: EXPIRY_LUA or TRACKING_LUA. */
  readonly tracking?: string;
  /** For an untracked topic in format 1: see `Script`. */
  readonly shortcut?: string;
}

export function defineTopicScripts(
  lua: string,
  { grouped = lua, addsMessages, isRare, tracking, shortcut }: TopicScriptOptions = {},
): TopicScripts {
  const build = (mode: Tracking, before = '') => ({
    script: new Script(format1Lua(mode) + before + lua, mode === 'served' ? '' : shortcut),
    format2: new Script(format2Lua(mode, addsMessages ? '' : 'allowWhenFull()') + before + grouped),
  });
  const scripts = build(tracking ? 'refused' : 'ignored');
  if (!isRare) checkedAtBoot.push(scripts.script);
  return tracking ? { ...scripts, tracked: build('served', tracking) } : scripts;
}
