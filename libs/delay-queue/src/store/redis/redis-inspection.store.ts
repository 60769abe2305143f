import { fromCursor, toCursor } from '../cursor.js';
import { type InspectionStore, isWorthListing, type Search } from '../inspection-store.js';
import type { MessageState } from '../queue-store.js';
import type { Audiences } from './audience.js';
import type { Paging } from './lanes/paging.js';
import type { RedisQueueStore } from './redis-queue.store.js';
import { listIds } from './operations/admin.js';
import { describeGroup, listGroups } from './operations/groups/admin.js';
import { countDueBy, describe, inspect, isHeard } from './operations/inspection.js';
import { findSome } from './operations/selection.js';

const isHashCursor = (text: string) => /^h\d{1,19}$/.test(text);

export class RedisInspectionStore implements InspectionStore {
  constructor(
    private readonly queue: RedisQueueStore,
    private readonly audiences: Audiences,
  ) {}

  /** The script goes first, since it waits for a connection. */
  async describe(topic: string) {
    const facts = await this.queue.lane(topic).call(describe, undefined);
    const { consumers, isWatched } = await this.audiences.count(topic);
    // Without a count, a topic that another process handles would pass for one that can be removed.
    const mustAsk = facts.isEmpty && !isWatched && consumers === undefined;
    const isHeardNow = mustAsk && (await this.queue.lane(topic).call(isHeard, undefined));
    return { ...facts, consumers, isWatched: isWatched || isHeardNow };
  }

  countDueBy(topic: string, offsetsMs: readonly number[]) {
    return this.queue.lane(topic).call(countDueBy, offsetsMs);
  }

  listIds(topic: string, state: MessageState, offset: number, limit: number) {
    return this.queue.lane(topic).call(listIds, [state, offset, limit]);
  }

  inspect(topic: string, id: string, maxPayloadBytes: number) {
    return this.queue.lane(topic).call(inspect, [id, maxPayloadBytes], id);
  }

  findIds(topic: string, search: Search, cursor?: string) {
    const row =
      search.group !== undefined && `r${Buffer.from(search.group).toString('latin1')}\xff`;
    const fits = (text: string) => isHashCursor(text) || (!!row && text.startsWith(row));
    return this.step(topic, findSome, search, fromCursor(cursor, fits));
  }

  async listGroups(topic: string, cursor?: string) {
    const from = fromCursor(cursor, (text) => isHashCursor(text) || text.startsWith('('));
    const step = await this.step(topic, listGroups, 'withLimited' as const, from);
    return { ...step, items: step.items.filter(isWorthListing) };
  }

  group(topic: string, group: string) {
    return this.queue.lane(topic).call(describeGroup, group);
  }

  private async step<Input, Item>(
    topic: string,
    operation: Paging<Input, Item[]>,
    input: Input,
    cursor: Buffer,
  ) {
    const step = await this.queue.lane(topic).call(operation, { input, cursor });
    return { items: step.page, cursor: toCursor(step.cursor) };
  }
}
