import { ONE, run } from '../made-up.js';
import { OutboxChecker } from './checker.mjs';
import { FAR_MS } from './plan.mjs';

/** A transaction with one write, which takes a millisecond. By default its COMMIT is answered. */
function write(op, n, at, { end = 'COMMIT', isAnswered = true, id = ONE.id, ...fields } = {}) {
  const writes = [{ op, n, at, writtenAt: at + 1, delayMs: 0, ...fields }];
  const own = { by: 'p0', number: n, at: at + 1 };
  return [
    { is: 'transaction', ...own, ids: [id], writes, end },
    ...(isAnswered ? [{ is: 'ended', ...own }] : []),
  ];
}
const timer = (delayMs, fields = {}) => write('schedule', 0, 0, { delayMs, ...fields });
const committed = (...writes) => ({ is: 'order', id: ONE.id, writes });
const kept = (n, state = 'pending') => ({ is: 'kept', id: ONE.id, n, state });
const relayed = (op, calledAt, at, id = ONE.id) => ({
  ...{ is: 'step', at, epoch: 1, result: 'applied' },
  rows: [{ key: `${op}.${calledAt}`, id, op, calledAt }],
});
const EVENT = { is: 'event', id: 'evt' };
const ANSWERED = { is: 'event answered', id: 'evt' };
const CREDIT = { is: 'credit', id: 'evt' };
const ROLLBACK = { end: 'ROLLBACK' };
const UNANSWERED = { isAnswered: false };

function verdictOn(events) {
  const checker = new OutboxChecker();
  for (const event of events.flat(3)) checker.add(event);
  const { violations, figures } = checker.verdict();
  return { kinds: violations.map(({ kind }) => kind), figures };
}

const cancelled = (delayMs) => [timer(delayMs), write('cancel', 1, 10), committed(0, 1)];
const replaced = (delayMs) => [
  timer(delayMs),
  write('schedule', 1, 10),
  committed(0, 1),
  run(1, 900),
];
const moved = (fromMs, toMs) => [
  timer(fromMs),
  write('reschedule', 1, 10, { delayMs: toMs }),
  committed(0, 1),
];

it.each([
  ['a timer that fires when due', [timer(100), committed(0), run(0, 100)]],
  ['a rollback', [timer(0, ROLLBACK)]],
  ['an unanswered COMMIT that arrived', [timer(0, UNANSWERED), committed(0), run(0, 5)]],
  ['an unanswered COMMIT that did not', [timer(0, UNANSWERED)]],
  ['a timer that is far off', [timer(FAR_MS), committed(0), kept(0)]],
  ['a dead letter', [timer(0), committed(0), kept(0, 'dead')]],
  [
    'a second attempt after a kill',
    [timer(0), committed(0), run(0, 5, { lasts: Infinity }), run(0, 2000)],
  ],
  ['an event that is credited once', [EVENT, ANSWERED, CREDIT]],
  ['a cancel', cancelled(100)],
  [
    'a cancel that the relay brought too late',
    [cancelled(100), relayed('cancel', 10, 150), run(0, 150)],
  ],
  ['a replacement', replaced(100)],
  ['a move forward', [moved(FAR_MS, 50), run(0, 60)]],
  [
    'a move back that came too late',
    [moved(100, 500), relayed('reschedule', 10, 100), run(0, 100)],
  ],
  [
    'a new timer after a cancel',
    [
      timer(100),
      write('cancel', 1, 10),
      write('schedule', 2, 20),
      committed(0, 1, 2),
      relayed('cancel', 10, 15),
      run(2, 30),
    ],
  ],
])('accepts %s', (_, events) => {
  expect(verdictOn(events).kinds).toEqual([]);
});

