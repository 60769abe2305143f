/* eslint-disable @typescript-eslint/require-await -- the interface is asynchronous for Redis's sake */
import type { Clock } from '../../timers/clock.js';
import { NO_GROUP } from '../../values/placement.js';
import { isSeries } from '../../values/recurrence.js';
import { isSelected } from '../admin-store.js';
import { fromCursor, toCursor } from '../cursor.js';
import {
  type GroupFacts,
  type IdFacts,
  type InspectionStore,
  isWorthListing,
  type Search,
  type Step,
} from '../inspection-store.js';
import type { MessageState } from '../queue-store.js';
import { isActive, viewOf } from './entry.js';
import { countsOf, entriesIn, groupFactsOf, idsFor, isEmpty } from './looking.js';
import type { MemoryTopics } from './memory-topic.js';

const IDS_PER_STEP = 1000;
const GROUPS_PER_STEP = 100;

/** The first wanted names after the cursor, in sorted order, without sorting them all. */
function stepOf(
  names: Iterable<string>,
  cursor: string | undefined,
  most: number,
  isWanted: (name: string) => boolean,
): Step<string> {
  const after = fromCursor(cursor, (text) => text.startsWith('m')).toString('utf8', 1);
  const items: string[] = [];
  let last: string | undefined;
  const trim = () => {
    if (items.sort().splice(most).length > 0) last = items.at(-1);
  };
  for (const name of names) {
    const isInRange = (!cursor || name > after) && (last === undefined || name < last);
    if (isInRange && isWanted(name) && items.push(name) === 2 * most) trim();
  }
  trim();
  return { items, cursor: last && toCursor(Buffer.from(`m${last}`)) };
}

export class MemoryInspectionStore implements InspectionStore {
  constructor(
    private readonly all: MemoryTopics,
    private readonly clock: Clock,
  ) {}

  async describe(name: string) {
    const topic = this.all.get(name);
    const nowMs = this.clock.epochMs();
    const watchers = [...(topic?.watchers ?? [])];
    return {
      counts: countsOf(topic, nowMs),
      nowMs,
      settings: topic?.settings ?? {},
      hasGroups: !!topic?.groups,
      hasExpiredLease: (topic?.running.firstMs ?? Infinity) <= nowMs,
      isEmpty: isEmpty(this.all, name, nowMs),
      consumers: Number(watchers.some(({ isConsumer }) => isConsumer)),
      isWatched: watchers.length > 0,
    };
  }

  async countDueBy(name: string, offsetsMs: readonly number[]) {
    const pending = this.all.get(name)?.pending;
    const nowMs = this.clock.epochMs();
    return [...offsetsMs, Infinity].map((ms) => pending?.countUpTo(nowMs + ms) ?? 0);
  }

  async listIds(name: string, state: MessageState, offset: number, limit: number) {
    return entriesIn(this.all.get(name), state, offset, limit).map(({ id }) => id);
  }

  async inspect(name: string, id: string, maxPayloadBytes: number): Promise<IdFacts> {
    const topic = this.all.get(name);
    const entry = topic?.find(id);
    const message = viewOf(entry);
    const bytes = message?.body.bytes?.length ?? 0;
    return {
      nowMs: this.clock.epochMs(),
      message,
      omittedBytes: bytes > maxPayloadBytes ? bytes : undefined,
      running:
        entry && isActive(entry)
          ? {
              attempt: entry.attempts,
              dueAtMs: entry.dueAtMs,
              isCancelled: entry.phase === 'cancelled',
              leaseEndMs: entry.placeMs,
            }
          : undefined,
      diedAtMs: entry?.phase === 'dead' ? entry.placeMs : undefined,
      lastEnding: topic?.tracking?.lastEnding(id),
    };
  }

  async findIds(name: string, search: Search, cursor?: string) {
    const topic = this.all.get(name);
    const fits = (id: string) => {
      const found = id.startsWith(search.idPrefix) && viewOf(topic!.find(id));
      return !!found && isSelected(search, found) && (!search.onlySeries || isSeries(found.body));
    };
    const first = search.onlySeries && topic ? [...topic.declared] : [];
    const isWanted = (id: string) => !first.includes(id) && fits(id);
    const step = stepOf(idsFor(topic, search), cursor, IDS_PER_STEP, isWanted);
    return cursor ? step : { ...step, items: [...first.filter(fits), ...step.items] };
  }

  async listGroups(name: string, cursor?: string): Promise<Step<GroupFacts>> {
    const topic = this.all.get(name);
    const names = topic?.groups?.byName.keys() ?? [NO_GROUP];
    const factsOf = (group: string) => groupFactsOf(topic, group);
    const step = stepOf(names, cursor, GROUPS_PER_STEP, (one) => isWorthListing(factsOf(one)));
    return { ...step, items: step.items.map(factsOf) };
  }

  async group(name: string, group: string) {
    return groupFactsOf(this.all.get(name), group);
  }
}
