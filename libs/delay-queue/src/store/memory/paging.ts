import type { Step } from '../admin-store.js';
import { fromCursor, toCursor } from '../cursor.js';

/** The first wanted names after the cursor, in sorted order, without sorting them all. */
export function stepOf(
  names: Iterable<string>,
  cursor: string | undefined,
  most: number,
  isWanted: (name: string) => boolean,
): Step<string[]> {
  if (most === Infinity) return { page: [...names].filter(isWanted) };
  const after = fromCursor(cursor, (text) => text.startsWith('m')).toString('utf8', 1);
  const page: string[] = [];
  let last: string | undefined;
  const trim = () => {
    if (page.sort().splice(most).length > 0) last = page.at(-1);
  };
  for (const name of names) {
    const isInRange = (!cursor || name > after) && (last === undefined || name < last);
    if (isInRange && isWanted(name) && page.push(name) === 2 * most) trim();
  }
  trim();
  return { page, cursor: last && toCursor(Buffer.from(`m${last}`)) };
}
