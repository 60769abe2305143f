import { call, run, verdictOn } from './made-up.js';
import {
  ATTEMPTS,
  GROUP_RATE_LIMIT,
  LEASE_MS,
  MAX_LOST_LEASES,
  OVERRIDE,
  PER_GROUP,
} from './plan.mjs';

const SLOTS = PER_GROUP.grouped.concurrency;
const FAILS = { isDone: false };
const KILLED = { lasts: Infinity };

/** The events of one id. Unless told otherwise, it is scheduled at 0 in group `g`, and due at once. */
function message(topic, id, { group = 'g', priority = 3, at = 0, ...first } = {}) {
  const own = { topic, id };
  const placement = { group, priority };
  const claim = (claimedAt, { n = 0, ...fields } = {}) => [
    {
      ...{ is: 'claim', ...own, n, token: `t${claimedAt}`, claimedAt, dueAt: 0, lostLeases: 0 },
      ...{ placement, ...fields },
    },
  ];
  return {
    created: call('schedule', 0, at, 'created', { ...own, placement, ...first }),
    /** The second call on the id. */
    call: (op, at, result?, fields = {}) =>
      call(op, 1, at, result, { ...own, placement, ...fields }),
    claim,
    run: (claimedAt, fields: { n?: number; [name: string]: unknown } = {}) => [
      ...claim(claimedAt, fields),
      ...run(fields.n ?? 0, claimedAt, { ...own, ...fields }),
    ],
    renewed: (claimedAt, from) => [{ is: 'renewed', ...own, token: `t${claimedAt}`, from }],
    replayed: (at) => [{ is: 'replayed', ...own, from: at, at: at + 1 }],
    dead: [{ is: 'dead', ...own, n: 0 }],
  };
}

/** A message that is scheduled, and succeeds in its one attempt. */
function once(topic, id, claimedAt, options = {}, fields = {}) {
  const one = message(topic, id, options);
  return [...one.created, ...one.run(claimedAt, fields)];
}

const kindsOf = (events) => verdictOn(events).kinds;

describe("the chaos checker, on a group's concurrency", () => {
  const a = message('grouped', 'a');
  /** With `a`'s attempt and one more, the group is over its limit. */
  const withOthers = (events, extraAt, options = {}) => [
    ...Array.from({ length: SLOTS - 1 }, (_, at) =>
      once('grouped', `m${at}`, extraAt - 1, {}, { lasts: 50 }),
    ),
    once('grouped', 'extra', extraAt, options),
    a.created,
    ...events,
  ];
  const again = a.run(5 * LEASE_MS, { lostLeases: 1 });
  const elsewhere = { placement: { group: 'h' } };

  it.each([
    ['one attempt too many', withOthers([a.run(10, { lasts: 11 })], 20)],
    ['a slot freed before its lease ended', withOthers([a.run(10, KILLED), again], 9 + LEASE_MS)],
    [
      'a slot freed in spite of a renewal',
      withOthers([a.run(10, { lasts: 2 * LEASE_MS }), a.renewed(10, 500)], 499 + LEASE_MS),
    ],
    [
      'a slot freed by a cancel',
      withOthers([a.run(10, { lasts: 50 }), a.call('cancel', 12, 'running')], 20),
    ],
    [
      'a slot freed by a successor in another group',
      withOthers(
        [
          a.run(10, { lasts: 50 }),
          a.call('schedule', 12, 'created', elsewhere),
          a.run(70, { n: 1, ...elsewhere }),
        ],
        20,
      ),
    ],
    [
      'two at once in an ordered group',
      [once('ordered', 'a', 10, {}, { lasts: 5 }), once('ordered', 'b', 10, {}, { lasts: 5 })],
    ],
    [
      'an ignored override',
      ['a', 'b'].map((id) => once('grouped', id, 10, { group: OVERRIDE.group }, { lasts: 5 })),
    ],
    [
      'messages with no group',
      [null, ''].map((group, at) => once('ordered', `m${at}`, 10, { group }, { lasts: 5 })),
    ],
  ])('reports %s', (_case, events) => {
    expect(kindsOf(events)).toEqual(["over a group's concurrency"]);
  });

  it.each([
    ['a start in the millisecond of an end', withOthers([a.run(10, { lasts: 10 })], 20)],
    ['a start in another group', withOthers([a.run(10, { lasts: 50 })], 20, { group: 'h' })],
    [
      'a handler that outlives its lease',
      withOthers([a.run(10, { lasts: 2 * LEASE_MS })], 10 + LEASE_MS),
    ],
    ['a claim that was handed back', withOthers([a.claim(10), a.run(100)], 20)],
  ])('accepts %s', (_case, events) => {
    expect(kindsOf(events)).toEqual([]);
  });
});

