import { CALL_STALL_MS, MAX_CALLS_AHEAD, RUN_STALL_MS } from './check-undisturbed.mjs';
import { call, created, occurrence, ONE, run, trouble, verdictOn } from './made-up.js';
import { LEASE_MS, RATE_LIMIT, SERIES } from './plan.mjs';
import { AFTERMATH_MS } from './troubles.mjs';

const checked = (result?) => [
  { is: 'check', id: 'd' },
  ...(result === undefined ? [] : [{ is: 'checked', id: 'd', result }]),
];
const limited = (timesMs) =>
  timesMs.flatMap((ms, at) => {
    const own = { topic: 'limited', id: `m${at}` };
    return [...created(own), ...run(0, ms, own)];
  });
const fullWindow = Array(RATE_LIMIT.max).fill(10);

const stall = (by, from, ms) => ({ is: 'stall', by, from, at: from + ms, ms });

describe('the chaos checker', () => {
  it.each([
    ['lost', 'a confirmed message that never ran', [created()]],
    ['lost', 'one that only failed', [created(), run(0, 5, { isDone: false })]],
    ['lost', 'one that a cancel did not find', [created(), call('cancel', 1, 5, 'missing')]],
    ['lost', 'one whose cancel was refused', [created(), call('cancel', 1, 5, 'not-applied')]],
    [
      'lost',
      'one that vanished before it was due',
      [created({ delayMs: 100 }), call('schedule', 1, 5, 'created'), run(1, 10)],
    ],
    [
      'lost',
      "one whose id's dead letter is an older message",
      [created(), call('schedule', 1, 5, 'created'), { is: 'dead', ...ONE, n: 0 }],
    ],
    ['early', 'a start before the delay', [created({ delayMs: 100 }), run(0, 99)]],
    ['early', 'a start before its own dueAt', [created(), run(0, 9, { dueAt: 10 })]],
    [
      'early',
      'a start that ignores a reschedule',
      [created(), call('reschedule', 1, 5, 'rescheduled', { delayMs: 100 }), run(0, 50)],
    ],
    [
      'started after cancel',
      'a claim after `cancelled`',
      [created(), call('cancel', 1, 5, 'cancelled'), run(0, 10)],
    ],
    [
      'started after cancel',
      '`cancelled` for a leased message',
      [created(), call('cancel', 1, 5, 'cancelled'), run(0, 3, { at: 10 })],
    ],
    [
      'started after cancel',
      'a retry of a cancelled attempt',
      [
        created(),
        run(0, 3, { isDone: false, lasts: 5 }),
        call('cancel', 1, 5, 'running'),
        run(0, 20),
      ],
    ],
    [
      'started after cancel',
      'a stalled schedule that lands behind its cancel',
      [call('schedule', 0, 0, 'unknown'), call('cancel', 1, 5, 'missing'), run(0, 10)],
    ],
    [
      'landed after cancel',
      'a timed-out schedule that the next one finds',
      [
        call('schedule', 0, 0, 'unknown'),
        call('cancel', 1, 5, 'missing'),
        call('schedule', 2, 8, 'replaced'),
        run(2, 10),
      ],
    ],
    [
      'landed after cancel',
      'an answered schedule that a second cancel finds',
      [
        created(),
        call('cancel', 1, 5, 'missing'),
        call('schedule', 2, 7, 'not-applied'),
        call('cancel', 3, 9, 'cancelled'),
      ],
    ],
    [
      'started after it was replaced',
      'an old payload',
      [created(), call('schedule', 1, 5, 'replaced'), run(0, 10), run(1, 20)],
    ],
    [
      'delivered after not-applied',
      'a refused write that appears',
      [call('schedule', 0, 0, 'not-applied'), run(0, 10)],
    ],
    ['delivered after kept', 'an ignored `keep`', [call('schedule', 0, 0, 'kept'), run(0, 10)]],
    ['never scheduled', 'a message from nowhere', [run(0, 10)]],
    ['overlap', 'two holders of a lease', [created(), run(0, 10, { lasts: 50 }), run(0, 20)]],
    [
      'claimed after its ack',
      'a stale ack that is accepted',
      [created(), run(0, 10, { isAcked: true }), run(0, 10 + LEASE_MS)],
    ],
    [
      'overlap',
      'two occurrences at once',
      [occurrence(0, { lasts: 900 }), occurrence(SERIES.everyMs)],
    ],
    ['series drifted', 'an occurrence off its rule', [occurrence(7)]],
    ['early', 'an occurrence before its time', [occurrence(SERIES.everyMs, { claimedAt: 5 })]],
    [
      'claimed after its ack',
      'one occurrence twice',
      [occurrence(0, { isAcked: true }), occurrence(0, { claimedAt: 50 })],
    ],
    ['over the rate limit', 'one start too many', limited([...fullWindow, 9 + RATE_LIMIT.per])],
    [
      'started while paused',
      'an ignored pause',
      [created(), { is: 'paused', topic: 'plain', from: 5, at: 20 }, run(0, 10)],
    ],
    ['two winners', 'two firsts', [checked(false), checked(false)]],
    ['no winner', 'a call that took its own write', [checked(true), checked('not-applied')]],
    ['left behind', 'a key', [{ is: 'left', key: 'dq:{plain}:data' }]],
    ['crash', 'an exit that no fault caused', [{ is: 'crash', detail: 'exit 1' }]],
  ])('reports "%s" for %s', (kind, _case, events) => {
    expect(verdictOn(events).kinds).toEqual([kind]);
  });

  it('reports a series that does not run once the faults are over', () => {
    expect(verdictOn(occurrence(0), { liveSeries: SERIES.ids.slice(1) }).kinds).toEqual([
      'series stopped',
    ]);
  });

  it.each([
    ['a start on the very millisecond', [created({ delayMs: 100 }), run(0, 100)]],
    ['a dead letter', [created(), { is: 'dead', ...ONE, n: 0 }]],
    ['an unknown schedule that ran', [call('schedule', 0, 0, 'unknown'), run(0, 10)]],
    ['an unknown schedule that did not', [call('schedule', 0, 0, 'unknown')]],
    ['a cancel whose producer was killed', [created(), call('cancel', 1, 5)]],
    [
      'a start that an unknown reschedule may have brought forward',
      [created({ delayMs: 100 }), call('reschedule', 1, 5, 'unknown'), run(0, 10)],
    ],
    [
      'an attempt that was claimed before its cancel',
      [created(), call('cancel', 1, 5, 'running'), run(0, 3, { at: 10 })],
    ],
    [
      'a frozen process that starts what it claimed before the cancel',
      [created(), call('cancel', 1, 2 * LEASE_MS, 'cancelled'), run(0, 3, { at: 3 * LEASE_MS })],
    ],
    [
      'a new message after a cancel',
      [created(), call('cancel', 1, 5, 'cancelled'), call('schedule', 2, 8, 'created'), run(2, 10)],
    ],
    [
      'a message that an unknown cancel left in place',
      [created(), call('cancel', 1, 5, 'unknown'), call('cancel', 2, 8, 'cancelled')],
    ],
    [
      'a message that an unknown schedule made after a cancel',
      [
        call('cancel', 0, 0, 'missing'),
        call('schedule', 1, 5, 'unknown'),
        call('cancel', 2, 8, 'cancelled'),
      ],
    ],
    [
      'two attempts in one millisecond, in either order',
      [created(), run(0, 10, { lasts: 5 }), run(0, 10, { token: 'u', lasts: 0, isDone: false })],
    ],
    ['a full window, then one more', limited([...fullWindow, 10 + RATE_LIMIT.per])],
    ['a winner that was killed', [checked(), checked(true)]],
  ])('accepts %s', (_case, events) => {
    expect(verdictOn(events).kinds).toEqual([]);
  });

  it('counts a redelivery, which is no violation', () => {
    const again = (at, lostLeases) => run(0, 10 + at * LEASE_MS, { lostLeases });
    const events = [created(), run(0, 10, { lasts: Infinity }), again(1, 1), again(2, 2)];
    expect(verdictOn(events)).toMatchObject({
      kinds: [],
      figures: { confirmed: 1, delivered: 1, redelivered: 1, handledAgain: 1, lost: 0 },
    });
  });
});

