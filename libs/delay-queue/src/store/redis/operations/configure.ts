import { type Configuration, type StoredSettings, usesGroups } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { defineTopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

export const STORE_SETTINGS_LUA = `
local function storeSettings(json)
  allowWhenFull()
  -- What has expired should not come back under wider limits.
  if TRACKED then sweepBoth() end
  call('HSET', META, 'settings', json)
  call('HDEL', META, 'settingsAsked', 'settingsAnswered')
  settings = json
  if TRACKED then readRetention() end
  if GROUPED then
    -- A group's turn depends on the topic's settings, so claims go over every group.
    review = '-'
    call('HSET', META, 'review', review)
    readSettings()
  end
  call('PUBLISH', CHANNEL, 'p changed ')
  publishWake(now)
end

local function storeOnDead(value)
  allowWhenFull()
  if value then call('HSET', META, 'onDead', value) else call('HDEL', META, 'onDead') end
  call('HDEL', META, 'onDeadAsked', 'onDeadAnswered')
  onDead = value
  call('PUBLISH', CHANNEL, 'p changed ')
end
`;

export type StoredValues = [json: string | false, onDead: boolean];

/** An expression for what `decodeStored` reads. */
export const STORED_LUA = `{ settings, TRACKED and onDead ~= false }`;

export const decodeStored = ([json, onDead]: StoredValues): StoredSettings => ({
  json: json || undefined,
  onDead,
});

/**
 * args: the settings as JSON, or false; what `onDead` should hold, or false; a mode and a grace.
 * Values: whether they are in force.
 * A rival asks whether any process stands by the stored ones, as for a declared series.
 */
const CONFIGURE_LUA = `${STORE_SETTINGS_LUA}
local json, wantsNotices, mode, graceMs = unpack(args)

-- Returns whether a field of meta is now as this process wants it.
local function contend(field, isAsWanted, mayOverrule, store, value)
  local askedAt, isAnswered = unpack(call('HMGET', META, field .. 'Asked', field .. 'Answered'))
  local isOpen = askedAt and not isAnswered
  if isAsWanted then
    if isOpen then
      allowWhenFull()
      call('HSET', META, field .. 'Answered', '1')
    end
    return true
  end

  local waitedMs = (now - (tonumber(askedAt) or -math.huge)) / 1000
  if mayOverrule or isOpen and waitedMs >= graceMs then
    store(value)
    return true
  end
  -- One question at a time, however many processes would ask it. Below 0, the clock has stepped back.
  if waitedMs >= graceMs or waitedMs < 0 then
    call('HDEL', META, field .. 'Answered')
    call('HSET', META, field .. 'Asked', int(now))
    call('PUBLISH', CHANNEL, 'p asked ')
  end
  return false
end

local hasSettings = not json
  or contend('settings', json == (settings or '{}'), mode == 'boot' or not settings, storeSettings, json)
-- A boot turns off only the notices of its own app's earlier code, and not while that is seen to listen.
local mayOverrule = wantsNotices or onDead == '1' and mode == 'boot' and call('PUBLISH', CHANNEL .. ':notices', '') == 0
local isAsWanted = wantsNotices == onDead or wantsNotices == '1' and onDead
local hasOnDead = contend('onDead', isAsWanted, mayOverrule, storeOnDead, wantsNotices)
return reply(hasSettings and hasOnDead)
`;

const inAnyFormat: Operation<Configuration, boolean, boolean> = {
  ...defineTopicScripts(CONFIGURE_LUA, { isRare: true, tracking: TRACKING_LUA }),
  needsTracking: true,
  effect: 'repeatable',
  encode([configuration]) {
    const { settings, onDead = false, mode, graceMs } = configuration!;
    const wantsNotices = onDead && (settings ? '1' : 'apart');
    return { args: [settings ? JSON.stringify(settings) : false, wantsNotices, mode, graceMs] };
  },
  decode: ({ values }) => [values],
};
const inFormat2 = { ...inAnyFormat, needsFormat2: true };

export const configureFor = ({ settings }: Configuration) =>
  usesGroups(settings) ? inFormat2 : inAnyFormat;
