import type { CancelAllResult, Selection } from '../../admin-store.js';
import { type Paging, pagedOperation } from '../calls/paging.js';
import { CANCEL_LUA } from './cancel.js';
import { splitTexts } from './script.js';
import { defineTopicScripts } from './topic.lua.js';
import { TRACKING_LUA } from './tracking.lua.js';

/** A step must outpace the topic's producers, or the end of the walk would keep receding. */
const STEP = { seen: 4000, chosen: 1000, bytes: 2 * 1024 * 1024 };

/**
 * Finds `ids`, one step's worth. args: an id prefix; a group, or false. Blob: the cursor, which is
 * 'h' and that of HSCAN, or 'r' and a row of the index.
 *
 * A group's rows are read backwards, away from where new messages arrive, and its marks come last.
 * A message that leaves its row meanwhile has a mark by then, so it is not missed.
 */
const SELECT_LUA = `
local prefix, name = unpack(args)
local kind, from, ids, cursor = string.sub(ARGV[4], 1, 1), string.sub(ARGV[4], 2), {}, ''
local bytes = 0
local function hasPrefix(id) return string.sub(id, 1, #prefix) == prefix end

local isIndexed = GROUPED and name and kind ~= 'h'
  and (kind == 'r' or name ~= '' or call('HLEN', DATA) <= call('HLEN', PLACES))
if isIndexed then
  local low, high = rowsFrom(name, '0')
  local rows = call('ZRANGE', INDEX, kind == 'r' and '(' .. from or high, low, 'BYLEX', 'REV', 'LIMIT', '0', '${STEP.chosen}')
  for i, row in ipairs(rows) do
    local id = priorityIn(row, name) == 0 and sub(row, #name + 3) or idIn(row, name)
    local mark = markOf(id, name)
    if hasPrefix(id) and (row == mark or not call('ZSCORE', INDEX, mark)) then
      ids[#ids + 1] = id
      if large then bytes = bytes + call('HSTRLEN', DATA, id) end
    end
    if i == ${STEP.chosen} or bytes >= ${STEP.bytes} then
      cursor = 'r' .. row
      break
    end
  end
elseif GROUPED or not name or name == '' then
  local after, seen, most = kind == 'h' and from or '0', 0, large and 20 or 200
  repeat
    local fields
    after, fields = unpack(call('HSCAN', DATA, after, 'COUNT', int(most)))
    for i = 1, #fields, 2 do
      local id = fields[i]
      bytes = bytes + #fields[i + 1]
      if hasPrefix(id) and not (GROUPED and name and groupOf(call('HGET', PLACES, id)) ~= name) then
        ids[#ids + 1] = id
      end
    end
    seen = seen + most
  until after == '0' or seen >= ${STEP.seen} or #ids >= ${STEP.chosen} or bytes >= ${STEP.bytes}
  if after ~= '0' then cursor = 'h' .. after end
end
`;

const argsOf = ({ idPrefix, group }: Selection) => [idPrefix, group ?? false];

/** Records: the cursor, and the ids. */
export const selectSome: Paging<Selection, string[]> = pagedOperation({
  ...defineTopicScripts(`${SELECT_LUA} return reply({}, { cursor, joinTexts(ids) })`, {
    isRare: true,
  }),
  effect: 'read',
  argsOf,
  pageOf: ({ records }) => splitTexts(records[1]),
});

/** Values: the counts. Records: the cursor. */
export const cancelSome: Paging<Selection, CancelAllResult> = pagedOperation({
  ...defineTopicScripts(
    `${SELECT_LUA}
if not ids[1] then return reply({ cancelled = 0, running = 0 }, { cursor }) end
${CANCEL_LUA}
local counts = { [MISSING] = 0, [CANCELLED] = 0, [RUNNING] = 0 }
for i = 1, #ids do
  local result = results == CANCELLED and CANCELLED or results[i]
  counts[result] = counts[result] + 1
end
return reply({ cancelled = counts[CANCELLED], running = counts[RUNNING] }, { cursor })
`,
    { isRare: true, tracking: TRACKING_LUA },
  ),
  argsOf,
  pageOf: ({ values }) => values as CancelAllResult,
});
