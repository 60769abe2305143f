import type { Configuration } from '../../../queue-store.js';
import type { Operation } from '../../calls/operation.js';
import { defineTopicScripts } from '../topic.lua.js';
import { STORE_SETTINGS_LUA } from './upkeep.lua.js';

/**
 * args: those of a `Configuration`, with the settings as JSON. Values: whether they are in force.
 * A rival asks whether any process stands by the stored ones, as for a declared series.
 */
const CONFIGURE_LUA = `${STORE_SETTINGS_LUA}
local json, mode, graceMs = unpack(args)
local askedAt, isAnswered = unpack(call('HMGET', META, 'settingsAsked', 'settingsAnswered'))
local isOpen = askedAt and not isAnswered
if json == (settings or '{}') then
  if isOpen then
    allowWhenFull()
    call('HSET', META, 'settingsAnswered', '1')
  end
  return reply(true)
end

local waitedMs = (now - (tonumber(askedAt) or -math.huge)) / 1000
if mode == 'boot' or not settings or isOpen and waitedMs >= graceMs then
  storeSettings(json)
  return reply(true)
end
-- One question at a time, however many processes would ask it. Below 0, the clock has stepped back.
if waitedMs >= graceMs or waitedMs < 0 then
  call('HDEL', META, 'settingsAnswered')
  call('HSET', META, 'settingsAsked', int(now))
  call('PUBLISH', CHANNEL, 'p asked ')
end
return reply(false)
`;

/** For a handler that has no settings. A topic in format 1 has none either. */
export const clearSettings: Operation<Configuration, boolean, boolean> = {
  ...defineTopicScripts('return reply(true)', { grouped: CONFIGURE_LUA, isRare: true }),
  effect: 'repeatable',
  encode([configuration]) {
    const { settings, mode, graceMs } = configuration!;
    return { args: [JSON.stringify(settings), mode, graceMs] };
  },
  decode: ({ values }) => [values],
};

export const storeSettings: typeof clearSettings = { ...clearSettings, needsFormat2: true };