describe('the chaos checker, where no fault struck', () => {
  const AT = 10_000;
  const failed = call('schedule', 0, AT, 'unknown');
  const success = [created(), run(0, AT, { lasts: 300 })];
  const twice = [...success, run(0, AT + LEASE_MS, { by: 'c3', lostLeases: 1 })];
  const dead = [...success, { is: 'dead', ...ONE, n: 0 }];
  /** A failed call behind so many that are unanswered. */
  const behind = (length) => [
    ...Array.from({ length }, (_, n) => call('cancel', n, AT - 1)),
    call('cancel', length, AT, 'not-applied'),
  ];
  const kindsOf = (events, faults) => verdictOn(events, { faults }).kinds;

  it.each([
    ['a slow link', failed, [trouble('p0', 0, 2 * AT, "producer's link slow")]],
    ['a fault on another process', failed, [trouble('p1', 0, 2 * AT)]],
    ['a fault that was long over', failed, [trouble('p0', 0, AT - AFTERMATH_MS - 1)]],
    ['a fault that came later', failed, [trouble('redis', AT + 2, 2 * AT)]],
    ['a short stall', failed, [stall('p0', AT, CALL_STALL_MS)]],
    ["another process's stall", failed, [stall('p1', AT, 2 * CALL_STALL_MS)]],
    ['a few calls ahead of it', behind(MAX_CALLS_AHEAD), []],
  ])('reports a call that failed with only %s', (_case, events, faults) => {
    expect(kindsOf(events, faults)).toEqual(['failed without a fault']);
  });

  it.each([
    ['run again without a fault', twice],
    ['dead after its success', dead],
  ])('reports "%s", although handlers block', (kind, events) => {
    const faults = [trouble('c2', 0, 2 * AT, 'handlers block'), trouble('c3', 0, 2 * AT)];
    expect(kindsOf(events, [...faults, stall('c2', AT, RUN_STALL_MS)])).toEqual([kind]);
  });

  it.each([
    ['a failed call on a busy id', behind(MAX_CALLS_AHEAD + 1), []],
    ['a failed call whose process was struck', failed, [trouble('p0', AT, AT + 1)]],
    ['a failed call just after a fault', failed, [trouble('redis', 0, AT - AFTERMATH_MS)]],
    [
      'a second run after a failure',
      [created(), run(0, AT, { isDone: false }), run(0, AT + 50)],
      [],
    ],
    [
      'a second run whose first owner was killed before its ack',
      twice,
      [trouble('c2', AT + 400, AT + 400, 'killed')],
    ],
    ['a dead letter whose ack Redis refused', dead, [trouble('redis', AT + 200, 2 * AT)]],
  ])('accepts %s', (_case, events, faults) => {
    expect(kindsOf(events, faults)).toEqual([]);
  });

  it.each([
    ['a failed call', failed, [stall('p0', AT, CALL_STALL_MS), stall('runner', AT, 1)]],
    ['a second run', twice, [stall('c2', AT, RUN_STALL_MS + 1)]],
  ])('counts %s that a slow machine excuses', (_case, events, faults) => {
    expect(verdictOn(events, { faults })).toMatchObject({ kinds: [], figures: { excused: 1 } });
  });
});
