import type { Limits } from '../../../../values/limits.js';
import type { GroupCounts } from '../../../admin-store.js';
import type { Operation } from '../../calls/operation.js';
import { type Paging, pagedOperation } from '../../calls/paging.js';
import { defineTopicScripts } from '../topic.lua.js';

/**
 * Blob: the cursor. Values: for each group its name, after one character that shields a byte order
 * mark, and its counts. Records: the cursor.
 */
export const countGroups: Paging<void, GroupCounts[]> = pagedOperation({
  ...defineTopicScripts(
    `return reply({ { ' ', call('ZCARD', DUE), call('ZCARD', LEASES) } }, { '' })`,
    {
      isRare: true,
      grouped: `
local names, cursor = listGroups(ARGV[4] == '' and '-' or ARGV[4], 100)
-- The unnamed group comes last in the index, and may have only messages from format 1.
if names[#names] == '' then cursor = nil elseif not cursor then names[#names + 1] = '' end
loadGroups(names)
local counts = {}
for i, name in ipairs(names) do
  local pending = call('ZLEXCOUNT', INDEX, rowsFrom(name, '1')) + (name == '' and call('ZCARD', DUE) or 0)
  counts[i] = { ' ' .. name, pending, groups[name].running }
end
return reply(counts, { cursor or '' })
`,
    },
  ),
  effect: 'read',
  argsOf: () => [],
  pageOf: ({ values }) =>
    (values as [name: string, pending: number, running: number][])
      .map(([name, pending, running]) => ({ group: name.slice(1) || null, pending, running }))
      .filter(({ pending, running }) => pending + running > 0),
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
