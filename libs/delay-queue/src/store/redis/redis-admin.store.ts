import { StoreUnavailableError } from '../../values/errors.js';
import type { Limits } from '../../values/limits.js';
import { type AdminStore, isSelected, type Selection } from '../admin-store.js';
import type { MessageState } from '../queue-store.js';
import type { Audiences } from './audience.js';
import { walk } from './lanes/paging.js';
import type { RedisQueueStore } from './redis-queue.store.js';
import {
  counts,
  listIds,
  purgeSome,
  replay,
  replaySome,
  replicatedCounts,
  setPaused,
} from './operations/admin.js';
import { limitGroup, listGroups, unlimitGroup } from './operations/groups/admin.js';
import { history } from './operations/history.js';
import { exists, removeIfEmpty } from './operations/inspection.js';
import { cancelSome, selectSome } from './operations/selection.js';
import type { TopicRegistry } from './topic-registry.js';

/** No message's id starts with a lone surrogate. */
const GROUP_CALL = '\ud800';

export class RedisAdminStore implements AdminStore {
  constructor(
    private readonly queue: RedisQueueStore,
    private readonly registry: TopicRegistry,
    private readonly audiences: Audiences,
    private readonly waitsForReplicas: boolean,
  ) {}

  topics() {
    return this.registry.list(this.isInUse);
  }

  counts(topic: string) {
    return this.queue.lane(topic).call(counts, []);
  }

  /** Each record is read by its own script, since a page of them can be a hundred megabytes. */
  async list(topic: string, state: MessageState, offset: number, limit: number) {
    const ids = await this.queue.lane(topic).call(listIds, [state, offset, limit]);
    const found = await Promise.all(ids.map((id) => this.queue.get(topic, id)));
    // Some have moved on since their ids were read. A running id shows as its successor, as in `get`.
    const states = state === 'running' ? ['running', 'pending'] : [state];
    return found.flatMap((message) => (message && states.includes(message.state) ? message : []));
  }

  history(topic: string, id: string) {
    return this.queue.lane(topic).call(history, id, id);
  }

  replay(topic: string, id: string) {
    return this.queue.lane(topic).call(replay, [id], id);
  }

  replayAll(topic: string, diedByMs?: number) {
    return this.inSteps(topic, 'dead', (most) =>
      this.queue.lane(topic).call(replaySome, [most, diedByMs ?? false]),
    );
  }

  purge(topic: string, state: 'pending' | 'dead', diedByMs?: number) {
    return this.inSteps(topic, state, (most) =>
      this.queue.lane(topic).call(purgeSome, [most, diedByMs ?? false, state]),
    );
  }

  async removeIfEmpty(topic: string) {
    const isRemoved = await this.queue.lane(topic).call(removeIfEmpty, undefined);
    if (isRemoved) await this.registry.remove(topic, this.isInUse);
    return isRemoved;
  }

  async setPaused(topic: string, paused: boolean) {
    // Under the one id that no message has, so that pausing and resuming keep their order.
    await this.listing(topic, () => this.queue.lane(topic).call(setPaused, [paused], ''));
  }

  async *scan(topic: string, selection: Selection) {
    for await (const ids of walk(() => this.queue.lane(topic), selectSome, selection)) {
      for (const found of await Promise.all(ids.map((id) => this.queue.get(topic, id)))) {
        if (found && isSelected(selection, found)) yield found;
      }
    }
  }

  async cancelAll(topic: string, selection: Selection) {
    const total = { cancelled: 0, running: 0 };
    try {
      for await (const step of walk(() => this.queue.lane(topic), cancelSome, selection)) {
        total.cancelled += step.cancelled;
        total.running += step.running;
      }
      return total;
    } catch (error) {
      const done = total.cancelled + total.running;
      if (done === 0 || !(error instanceof StoreUnavailableError)) throw error;
      throw new StoreUnavailableError(
        `Redis failed after ${done} messages had been cancelled. Repeat the call for the rest.`,
        { outcome: 'unknown', cause: error },
      );
    }
  }

  async *groups(topic: string) {
    for await (const page of walk(() => this.queue.lane(topic), listGroups, undefined)) {
      for (const { group, pending, running } of page) {
        if (pending + running > 0) yield { group, pending, running };
      }
    }
  }

  async limitGroup(topic: string, group: string, limits: Limits) {
    const isEmpty = Object.keys(limits).length === 0;
    const operation = isEmpty ? unlimitGroup : limitGroup;
    const write = () => this.queue.lane(topic).call(operation, [group, limits], GROUP_CALL + group);
    await (isEmpty ? write() : this.listing(topic, write));
  }

  /** For a write that may make its topic. It is listed afterwards too, so that no earlier removal hides it. */
  private listing(topic: string, write: () => Promise<unknown>) {
    this.registry.note(topic);
    return write().finally(() => this.registry.add(topic));
  }

  /** A topic that cannot be read may well be. */
  private readonly isInUse = async (topic: string) =>
    this.audiences.isWatchedHere(topic) ||
    this.queue
      .lane(topic)
      .call(exists, undefined)
      .catch(() => true);

  /** Stops at the count that it started with, so that it ends while messages keep arriving. */
  private async inSteps(
    topic: string,
    state: MessageState,
    step: (most: number) => Promise<number>,
  ) {
    let total = (await this.counts(topic))[state];
    if (total === 0 && this.waitsForReplicas) {
      total = (await this.queue.lane(topic).call(replicatedCounts, []))[state];
    }
    let done = 0;
    while (done < total) {
      const taken = await step(total - done);
      if (taken === 0) break;
      done += taken;
    }
    return done;
  }
}
