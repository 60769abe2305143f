import {
  type Buried,
  LOST_LEASES_ERROR,
  MAX_LOST_LEASES,
  type Recovery,
} from '../../queue-store.js';
import type { Operation } from '../calls/operation.js';
import { RECORD_LUA } from '../record.js';
import { defineScript } from './script.js';
import { ENDING_LUA, STATE_LUA, TOPIC_LUA } from './topic.lua.js';

const MAX_RECOVERED = 100;
const MAX_RECOVERED_IF_LARGE = 20;

/** No wake-up: consumers wake when a lease ends. */
export const RECOVERY_LUA = `${STATE_LUA}${ENDING_LUA}${RECORD_LUA}
-- Returns how many expired leases it ended, and the id and attempt of each message made dead.
local function recoverLeases(leaseUs)
  local limit = large and '${MAX_RECOVERED_IF_LARGE}' or '${MAX_RECOVERED}'
  local ids, buried = call('ZRANGEBYSCORE', LEASES, '-inf', int(now), 'LIMIT', '0', limit), {}
  for _, id in ipairs(ids) do
    local state = load(id) or parse(id, '')
    call('ZREM', LEASES, id)
    local discarded, at = discard(id, state)
    if not discarded then
      state.losses = state.losses + 1
      -- A series outlives its occurrence: the consumer that claims it next moves it on.
      if state.losses >= ${MAX_LOST_LEASES} and not headersOf(call('HGET', DATA, id))['repeat'] then
        bury(id, state, ${JSON.stringify(LOST_LEASES_ERROR)})
        buried[#buried + 1] = { id, state.attempts }
      else
        state.attempts, at = math.max(0, state.attempts - 1), state.due
        if state.losses > 1 then
          -- Redis 6.2 seeds math.random alike for every script.
          local random = tonumber(string.sub(redis.sha1hex(id .. int(now)), 1, 6), 16) / 0x1000000
          at = now + math.floor(random * leaseUs)
        end
        saveAsPending(id, state)
      end
    end
    if at then call('ZADD', DUE, int(at), id) end
  end
  return #ids, buried
end
`;

export type BuriedValues = [id: string, attempt: number][];

export const decodeBuried = (values: BuriedValues): Buried[] =>
  values.map(([id, attempt]) => ({ id, attempt }));

/** args: the lease in milliseconds. Values: pending, overdue, recovered, and those made dead. */
const script = defineScript(
  TOPIC_LUA,
  RECOVERY_LUA,
  `
local recovered, buried = recoverLeases(args[1] * 1000)
return reply({ call('ZCARD', DUE), call('ZCOUNT', DUE, '-inf', int(now)), recovered, buried })
`,
);

export const recover: Operation<number, Recovery, [number, number, number, BuriedValues]> = {
  script,
  effect: 'repeatable',
  encode: (args) => ({ args }),
  decode: ({ values: [pending, overdue, recovered, buried] }) => [
    { pending, overdue, recovered, buried: decodeBuried(buried) },
  ],
};