it.each([
  ['lost', 'a committed timer', [timer(0), committed(0)]],
  ['lost', 'an unanswered COMMIT that arrived', [timer(0, UNANSWERED), committed(0)]],
  [
    'lost',
    'a handler that never finished',
    [timer(0), committed(0), run(0, 5, { lasts: Infinity })],
  ],
  [
    'lost',
    'a cancel that was rolled back',
    [timer(FAR_MS), write('cancel', 1, 10, ROLLBACK), committed(0)],
  ],
  [
    'lost',
    'a cancel before the timer',
    [write('cancel', 0, 0), write('schedule', 1, 10), committed(0, 1)],
  ],
  ['fired though rolled back', 'a rollback', [timer(0, ROLLBACK), run(0, 5)]],
  ['fired though rolled back', 'a COMMIT that never arrived', [timer(0, UNANSWERED), run(0, 5)]],
  ['fired though rolled back', 'a process killed before its COMMIT', [run(0, 5)]],
  ['stored though rolled back', 'a far timer', [timer(FAR_MS, ROLLBACK), kept(0)]],
  ['early', 'a millisecond', [timer(100), committed(0), run(0, 99)]],
  ['early', 'a move forward', [moved(FAR_MS, 50), run(0, 59)]],
  ['early', 'a move back in time', [moved(100, 500), relayed('reschedule', 10, 99), run(0, 100)]],
  [
    'early',
    'a move that was rolled back',
    [timer(FAR_MS), write('reschedule', 1, 10, ROLLBACK), committed(0), run(0, 20)],
  ],
  [
    'started after cancel',
    'a relayed cancel',
    [cancelled(100), relayed('cancel', 10, 50), run(0, 100)],
  ],
  [
    'started after it was replaced',
    'a relayed timer',
    [replaced(100), relayed('schedule', 10, 50), run(0, 100)],
  ],
  ['outlived its cancel', 'a far timer', [cancelled(FAR_MS), kept(0)]],
  ['outlived its replacement', 'a far timer', [replaced(FAR_MS), kept(0)]],
  ['still pending', 'a timer that is due', [timer(100), committed(0), kept(0)]],
  ['still pending', 'a move that was lost', [moved(FAR_MS, 50), kept(0)]],
  [
    'came back after its ack',
    'a second start',
    [timer(0), committed(0), run(0, 5, { isAcked: true }), run(0, 50)],
  ],
  [
    'applied twice',
    'one key in two steps',
    [cancelled(100), relayed('cancel', 10, 20), relayed('cancel', 10, 30)],
  ],
  ['overlap', 'two leases', [timer(0), committed(0), run(0, 5, { lasts: 100 }), run(0, 50)]],
  ['row left', 'a row in the table', [{ is: 'row left', id: 'x' }]],
  ['crash', 'a process that failed', [{ is: 'crash', detail: 'p0 exited with 1' }]],
  ['the database disagrees', 'a lost commit', [timer(0)]],
  ['the database disagrees', 'a committed rollback', [timer(0, ROLLBACK), committed(0), run(0, 5)]],
  ['committed with no COMMIT', 'a row from nowhere', [committed(0)]],
  ['credited twice', 'two credits', [EVENT, ANSWERED, CREDIT, CREDIT]],
  ['answered but not credited', 'an id that outlived a rollback', [EVENT, ANSWERED]],
  ['event never answered', 'an id that stays locked', [EVENT]],
])('reports "%s" for %s', (kind, _, events) => {
  expect(verdictOn(events).kinds).toEqual([kind]);
});

it.each([
  [100, []],
  [2100, ['delays counted from the relay']],
])('judges timers of 100 ms that were relayed after 2 s and due at %i', (dueAt, kinds) => {
  const events = Array.from({ length: 20 }, (_, id) => [
    timer(100, { id: `${id}` }),
    { ...committed(0), id: `${id}` },
    relayed('schedule', 0, 2000, `${id}`),
    run(0, 2100, { id: `${id}`, dueAt }),
  ]);
  expect(verdictOn(events).kinds).toEqual(kinds);
});

it("counts transactions by the database's rows, whatever was answered", () => {
  const { figures } = verdictOn([
    timer(100, UNANSWERED),
    write('schedule', 1, 5, UNANSWERED),
    write('schedule', 2, 8, ROLLBACK),
    write('cancel', 3, 10),
    committed(0, 3),
    relayed('cancel', 10, 20),
  ]);
  expect(figures).toMatchObject({ committed: 2, rolledBack: 2, unknown: 2, unknownCommitted: 1 });
  expect(figures).toMatchObject({ timers: 1, removed: 1, timersRolledBack: 2, cancelsInTime: 1 });
});
