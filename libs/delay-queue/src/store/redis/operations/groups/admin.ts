import type { Limits, RateLimit } from '../../../../values/limits.js';
import type { GroupFacts } from '../../../inspection-store.js';
import type { Operation } from '../../lanes/operation.js';
import { type Paging, pagedOperation } from '../../lanes/paging.js';
import { defineTopicScripts } from '../topic.lua.js';

/** A group's name follows one character, which shields a byte order mark. */
type Values = [
  name: string,
  pending: number,
  running: number,
  concurrency?: number | false,
  rateLimit?: RateLimit,
];

const DESCRIBE_LUA = `
local function describe(name)
  if not GROUPED then return { ' ' .. name, name == '' and call('ZCARD', DUE) or 0, name == '' and call('ZCARD', LEASES) or 0 } end
  loadGroups({ name })
  local group = groups[name]
  local pending = call('ZLEXCOUNT', INDEX, rowsFrom(name, '1')) + (name == '' and call('ZCARD', DUE) or 0)
  return { ' ' .. name, pending, group.running, group.concurrency or false, group.rateLimit }
end
`;

function decodeGroup([name, pending, running, concurrency = false, rateLimit]: Values): GroupFacts {
  const own = { ...(concurrency !== false && { concurrency }), ...(rateLimit && { rateLimit }) };
  return { group: name.slice(1) || null, pending, running, own };
}

/** args: a group. */
export const describeGroup: Operation<string, GroupFacts, Values> = {
  ...defineTopicScripts(`${DESCRIBE_LUA} return reply(describe(args[1]))`, { isRare: true }),
  effect: 'read',
  encode: (args) => ({ args }),
  decode: ({ values }) => [decodeGroup(values)],
};

/**
 * args: whether to go on to the groups that have limits and no messages. Blob: the cursor, which is a
 * bound in the index, and for those 'h' and that of HSCAN. Values: the groups. Records: the cursor.
 */
export const listGroups: Paging<'withLimited' | undefined, GroupFacts[]> = pagedOperation({
  ...defineTopicScripts(`${DESCRIBE_LUA} return reply({ describe('') }, { '' })`, {
    isRare: true,
    grouped: `${DESCRIBE_LUA}
local names, cursor = {}, ARGV[4]
if sub(cursor, 1, 1) ~= 'h' then
  names, cursor = listGroups(cursor == '' and '-' or cursor, 100)
  -- The unnamed group comes last in the index, and may have only messages from format 1.
  if names[#names] == '' then cursor = nil elseif not cursor then names[#names + 1] = '' end
  cursor = cursor or args[1] and 'h0' or ''
end
if sub(cursor, 1, 1) == 'h' and #names < 100 then
  local after, entries = unpack(call('HSCAN', GROUPS, sub(cursor, 2), 'COUNT', '100'))
  for i = 1, #entries, 2 do
    local name = entries[i]
    local isIndexed = call('ZLEXCOUNT', INDEX, '[' .. name .. '\\255', '(' .. name .. '\\255\\255') > 0
    if name ~= '' and not isIndexed then names[#names + 1] = name end
  end
  cursor = after == '0' and '' or 'h' .. after
end
loadGroups(names)
local found = {}
for i, name in ipairs(names) do found[i] = describe(name) end
return reply(found, { cursor })
`,
  }),
  effect: 'read',
  argsOf: (withLimited) => [!!withLimited],
  pageOf: ({ values }) => (values as Values[]).map(decodeGroup),
});

/** args: a group, and its limits. In format 1, no group has any to remove. */
export const unlimitGroup: Operation<[group: string, limits: Limits], unknown, unknown> = {
  ...defineTopicScripts('return reply({})', {
    isRare: true,
    grouped: `
local group, limits = touchNamed(args[1]), args[2]
group.concurrency, group.rateLimit = limits.concurrency, limits.rateLimit
allowWhenFull()
return reply({})
`,
  }),
  encode: ([args]) => ({ args: args! }),
  decode: () => [],
};

export const limitGroup: typeof unlimitGroup = { ...unlimitGroup, needsFormat2: true };