describe("the chaos checker, on a group's rate", () => {
  const { max, per } = GROUP_RATE_LIMIT;
  const full = Array.from({ length: max }, (_, at) => once('grouped', `m${at}`, 10 + at));
  const a = message('grouped', 'a');

  it.each([
    ['one start too many', [a.run(9 + per)]],
    ['a claim whose handler never started', [a.claim(9 + per), a.run(5 * per)]],
  ])('reports %s', (_case, events) => {
    expect(kindsOf([...full, a.created, ...events])).toEqual(["over a group's rate limit"]);
  });

  it.each([
    ['a full window, then one more', once('grouped', 'a', 10 + per)],
    ['one more in another group', once('grouped', 'a', 50, { group: 'h' })],
    ['one more in that group of another topic', once('ordered', 'a', 50)],
  ])('accepts %s', (_case, events) => {
    expect(kindsOf([...full, events])).toEqual([]);
  });
});

describe('the chaos checker, on who holds an ordered group', () => {
  const a = message('ordered', 'a');
  const failed = a.run(10, FAILS);
  const lastLease = a.run(10, { ...KILLED, lostLeases: MAX_LOST_LEASES - 1 });
  const withOtherAt = (claimedAt, events) => [
    a.created,
    ...events,
    once('ordered', 'b', claimedAt),
  ];

  it.each([
    ['before a retry', 50, [failed, a.run(100)]],
    ['after a release', 50, [a.claim(10), a.run(100)]],
    [
      'after a lost lease',
      2 * LEASE_MS,
      [a.run(10, KILLED), a.run(9 * LEASE_MS, { lostLeases: 1 })],
    ],
    ['after a lost ack', 50, [a.run(10), a.run(2 * LEASE_MS, { lostLeases: 1 })]],
    ['after a reschedule', 50, [failed, a.call('reschedule', 20, 'rescheduled'), a.run(100)]],
    ['before the cancel', 50, [failed, a.call('cancel', 51, 'cancelled')]],
    ['after a cancel that never landed', 50, [failed, a.call('cancel', 20, 'unknown'), a.run(100)]],
    ['after a `keep`', 50, [failed, a.call('schedule', 20, 'kept'), a.dead]],
    [
      'too soon for a fifth lost lease',
      9 + MAX_LOST_LEASES * LEASE_MS,
      [a.run(10, KILLED), a.dead],
    ],
  ])('reports another start %s', (_case, claimedAt, events) => {
    expect(kindsOf(withOtherAt(claimedAt, events))).toEqual(['started in a held group']);
  });

  it.each([
    ['a success', 50, [failed, a.run(20)]],
    ['the last attempt', 50, [a.run(10, { ...FAILS, attempt: ATTEMPTS }), a.dead]],
    ['the fifth lost lease', 10 + LEASE_MS, [lastLease, a.dead]],
    ['a cancel', 50, [failed, a.call('cancel', 50, 'cancelled')]],
    ['a cancel whose producer was killed', 50, [failed, a.call('cancel', 20)]],
    ['a replacement', 50, [failed, a.call('schedule', 20, 'replaced'), a.run(100, { n: 1 })]],
    [
      'a death, and before its replay',
      50,
      [a.run(10, { ...FAILS, attempt: ATTEMPTS }), a.replayed(60), a.run(100, { dueAt: 60 })],
    ],
  ])('accepts another start after %s', (_case, claimedAt, events) => {
    expect(kindsOf(withOtherAt(claimedAt, events))).toEqual([]);
  });

  it('accepts another start after an error that is not retried', () => {
    const fatal = message('ordered', 'a', { behaviour: 'fatal' });
    expect(kindsOf([fatal.created, failed, fatal.dead, once('ordered', 'b', 50)])).toEqual([]);
  });

  it('accepts another start before a retry where the topic is not ordered', () => {
    const loose = message('grouped', 'a');
    const events = [loose.created, loose.run(10, FAILS), loose.run(100), once('grouped', 'b', 50)];
    expect(kindsOf(events)).toEqual([]);
  });
});

