import { storeSettings } from '../support/store.js';
import { expectFound, expectNone, same } from './comparisons.js';
import { QueuePlayer } from './queue-player.js';

const byGroup = (items) => items.toSorted((a, b) => ((a.group ?? '') < (b.group ?? '') ? -1 : 1));

async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** Adds the steps that concern groups. */
export class GroupPlayer extends QueuePlayer {
  /** As the topic's handler, as `take`, or as a handler of another deploy with its `settings`. */
  claim({ by = 'handler', settings, ...step }) {
    const stored = this.model.groups.settings;
    // A handler of digests has moved its topic to format 2 before its first claim.
    const rival = this.model.format === 2 ? settings : undefined;
    const carried = { handler: stored, take: undefined, rival }[by];
    return super.claim({ ...step, digest: carried?.digest });
  }

  /** Claims one at a time and acks each, so that turns come round. */
  async serve({ times, leaseMs }) {
    for (let round = 0; round < times; round++) {
      await this.claim({ max: 1, leaseMs, backs: round > 0 ? [0] : [] });
    }
  }

  async configure({ settings }) {
    await this.timed(() => storeSettings(this, this.topic, settings));
    this.model.configure(settings);
  }

  async limitGroup({ group, limits }) {
    await this.timed(() => this.admin.limitGroup(this.topic, group, limits));
    this.model.limitGroup(group, limits);
  }

  async cancelAll({ selection }) {
    const result = await this.timed(() => this.admin.cancelAll(this.topic, selection));
    expect(result).toEqual(this.model.cancelAll(selection));
  }

  async scan({ selection }) {
    const found = await all(this.admin.scan(this.topic, selection));
    const ids = [...new Set(found.map(({ id }) => id))];
    expect(ids.sort()).toEqual(this.model.select(selection).sort());
    for (const one of found) expectFound(one.id, one, this.model.get(one.id));
  }

  async compare() {
    const { groups } = this.model;
    const [found] = await Promise.all([all(this.admin.groups(this.topic)), super.compare()]);
    const expected = groups.names.map((group) => ({
      group: group || null,
      pending: groups.pendingIn(group).length,
      running: groups.runningIn(group).length,
    }));
    same(byGroup(found), byGroup(expected));
  }

  /** Only a rate window that outlasts the test may leave anything. */
  async expectNothingLeft() {
    const { store, model } = this;
    for (const group of model.groups.overrides.keys()) await this.limitGroup({ group, limits: {} });
    const waitsMs = model.groups.windowEndsMs.map((ms) => ms + 2 - store.clock.epochMs());
    await store.pass(Math.max(0, ...waitsMs.filter((ms) => ms < 1000)));
    await this.setPaused({ values: [false] });
    await this.claim({ max: 1, leaseMs: 0 });

    const allowed = waitsMs.some((ms) => ms >= 1000) ? ['groups', 'windows'] : [];
    const leftovers = await store.leftovers(this.topic);
    expectNone(
      'left behind',
      leftovers.filter((name) => !allowed.includes(name)),
    );
  }
}
