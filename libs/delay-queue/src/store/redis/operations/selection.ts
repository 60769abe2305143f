import type { CancelAllResult, Selection } from '../../admin-store.js';
import type { Search } from '../../inspection-store.js';
import { type Paging, pagedOperation } from '../lanes/paging.js';
import { RECORD_LUA } from './record.js';
import { CANCEL_LUA } from './cancel.js';
import { DECLARATIONS_LUA } from './declarations.lua.js';
import { splitTexts } from './script.js';
import { defineTopicScripts } from './topic.lua.js';
import { EXPIRY_LUA, TRACKING_LUA } from './tracking.lua.js';

/** A step must outpace the topic's producers, or the end of the walk would keep receding. */
const STEP = { seen: 4000, chosen: 1000, bytes: 2 * 1024 * 1024 };

/**
 * Finds `ids`, one step's worth. args: an id prefix; a group, or false. Blob: the cursor, which is
 * 'h' and that of HSCAN, or 'r' and a row of the index. If there is a `fits(id, record)`, it chooses too.
 *
 * A group's rows are read backwards, away from where new messages arrive, and its marks come last.
 * A message that leaves its row meanwhile has a mark by then, so it is not missed.
 */
const selectLua = (fits = 'nil') => `
local fits = ${fits}
local prefix, name = unpack(args)
local kind, from, ids, cursor = string.sub(ARGV[4], 1, 1), string.sub(ARGV[4], 2), {}, ''
local bytes = 0
local function hasPrefix(id) return string.sub(id, 1, #prefix) == prefix end

local isIndexed = GROUPED and name and not fits and kind ~= 'h'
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
  -- Redis 7.0 copies even the records that MATCH leaves out, so large ones must be seen and counted.
  local pattern = large and '*' or string.gsub(prefix, '%p', '\\\\%0') .. '*'
  repeat
    local fields
    after, fields = unpack(call('HSCAN', DATA, after, 'MATCH', pattern, 'COUNT', int(most)))
    for i = 1, #fields, 2 do
      local id = fields[i]
      bytes = bytes + #fields[i + 1]
      local isChosen = hasPrefix(id) and (not fits or fits(id, fields[i + 1]))
      if isChosen and not (GROUPED and name and groupOf(call('HGET', PLACES, id)) ~= name) then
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
  ...defineTopicScripts(`${selectLua()} return reply({}, { cursor, joinTexts(ids) })`, {
    isRare: true,
  }),
  effect: 'read',
  argsOf,
  pageOf: ({ records }) => splitTexts(records[1]),
});

/** The same, with a third arg: whether to choose only series. The declared ones are in the first step. */
export const findSome: Paging<Search, string[]> = pagedOperation({
  ...defineTopicScripts(
    `${RECORD_LUA}${DECLARATIONS_LUA}
local onlySeries = args[3]
local function isSeries(record) return record and string.find(record, '"repeat":', 6, true) and headersOf(record)['repeat'] end
local function isUndeclaredSeries(id, record) return not declarations[id] and isSeries(record) end
${selectLua('onlySeries and isUndeclaredSeries')}
local found = {}
for id in pairs(onlySeries and kind == '' and declarations or {}) do
  local isInGroup = not name or name == (GROUPED and groupOf(call('HGET', PLACES, id)) or '')
  if hasPrefix(id) and isInGroup and isSeries(call('HGET', DATA, id)) then found[#found + 1] = id end
end
local hasExpired = TRACKED and countExpired(DEAD, keepDead) > 0
for _, id in ipairs(ids) do
  if not (hasExpired and isExpired(DEAD, keepDead, id)) then found[#found + 1] = id end
end
return reply({}, { cursor, joinTexts(found) })
`,
    { isRare: true, tracking: EXPIRY_LUA },
  ),
  effect: 'read',
  argsOf: (search) => [...argsOf(search), search.onlySeries],
  pageOf: ({ records }) => splitTexts(records[1]),
});

/** Values: the counts. Records: the cursor. */
export const cancelSome: Paging<Selection, CancelAllResult> = pagedOperation({
  ...defineTopicScripts(
    `${selectLua()}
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
