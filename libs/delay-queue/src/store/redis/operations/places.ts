// The labels and rows of lua/lib/groups/places.lua.
import { DEFAULT_PRIORITY, placementOf, type Placement } from '../../../values/placement.js';

export const toLabel = (placement: Placement | undefined) =>
  placement ? `${placement.priority}${placement.group}` : String(DEFAULT_PRIORITY);

export const fromLabel = (label: string) => placementOf(label.slice(1), Number(label[0]));

/** A pending message's row, as a claim returns it. */
export function readRow(row: Buffer) {
  const cut = row.indexOf(255);
  return {
    id: row.toString('utf8', cut + (row[cut + 9] === 0 ? 10 : 16)),
    dueAtUs: row.readUIntBE(cut + 2, 6) * 256 + row[cut + 8]!,
    placement: placementOf(row.toString('utf8', 0, cut), row[cut + 1]! - 48),
  };
}
