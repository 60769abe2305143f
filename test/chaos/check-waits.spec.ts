import { NEWS_MS, OVERDUE_MS } from './check-waits.mjs';
import { call, created, ONE, run, trouble, verdictOn } from './made-up.js';
import { LEASE_MS, MAX_LOST_LEASES, paddingOf } from './plan.mjs';

const TIMEOUT_MS = 2 * NEWS_MS;

/** A wait that begins at `at`, and has no answer unless one is given. */
const wait = (n, at, answeredAt?, answer = {}) => [
  { is: 'wait', ...ONE, by: 'p0', n, at, timeoutMs: TIMEOUT_MS },
  ...(answeredAt ? [{ is: 'waited', ...ONE, by: 'p0', n, at: answeredAt, ...answer }] : []),
];
/** The ending of message `n`. Unless told otherwise, by the attempt that was claimed at 10. */
const ended = (outcome, n, fields = {}) => ({
  ending: { outcome, n, token: 't10', endedAt: 12, padding: paddingOf(), ...fields },
});
const DONE = ended('completed', 0);
const TIMED_OUT = { code: 'WAIT_TIMED_OUT' };
const LOST = { code: 'ENDING_LOST' };

const first = [...created(), ...run(0, 10, { isAcked: true })];
const second = [...call('schedule', 2, 20, 'created'), ...run(2, 30)];
const failed = (fields = {}) => [...created(fields), ...run(0, 10, { isDone: false })];
const letter = { is: 'dead', ...ONE, n: 0 };
const cancelled = call('cancel', 2, 20, 'cancelled');
const killed = (on, from) => trouble(on, from, from, 'killed');
const full = (from, at) => trouble('redis', from, at, 'Redis out of memory');
const kindsOf = (events) => verdictOn(events, { faults: [] }).kinds;

describe('the chaos checker, on waits', () => {
  it.each([
    ['the run before', [first, second, wait(3, 22, 23, DONE)]],
    ['the run before a schedule that was not awaited', [first, second, wait(3, 20, 23, DONE)]],
    [
      'an attempt that was superseded',
      [first, wait(1, 2, 13, DONE), call('schedule', 2, 10, 'created'), run(2, 30)],
    ],
  ])('reports "wait gave an earlier message\'s ending" for %s', (_case, events) => {
    expect(kindsOf(events)).toEqual(["wait gave an earlier message's ending"]);
  });

  it.each([
    ['a message that nobody scheduled', [first, wait(1, 2, 13, ended('completed', 7))]],
    ['a result before the handler ended', [first, wait(1, 2, 9, DONE)]],
    ["another attempt's result", [first, wait(1, 2, 13, ended('completed', 0, { token: 't9' }))]],
    ['a result that was cut short', [first, wait(1, 2, 13, ended('completed', 0, { padding: 1 }))]],
    ['a success that was a failure', [failed(), letter, wait(1, 2, 13, DONE)]],
    ['a death with attempts left', [failed(), run(0, 30), wait(1, 2, 13, ended('dead', 0))]],
    [
      'lost leases that had no time',
      [created(), letter, wait(1, 2, 13, ended('dead', 0, { token: undefined }))],
    ],
    ['a cancel that nobody made', [first, wait(1, 2, 13, ended('cancelled', 0))]],
    ['a cancel that came later', [created(), cancelled, wait(1, 2, 13, ended('cancelled', 0))]],
  ])('reports "wait gave a false ending" for %s', (_case, events) => {
    expect(kindsOf(events)).toEqual(['wait gave a false ending']);
  });

  it.each([
    ['wait found no ending', '`undefined` for a confirmed message', [first, wait(1, 20, 21)]],
    ['wait found no ending', 'the same from a full Redis', [first, full(5, 15), wait(1, 20, 21)]],
    ['wait found no ending', 'a lost ending', [first, wait(1, 2, 13, LOST)]],
    [
      'wait found no ending',
      'a Redis that was full only later',
      [first, wait(1, 20, 21, LOST), full(22, 30)],
    ],
    ['wait did not end', 'no answer', [first, wait(1, 2)]],
    ['wait did not end', 'the kill of another process', [first, wait(1, 2), killed('p1', 5)]],
    [
      'wait did not end',
      'a kill long after the timeout',
      [first, wait(1, 2), killed('p0', 3 + TIMEOUT_MS + OVERDUE_MS)],
    ],
    [
      'wait was not told',
      'a timeout long after the ack',
      [first, wait(1, 2, TIMEOUT_MS, TIMED_OUT)],
    ],
    ['wait failed', 'any other error', [first, wait(1, 2, 3, { code: 'INVALID_ARGUMENT' })]],
  ])('reports "%s" for %s', (kind, _case, events) => {
    expect(kindsOf(events)).toEqual([kind]);
  });

  it.each([
    [
      'each run of a reused id',
      [
        first,
        wait(1, 2, 13, DONE),
        second,
        wait(3, 22, 33, ended('completed', 2, { token: 't30' })),
      ],
      { waits: 2, waitsCompleted: 2, waitsOnReusedIds: 1 },
    ],
    [
      'the ending of a message that replaced its own',
      [
        created(),
        wait(1, 2, 33, ended('completed', 2, { token: 't30' })),
        call('schedule', 2, 5, 'replaced'),
        run(2, 30),
      ],
      { waitsCompleted: 1 },
    ],
    [
      'the run before a schedule that may not have landed',
      [first, call('schedule', 2, 20, 'unknown'), trouble('p0', 20, 21), wait(3, 22, 23, DONE)],
      { waitsCompleted: 1 },
    ],
    [
      'a death',
      [failed({ behaviour: 'fatal' }), letter, wait(1, 2, 13, ended('dead', 0))],
      { waitsDead: 1 },
    ],
    [
      'a death by lost leases',
      [
        created(),
        letter,
        wait(1, 2, MAX_LOST_LEASES * LEASE_MS, ended('dead', 0, { token: undefined })),
      ],
      { waitsDead: 1 },
    ],
    [
      'a cancel',
      [created(), cancelled, wait(1, 2, 21, ended('cancelled', 0))],
      { waitsCancelled: 1 },
    ],
    ['`undefined` for an id with no message', [wait(0, 2, 3)], { waits: 1 }],
    [
      'an ending that a full Redis dropped',
      [first, full(5, 15), wait(1, 20, 21, LOST)],
      { waitsUnrecorded: 1 },
    ],
    ['a wait whose process was killed', [first, wait(1, 2), killed('p0', 5)], { waits: 1 }],
    [
      'a timeout while a fault held the news',
      [first, trouble('p0', 5, 15), wait(1, 2, TIMEOUT_MS, TIMED_OUT)],
      { waitsTimedOut: 1 },
    ],
  ])('accepts %s', (_case, events, figures) => {
    expect(verdictOn(events, { faults: [] })).toMatchObject({ kinds: [], figures });
  });
});
