import type { RenewResult } from '../../queue-store.js';
import type { Operation } from '../lanes/operation.js';
import { valuesAsResults } from './script.js';
import { STATE_LUA } from './state.lua.js';
import { defineTopicScripts } from './topic.lua.js';

/** args: for each lease its id, token and length in milliseconds. Values: a result for each. */
const scripts = defineTopicScripts(`${STATE_LUA}
local results = {}
allowWhenFull()
for i, lease in ipairs(args) do
  local id, token, leaseMs = unpack(lease)
  local state = load(id)
  if isActive(state) and state.token == token then
    call('ZADD', LEASES, int(now + leaseMs * 1000), id)
    results[i] = state.phase == 'C' and 'cancelled' or 'held'
  else
    results[i] = 'lost'
  end
end
return reply(results)
`);

export const renew: Operation<
  [id: string, token: string, leaseMs: number],
  RenewResult,
  RenewResult[]
> = {
  ...scripts,
  maxBatch: 128,
  isForLease: true,
  effect: 'repeatable',
  encode: (args) => ({ args }),
  decode: valuesAsResults,
};
