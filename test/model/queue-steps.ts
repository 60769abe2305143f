import fc from 'fast-check';

export const YEAR_MS = 365 * 86_400_000;
const PAST_MS = Date.UTC(2020, 0, 1);
const FUTURE_MS = Date.UTC(2200, 0, 1);

export const SERIES_ID = 's';
export const LETTER_ID = 's:failed';
export const IDS = [
  SERIES_ID,
  'a',
  LETTER_ID,
  '1',
  '01',
  'R|x||1',
  'two words\n',
  '订单',
  '%d',
  'z',
];

export const weighted = (...pairs) =>
  fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
export const tagged = (op, fields = {}) =>
  fc.record({ op: fc.constant(op), ...fields }, { noNullPrototype: true });
export const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
export const exactly = (fields) => fc.record(fields, { noNullPrototype: true });
export const list = (item, maxLength) => fc.array(item, { minLength: 1, maxLength, size: 'max' });

// Mostly a few ids, so that calls collide.
export const id = weighted([3, fc.constantFrom(...IDS.slice(0, 3))], [1, fc.constantFrom(...IDS)]);
const delayMs = weighted([4, fc.constant(0)], [1, fc.constantFrom(3, YEAR_MS, 2 * YEAR_MS)]);
const atMs = weighted(
  [4, fc.nat(5).map((n) => PAST_MS + 10 * n)],
  [1, fc.constantFrom(0, FUTURE_MS)],
);
const at = atMs.map((ms) => ({ kind: 'at', ms }));
export const due = fc.oneof(
  delayMs.map((ms) => ({ kind: 'delay', ms })),
  at,
);
const payload = fc.constantFrom('small', 'small', 'small', 'none', 'empty', 'large');
export const seldom = fc.constantFrom(false, false, false, false, false, true);
/** By how much `maxWait` is longer than the delay. */
export const slackMs = fc.constantFrom(0, 4, YEAR_MS / 2);
const maybe = (arbitrary) => fc.oneof(fc.constant(undefined), arbitrary);
export const rule = fc.constantFrom('hourly', 'daily');

/** Calls that keep their order on an id even when they are not awaited. */
export function callsWith(fields, seriesFields = {}) {
  const shared = { payload, hasContext: fc.boolean(), ...fields };
  const message = {
    id,
    due,
    keep: fc.boolean(),
    traced: fc.boolean(),
    slackMs: maybe(slackMs),
    ...shared,
  };
  const series = { due: at, rule, isOver: seldom, isFromFirstRelease: seldom, ...seriesFields };
  return weighted(
    [6, tagged('schedule', message)],
    [1, tagged('scheduleMany', { items: list(fc.record(message), 6) })],
    [3, tagged('repeat', { ...series, ...shared })],
    [2, tagged('cancel', { id })],
    [2, tagged('reschedule', { id, due })],
    [1, tagged('get', { id })],
    [1, tagged('replay', { id })],
  );
}
const call = callsWith({});

export const error = fc.constantFrom('failed', 'a|b|c', 'line one\nline two 失败');
/** A result or a progress. An ending with a huge one is too large to be sent to a waiter. */
export const size = fc.constantFrom('small', 'small', 'none', 'empty', 'huge');
export const outcome = fc.oneof(
  fc.record({ kind: fc.constantFrom('done', 'release'), size }),
  fc.record({ kind: fc.constant('retry'), delayMs, error }),
  fc.record({ kind: fc.constant('snooze'), delayMs }),
  fc.record({ kind: fc.constant('dead'), error }),
);
export const leaseMs = fc.constantFrom(0, 10 * YEAR_MS, 10 * YEAR_MS);
/** Counts back through every lease ever given, so that many are stale. */
export const back = weighted([2, fc.nat(1)], [1, fc.nat(9)]);

/** What an ending needs if it is a series'. */
export const seriesEnding = {
  nextAtMs: weighted([4, atMs], [1, fc.constant(Infinity)]),
  occurrenceMs: maybe(atMs),
  isSkipped: seldom,
};
export const ending = fc.record({ back, outcome, ...seriesEnding });
export const sleeper = fc.nat(1);

export const step = weighted(
  [8, tagged('calls', { calls: list(call, 1) })],
  [6, tagged('calls', { calls: list(call, 8) })],
  // More than one script takes.
  [1, tagged('calls', { calls: list(call, 250) })],
  [1, tagged('fill', { due })],
  [
    10,
    tagged('claim', {
      max: fc.constantFrom(1, 2, 10),
      leaseMs,
      sleeper,
      size,
      backs: fc.array(back, { maxLength: 2 }),
    }),
  ],
  [2, tagged('crashLoop', { times: fc.integer({ min: 2, max: 6 }) })],
  [10, tagged('settle', { endings: list(ending, 4) })],
  [3, tagged('renew', { backs: list(back, 3), leaseMs })],
  [3, tagged('progress', { backs: list(back, 3), size })],
  [1, tagged('recover', { leaseMs })],
  [1, tagged('pass', { ms: fc.constantFrom(1, 5) })],
  [2, tagged('setPaused', { values: list(fc.constantFrom(false, false, true), 2) })],
  [1, tagged('replayAll')],
  [1, tagged('purge', { state: fc.constantFrom('pending', 'dead') })],
  [2, tagged('list', { state: fc.constantFrom('pending', 'running', 'dead'), cut: fc.nat(3) })],
);

export const one = (call) => ({ op: 'calls', calls: [call] });
export const claimAll = { op: 'claim', max: 10, leaseMs: 10 * YEAR_MS };
export const OVERDUE = { kind: 'at', ms: 0 };

export const rateLimit = fc.record({
  max: fc.integer({ min: 1, max: 5 }),
  perMs: fc.constantFrom(5, 20, YEAR_MS),
});

export const scenarios = fc.record({
  rateLimit: weighted([3, fc.constant(undefined)], [1, rateLimit]),
  steps: list(step, 60),
});
