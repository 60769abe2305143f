import type { NewMessage } from '../store/queue-store.js';
import type { Clock } from '../timers/clock.js';
import { refuse } from '../values/arguments.js';
import { isTimestamp } from '../values/due.js';
import { readDuration } from '../values/duration.js';
import { InvalidArgumentError } from '../values/errors.js';

/** Checks `maxWait` against the rest of a call's options, of which `message` was made. */
export function readMaxWaitMs(
  { id, maxWait }: { id?: unknown; maxWait?: unknown },
  { due, keep }: NewMessage,
  clock: Clock,
): number {
  const objection =
    (id === undefined && 'needs an `id`, which tells the calls that belong together') ||
    (due.kind === 'at' && 'goes with `delay`, and not with `at`') ||
    (keep && "cannot go with ifExists: 'keep', which never moves a message");
  if (objection) throw new InvalidArgumentError(`\`maxWait\` ${objection}.`);
  if (isTimestamp(maxWait, clock)) refuse('maxWait', 'a duration, not a point in time', maxWait);
  const maxWaitMs = readDuration(maxWait, 'maxWait', 0);
  if (maxWaitMs < due.ms) refuse('maxWait', `no shorter than \`delay\` (${due.ms} ms)`, maxWait);
  return maxWaitMs;
}
