import type { Operation } from '../lanes/operation.js';
import { defineScript } from './script.js';

/** KEYS: the registry. args: topic names. */
export const register: Operation<string, void, unknown> = {
  script: defineScript(`
-- A removal first, so that a full Redis allows the rest.
call('SREM', KEYS[1], '')
call('SADD', KEYS[1], unpack(args))
return reply({})
`),
  maxBatch: 128,
  effect: 'repeatable',
  encode: (args) => ({ args }),
  decode: () => [],
};

/** KEYS: the registry. args: a topic's name. It is never sent twice, so no copy can land late. */
export const unregister: Operation<string, void, unknown> = {
  script: defineScript(`call('SREM', KEYS[1], args[1]) return reply({})`),
  encode: (args) => ({ args }),
  decode: () => [],
};

/** KEYS: the registry. args: a cursor. Values: the next cursor ('0' at the end) and some names. */
export const scanRegistry: Operation<string, [string, string[]], [string, string[]]> = {
  script: defineScript(`return reply(call('SSCAN', KEYS[1], args[1], 'COUNT', '1000'))`),
  effect: 'read',
  encode: (args) => ({ args }),
  decode: ({ values }) => [values],
};
