import { call, run, trouble, verdictOn } from './made-up.js';
import { CONTESTED, DECLARED, failureOf, LAPSE_MS } from './plan.mjs';

const OWNER = DECLARED.by;
const OTHER = 'c2';
const END = 50_000;

const kindsOf = (events, faults = []) => verdictOn(events, { faults }).kinds;

/** Redis lists the same connection at both times. */
const connected = (on, since, until, isSettled = true) =>
  [since, until].map((at) => ({
    ...{ is: 'connected', on, connection: `${on} ${since}` },
    ...{ from: at, at, isSettled },
  }));
const boot = (by, at) => ({ is: 'booting', by, at });
const look = (topic, at, fields) => ({ is: 'look', topic, from: at, at: at + 1, ...fields });

/** A message of group `g` that is scheduled just before its one attempt. */
function attempt(topic, id, by, claimedAt, fields = {}) {
  const own = { topic, id };
  const placement = { group: 'g', priority: 3 };
  const lease = { by, token: `t${claimedAt}`, claimedAt, dueAt: 0, lostLeases: 0 };
  return [
    ...call('schedule', 0, claimedAt - 5, 'created', { ...own, placement }),
    { is: 'claim', ...own, n: 0, placement, ...lease },
    ...run(0, claimedAt, { ...own, by, ...fields }),
  ];
}

describe('the chaos checker, where one consumer declares what the others leave out', () => {
  const { topic } = DECLARED;
  const held = (at, fields = {}) =>
    look(topic, at, { perGroup: { ordered: true }, keepsHistory: true, ...fields });
  const gone = (at) => held(at, { perGroup: {}, keepsHistory: false });
  const bound = [...connected(OWNER, 100, END), held(200)];
  const endsAt = (until) => [...connected(OWNER, 100, until), held(200)];
  const overlap = (at) => [
    ...attempt(topic, 'a', OTHER, at, { lasts: 50 }),
    ...attempt(topic, 'b', OTHER, at + 10),
  ];
  const success = attempt(topic, 'a', OTHER, 1000, { isAcked: true });
  const ending = { is: 'ending', topic, id: 'a', outcome: 'completed' };
  const stall = trouble(OWNER, 300, 30_300, 'consumer stalled');

  it.each([
    ['declaration dropped', 'no `perGroup`', [bound, held(9000, { perGroup: {} })]],
    ['declaration dropped', 'no `history`', [bound, held(9000, { keepsHistory: false })]],
    [
      'declaration dropped',
      'a claim before it was put back',
      [connected(OWNER, 100, END), attempt(topic, 'a', OWNER, 200), gone(300)],
    ],
    ["over a group's concurrency", 'two at once in a group', [bound, overlap(1000)]],
    ['ending missing', 'a success with no ending', [bound, success]],
    ['ending missing', 'an ending that went with its declarer', [endsAt(2000), success]],
  ])('reports "%s" for %s, even in a stall', (kind, _case, events) => {
    expect(kindsOf(events, [stall])).toEqual([kind]);
  });

  it('reports "no notice" for a death while the declarer is away', () => {
    const death = { is: 'died', topic, id: 'a', at: 1002, error: failureOf('a', 't1000') };
    const letter = { is: 'dead', topic, id: 'a', n: 0 };
    const failure = attempt(topic, 'a', OTHER, 1000, { isDone: false });
    expect(kindsOf([failure, death, letter])).toEqual(['no notice']);
  });

  it.each([
    ['all that was declared', [bound, held(9000), success, ending]],
    ['a lapse once the connection has ended', [endsAt(900), gone(9000), overlap(9000)]],
    ['no ending once the connection has ended', [endsAt(900), success]],
    ['a look that the connection did not outlast', [endsAt(9000), gone(9000)]],
    [
      'a new connection, before its first claim',
      [endsAt(900), connected(OWNER, 8000, END), gone(9000)],
    ],
    [
      'a connection that was still subscribing',
      [connected(OWNER, 100, END, false), held(200), gone(9000)],
    ],
    [
      "another consumer's claim",
      [connected(OWNER, 100, END), attempt(topic, 'a', OTHER, 200), gone(300)],
    ],
    ['a group that began before the declaration was back', [bound, overlap(200)]],
  ])('accepts %s', (_case, events) => {
    expect(kindsOf(events)).toEqual([]);
  });

  it('accepts no ending from a full Redis', () => {
    const full = trouble('redis', 900, 1100, 'Redis out of memory');
    expect(kindsOf([bound, success], [full])).toEqual([]);
  });

  describe('and is cut off', () => {
    const cut = trouble(OWNER, 1000, 3000 + LAPSE_MS, 'declarer cut off');
    const late = 1500 + LAPSE_MS;
    const other = connected(OTHER, 100, END);
    const valueOf = (by) => ({ perGroup: { concurrency: CONTESTED.concurrency[by] } });

    it.each([
      ['its `perGroup` stays', held(late)],
      ['its own value stays', look(CONTESTED.topic, late, valueOf(OWNER))],
      ["no other's value returns", look(CONTESTED.topic, late, { perGroup: {} })],
    ])('reports "declaration outlived its process" if %s', (_case, found) => {
      expect(kindsOf([other, found], [cut])).toEqual(['declaration outlived its process']);
    });

    it.each([
      ['a lapse in time', [other, held(LAPSE_MS), gone(late)]],
      ["another's value", [other, look(CONTESTED.topic, late, valueOf(OTHER))]],
      [
        'no lapse while no other consumer stays connected',
        [connected(OTHER, 5000, END), held(late)],
      ],
      ['no lapse while the other is frozen', [other, trouble(OTHER, 2000, 5000), held(late)]],
      [
        'a late lapse on a slow machine',
        [other, { is: 'stall', by: OTHER, from: 2000, at: 3000, ms: 1000 }, held(late)],
      ],
    ])('accepts %s', (_case, events) => {
      expect(kindsOf(events, [cut])).toEqual([]);
    });
  });
});

describe('the chaos checker, where consumers give different values', () => {
  const { topic, concurrency } = CONTESTED;
  const found = (by, at) => look(topic, at, { perGroup: { concurrency: concurrency[by] } });
  const inTurn = [boot(OTHER, 0), ...attempt(topic, 'first', OTHER, 20), boot(OWNER, 50)];
  const wins = [...connected(OWNER, 100, END), found(OWNER, 200)];
  const replaced = found(OTHER, 9000);

  it.each([
    ['an earlier boot takes over', [inTurn, wins, replaced]],
    ['it takes over before the next boot', [inTurn, wins, replaced, boot(OTHER, 9500)]],
    [
      'the later boot claims, and never has its way',
      [inTurn, connected(OWNER, 100, END), attempt(topic, 'a', OWNER, 200), replaced],
    ],
  ])('reports "latest boot overruled" if %s', (_case, events) => {
    expect(kindsOf(events)).toEqual(['latest boot overruled']);
  });

  it.each([
    ['a later boot', [inTurn, wins, boot(OTHER, 8000)]],
    ['a boot at the same time', [boot(OTHER, 45), boot(OWNER, 50), wins]],
    [
      'a boot that had yet to claim',
      [boot(OTHER, 0), boot(OWNER, 50), wins, attempt(topic, 'first', OTHER, 60)],
    ],
    [
      'an earlier boot, once the winner has gone',
      [inTurn, connected(OWNER, 100, 900), found(OWNER, 200)],
    ],
  ])('accepts the value of %s', (_case, events) => {
    expect(kindsOf([...events, replaced])).toEqual([]);
  });
});
