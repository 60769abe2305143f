import { DEFAULT_PRIORITY, placementOf, type Placement } from '../../../../values/placement.js';

// The only code that knows how places and the rows of the index are written. `|` is the byte 255,
// which UTF-8 never has, and times are seven bytes, big-endian.
//   label   priority, group                     how a placement travels to and from a script
//   place   group | priority, arrival           the arrival is one zero byte until it is needed
//   row     group | priority, due, arrival, id  a pending message, in the order of claiming
//   mark    group | 0, id                       a message that has left its first row
//   claim   group | 9, id                       an attempt whose message may have left the group
// A message from format 1 has no place until it moves.

export const PLAIN_LABEL = String(DEFAULT_PRIORITY);

export const toLabel = (placement: Placement | undefined) =>
  placement ? `${placement.priority}${placement.group}` : PLAIN_LABEL;

export const fromLabel = (label: string | undefined) =>
  label === undefined ? undefined : placementOf(label.slice(1), Number(label[0]));

/** A pending message's row, as a claim returns it. */
export function readRow(row: Buffer) {
  const cut = row.indexOf(255);
  const dueAtUs = row.readUIntBE(cut + 2, 6) * 256 + row[cut + 8]!;
  return {
    id: row.toString('utf8', cut + (row[cut + 9] === 0 ? 10 : 16)),
    dueAtUs,
    placement: placementOf(row.toString('utf8', 0, cut), row[cut + 1]! - 48),
  };
}

export const PLACES_LUA = String.raw`
local sub, find, byte, pack, unpackBytes = string.sub, string.find, string.byte, struct.pack, struct.unpack

local function placeOf(label, name) return name .. '\255' .. sub(label, 1, 1) .. '\0' end

-- These two read a row as well as a place.
local function groupOf(place) return place and sub(place, 1, find(place, '\255', 1, true) - 1) or '' end

local function labelOf(place)
  if not place then return '${PLAIN_LABEL}' end
  local cut = find(place, '\255', 1, true)
  return sub(place, cut + 1, cut + 1) .. sub(place, 1, cut - 1)
end

-- Delays differ by microseconds. Only fixed times, which are whole milliseconds, need a tie broken.
local function withArrival(place, name, at)
  if at % 1000 ~= 0 or #place > #name + 3 then return place end
  return sub(place, 1, -2) .. pack('>I7', nextTick())
end

local function rowOf(id, place, name, at)
  return pack('>c0BBI7c0c0', name, 255, byte(place, #name + 2), at, sub(place, #name + 3), id)
end

local function markOf(id, name) return name .. '\2550' .. id end
local function claimOf(id, name) return name .. '\2559' .. id end

local function priorityIn(row, name) return byte(row, #name + 2) - 48 end
local function timeIn(row, name) return (unpackBytes('>I7', row, #name + 3)) end

local function idIn(row, name)
  return sub(row, #name + (byte(row, #name + 10) == 0 and 11 or 17))
end

-- The bounds of a group's rows, from a priority on. Marks stand at priority 0.
local function rowsFrom(name, priority) return '[' .. name .. '\255' .. priority, '(' .. name .. '\2556' end

-- Returns the time and row of the group's next due message, and the row behind it. If none is due,
-- it returns only the soonest time.
local function findHead(name, afterRow)
  local from, to = rowsFrom(name, '1')
  local soonest = math.huge
  if afterRow then from = '(' .. afterRow end
  while true do
    local rows = call('ZRANGE', INDEX, from, to, 'BYLEX', 'LIMIT', '0', '2')
    if not rows[1] then return soonest end
    local at = timeIn(rows[1], name)
    if at <= now then return at, rows[1], rows[2] end
    soonest = math.min(soonest, at)
    if not rows[2] then return soonest end
    from = rowsFrom(name, int(priorityIn(rows[1], name) + 1))
  end
end

-- Returns the next groups that have anything in the index, and the bound to go on from, if any.
local function listGroups(bound, most)
  local names = {}
  while #names < most do
    local row = call('ZRANGE', INDEX, bound, '+', 'BYLEX', 'LIMIT', '0', '1')[1]
    if not row then return names end
    names[#names + 1] = groupOf(row)
    bound = '(' .. names[#names] .. '\255\255'
  end
  return names, bound
end
`;