describe.each(['grouped', 'ordered'])('the chaos checker, on order in topic %s', (topic) => {
  const urgent = message(topic, 'a', { priority: 1 });
  const other = once(topic, 'b', 50, {}, { dueAt: 5 });
  const late = message(topic, 'a', { delayMs: 500 });
  const raised = { placement: { group: 'g', priority: 1 } };
  const b = message(topic, 'b');

  it.each([
    ['a worse priority', [urgent.created, urgent.run(100, { dueAt: 20 }), other]],
    ['a later due time', [once(topic, 'a', 100, {}, { dueAt: 4 }), other]],
    [
      "a replacement's priority ignored",
      [
        late.created,
        late.call('schedule', 20, 'replaced', raised),
        late.run(100, { n: 1, dueAt: 20, ...raised }),
        other,
      ],
    ],
    [
      'a replay that jumps the queue',
      [
        [...b.created, ...b.run(1, { ...FAILS, attempt: ATTEMPTS }), ...b.replayed(30)],
        b.run(50, { dueAt: 30 }),
        once(topic, 'a', 100, {}, { dueAt: 4 }),
      ],
    ],
  ])('reports %s', (_case, events) => {
    expect(kindsOf(events)).toEqual(['out of order in its group']);
  });

  it.each([
    ['a better priority that is due later', [once(topic, 'a', 100, { priority: 4 }), other]],
    ['a tie', [once(topic, 'a', 100, {}, { dueAt: 5 }), other]],
    ['another group', [once(topic, 'a', 100, { priority: 1, group: 'h' }), other]],
    ['an urgent one that was not due', [urgent.created, urgent.run(100, { dueAt: 50 }), other]],
    ['an urgent one not yet confirmed', [once(topic, 'a', 100, { priority: 1, at: 49 }), other]],
    [
      'an urgent one whose first claim is not in the history',
      [urgent.created, urgent.run(2 * LEASE_MS, { lostLeases: 1 }), other],
    ],
    [
      'an urgent one that was brought forward later',
      [
        urgent.created,
        urgent.call('reschedule', 49, 'rescheduled'),
        urgent.run(100, { dueAt: 49 }),
        other,
      ],
    ],
    [
      'an urgent one that may be a successor',
      [urgent.created, urgent.call('schedule', 20, 'created'), urgent.run(100, { n: 1 }), other],
    ],
  ])('accepts %s', (_case, events) => {
    expect(kindsOf(events)).toEqual([]);
  });

  it('lets a retry go before an urgent message only if it holds the group', () => {
    const retried = [b.created, b.run(1, FAILS), b.run(50, { dueAt: 40 })];
    expect(kindsOf([...retried, urgent.created, urgent.run(100, { dueAt: 20 })])).toEqual(
      topic === 'ordered' ? [] : ['out of order in its group'],
    );
  });
});

describe('the chaos checker, on groups', () => {
  const a = message('grouped', 'a');
  const left = (counts) => [{ is: 'group left', topic: 'grouped', group: 'g', ...counts }];

  it.each([
    ['wrong group or priority', [a.created, a.run(10, { placement: { group: 'h' } })]],
    ['wrong group or priority', [a.created, a.run(10, { placement: { group: 'g', priority: 1 } })]],
    ['count leaked', [left({ pending: 0, running: 1 })]],
    ['group stuck', [left({ pending: 2, running: 0 })]],
  ])('reports "%s"', (kind, events) => {
    expect(kindsOf(events)).toEqual([kind]);
  });

  it('counts how often a limit was reached, which is no violation', () => {
    const events = Array.from({ length: GROUP_RATE_LIMIT.max }, (_, at) =>
      once('grouped', `m${at}`, 10 + 10 * at, {}, { lasts: at < SLOTS ? 10 * (SLOTS - at) : 1 }),
    );
    expect(verdictOn(events)).toMatchObject({
      kinds: [],
      figures: { groups: 1, groupClaims: events.length, groupsFilled: 1, windowsFilled: 1 },
    });
  });
});
