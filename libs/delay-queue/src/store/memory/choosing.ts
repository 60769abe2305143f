// Which messages a claim starts. The Lua in store/redis/lua/lib/groups/claim-by-turns.lua does the same.
import { NO_GROUP } from '../../values/placement.js';
import { isSeries } from '../../values/recurrence.js';
import { MAX_PASSED_OVER } from '../queue-store.js';
import type { Entry } from './entry.js';
import type { Groups } from './groups.js';

/** The caller starts each message before it asks for the next. */
export function* byTurns(groups: Groups, nowMs: number): Generator<Entry> {
  for (groups.save(nowMs); groups.turns.firstMs <= nowMs; groups.save(nowMs)) {
    const group = groups.touch(groups.turns.first!.name);
    const entry = groups.opensAtMs(group, nowMs) <= nowMs && group.nextDue(nowMs);
    if (!entry) continue;
    groups.serve(group);
    yield entry;
  }
}

/** The messages of the first group in the line: those that are due, then those that may come early. */
export function* asDigest(groups: Groups, nowMs: number, most: number): Generator<Entry> {
  const [first] = byTurns(groups, nowMs);
  if (!first) return;
  const group = groups.of(first);
  yield first;
  if (group.name === NO_GROUP || !groups.settings?.digest) return;
  for (let entry; (entry = group.nextDue(nowMs));) yield entry;

  let passedOver = 0;
  for (const entry of group.firstPending(most + MAX_PASSED_OVER)) {
    // What lost its lease was part of this digest already.
    if ((!entry.hasRun || entry.lostLeases > 0) && !isSeries(entry.body)) yield entry;
    else if (++passedOver === MAX_PASSED_OVER) return;
  }
}
