// What the runner, its processes and the checker agree on.

export const LEASE_MS = 1000;
/** Longer than the lease, so that a stalled ack can land after its message has moved on. */
export const COMMAND_TIMEOUT_MS = 2000;
export const HEARTBEAT_MS = 1000;
export const ATTEMPTS = 4;
/** The lost lease that makes a message dead. */
export const MAX_LOST_LEASES = 5;
export const RATE_LIMIT = { max: 20, per: 200 };
export const SERIES = { ids: ['steady', 'failing', 'slow'], everyMs: 250 };
export const SLOW_ROUND_TRIP_MS = { least: 100, most: 200 };
/** How long one handler blocks. A claim's worth of them together outlast the lease. */
export const BLOCK_MS = { least: 200, most: 300 };
export const BLOCKING_CONCURRENCY = 6;

/** These are no excuse for a call that fails, or for a message that runs twice. */
export const HARMLESS_FAULTS = [
  "producer's link slow",
  'handlers block',
  'app clock five minutes wrong',
];

/** The last three get only the messages that faults send. */
export const TOPICS = [
  'plain',
  'batch',
  'limited',
  'series',
  'heartbeat',
  'busy',
  'quiet',
  'poison',
  'blocking',
];

/** Every consumer handles this topic. Only one gives it `perGroup`, `history` and an `@OnDead`. */
export const DECLARED = { topic: 'declared', by: 'c3', history: { for: '7d', max: 1_000_000 } };
/** On this one, each consumer gives a `perGroup.concurrency` of its own. */
export const CONTESTED = { topic: 'contested', concurrency: { c2: 1, c3: 2, c4: 3 } };
/** A declaration is promised to go within this long of its last process. */
export const LAPSE_MS = 10_000;

export const GROUP_RATE_LIMIT = { max: 6, per: 400 };
/** The `perGroup` of each topic that has groups. 'orderedPoison' gets only the messages that a fault sends. */
export const PER_GROUP = {
  grouped: { concurrency: 3, rateLimit: GROUP_RATE_LIMIT },
  ordered: { ordered: true, rateLimit: GROUP_RATE_LIMIT },
  orderedPoison: { ordered: true },
  [DECLARED.topic]: { ordered: true },
  // What holds whichever consumer has its way.
  [CONTESTED.topic]: { concurrency: Math.max(...Object.values(CONTESTED.concurrency)) },
};
/** The topics on which producers use groups. */
export const GROUPED_TOPICS = ['grouped', 'ordered'];
/** One group has limits of its own, from `limitGroup`. */
export const OVERRIDE = {
  topic: 'grouped',
  group: 'small plan',
  limits: { concurrency: 1, rateLimit: { max: 3, per: 300 } },
};
/** These get messages throughout a run. Other groups come and go. */
export const LASTING_GROUPS = [null, '租户|{1}', OVERRIDE.group];

export function limitsOf(topic, group) {
  const isOverridden = topic === OVERRIDE.topic && group === OVERRIDE.group;
  const limits = { ...PER_GROUP[topic], ...(isOverridden && OVERRIDE.limits) };
  return limits.ordered ? { ...limits, concurrency: 1 } : limits;
}

/** These have an `@OnDead`. The rest, such as 'batch' and 'ordered', are not tracked. */
export const NOTICED_TOPICS = [
  'plain',
  'series',
  'poison',
  'grouped',
  'orderedPoison',
  'expiring',
  DECLARED.topic,
];
/** A topic where many messages die. Its dead letters soon expire, so only a notice shows a death. */
export const EXPIRING = {
  topic: 'expiring',
  options: { keepDead: { max: 3 }, history: { for: '5s', max: 50 } },
};

/** The second topic's handler is made by `queue.handle`, and is closed and made anew every few seconds. */
export const POOL = {
  name: 'shared',
  topics: ['pooled', 'pooledAtRunTime'],
  limits: { concurrency: 3, rateLimit: { max: 6, per: 200 } },
};

/** Producers wait for this topic's messages. The payload tells whose a 'cancelled' ending is. */
export const AWAITED = {
  topic: 'awaited',
  history: { for: '7d', max: 1_000_000, result: true, payload: true },
  /** These are pending throughout, so whoever waits for one gives up. */
  distantIds: Array.from({ length: 200 }, (_, at) => `distant${at}`),
};
/** The length of a result's padding. A large result is not sent with the news of its ending. */
export const paddingOf = (behaviour) => (behaviour === 'large' ? 20_000 : 10);

/** What a handler throws. It names the attempt, so a dead letter or a notice does too. */
export const failureOf = (id, token) => `attempt ${token} of ${id} failed`;
export const readFailure = (text) => /attempt (?<token>\S+) of (?<id>.+) failed/.exec(text)?.groups;

/** Mulberry32. */
export function seededRandom(seed) {
  let state = seed >>> 0;
  const next = () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const between = (least, most) => least + Math.floor(next() * (most - least + 1));
  return {
    between,
    chance: (probability) => next() < probability,
    pick: (items) => items[between(0, items.length - 1)],
  };
}
