import type { Configuration } from '../../../queue-store.js';
import type { Operation } from '../../calls/operation.js';
import { defineTopicScripts } from '../topic.lua.js';
import { STORE_SETTINGS_LUA } from './upkeep.lua.js';

/**
 * args: those of a `Configuration`, with the settings as JSON. Values: whether they are in force.
 * `settingsAsked` in meta is when a rival asked whether any process stands by the stored ones.
 */
const CONFIGURE_LUA = `${STORE_SETTINGS_LUA}
local json, mode, graceMs = unpack(args)
local askedAt = tonumber(call('HGET', META, 'settingsAsked'))
if json == (settings or '{}') then
  if askedAt then call('HDEL', META, 'settingsAsked') end
  return reply(true)
end
if mode == 'boot' or not settings or askedAt and now - askedAt >= graceMs * 1000 then
  storeSettings(json)
  return reply(true)
end
-- One question at a time, however many would ask it. If it is from the future, the clock has stepped back.
if not askedAt or askedAt > now then
  allowWhenFull()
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
