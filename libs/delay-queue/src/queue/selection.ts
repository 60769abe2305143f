import type { Selection } from '../store/admin-store.js';
import { readOptions } from '../values/arguments.js';
import { InvalidArgumentError } from '../values/errors.js';
import { readId } from '../values/id.js';
import { readGroup } from '../values/placement.js';

/**
 * A `group` key that holds `undefined` is refused, since a lost variable would choose everyone's
 * messages. With `mustNarrow`, so is such an `idPrefix`.
 */
export function readSelection(filter: unknown, { mustNarrow = false } = {}): Selection {
  const given = readOptions(filter, 'filter', ['group', 'idPrefix']);
  const group = 'group' in given ? readGroup(given.group) : undefined;
  const isEveryId = mustNarrow
    ? !('idPrefix' in given)
    : given.idPrefix === undefined || given.idPrefix === '';
  if (mustNarrow && isEveryId && group === undefined) {
    throw new InvalidArgumentError(
      'Give `group` or `idPrefix`. To remove every pending message, use DelayQueueAdmin.purge.',
    );
  }
  return { group, idPrefix: isEveryId ? '' : readId(given.idPrefix, 'idPrefix') };
}
