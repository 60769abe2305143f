import fc from 'fast-check';
import { configure, placement, step as groupStep } from './group-steps.js';
import {
  claimAll,
  due,
  error,
  exactly,
  id,
  IDS,
  list,
  one,
  outcome,
  OVERDUE,
  rule,
  SERIES_ID,
  seriesEnding,
  slackMs,
  some,
  step as plainStep,
  tagged,
  weighted,
  YEAR_MS,
} from './queue-steps.js';

const HOUR_MS = 3_600_000;
const off = fc.constant(false);
const forMs = fc.constantFrom(HOUR_MS, HOUR_MS, 2 * HOUR_MS);

const settings = {
  history: weighted(
    [5, exactly({ forMs, max: fc.constantFrom(1, 3, 100_000, 100_000) })],
    [1, off],
  ),
  keepDead: weighted(
    [3, exactly({ forMs })],
    [2, exactly({ max: fc.nat(3) })],
    [2, exactly({ forMs, max: fc.constantFrom(2, 5) })],
    [1, off],
  ),
  onDead: fc.constantFrom(true, true, true, false),
};
const track = tagged('track', { changes: some(settings) });
const age = tagged('age', { ms: fc.constantFrom(HOUR_MS / 2, HOUR_MS, HOUR_MS) });
const takeNotices = tagged('takeNotices');

const just = fc.constant;
const steps = (...parts) => fc.tuple(...parts).map((all) => all.flat());
const call = (op, fields) => tagged(op, fields).map(one);
const onEach = (op, ids) => ({ op: 'calls', calls: ids.map((id) => ({ op, id })) });
const claim = just(claimAll);

const DONE = just({ kind: 'done' });
const DEAD = exactly({ kind: just('dead'), error });
const endAll = (outcome) =>
  tagged('endAll', { each: list(exactly({ outcome, ...seriesEnding }), 3) });
const anyEnd = endAll(fc.oneof(DONE, DEAD, outcome));
const lastOccurrence = tagged('endAll', {
  each: fc.tuple(exactly({ outcome: fc.oneof(DONE, DEAD), nextAtMs: just(Infinity) })),
});

/** Each way to meet a dead letter. Those that would hide an expired one from the rest come last. */
const lookAtLetters = steps(
  tagged('list', { state: just('dead'), cut: fc.nat(3) }),
  tagged('scan', { selection: just({ idPrefix: '' }) }),
  fc.subarray(IDS, { minLength: 1, maxLength: 4 }).map((ids) => onEach('replay', ids)),
  fc.oneof(
    just(onEach('cancel', IDS)),
    call('schedule', { id, due, keep: fc.boolean() }),
    tagged('replayAll'),
    tagged('purge', { state: just('dead') }),
    tagged('cancelAll', { selection: just({ idPrefix: '' }) }),
    tagged('recover', { leaseMs: just(0) }),
  ),
);

/** Runs of steps that chance alone seldom puts together. */
function episodesWith(placement) {
  const fields = { due: just(OVERDUE), hasContext: fc.boolean(), placement };
  const a = { id: just('a') };
  const scheduleA = call('schedule', { ...a, ...fields });
  const cancelA = call('cancel', a);
  const repeat = call('repeat', { ...fields, rule });
  const fill = tagged('fill', { due: fields.due, placements: list(placement, 3) });
  const deaths = steps(fill, claim, endAll(DEAD));
  const keepAnHour = tagged('track', {
    changes: exactly({ keepDead: fc.constantFrom({ forMs: HOUR_MS }, { forMs: HOUR_MS, max: 4 }) }),
  });
  const tightened = just({ keepDead: { max: 2 }, history: { forMs: HOUR_MS, max: 2 } });
  const halfAnHour = just({ op: 'age', ms: HOUR_MS / 2 });
  const clear = steps(anyEnd, just({ op: 'purge', state: 'pending' }));
  const crash = just({ op: 'crashLoop', times: 6 });
  const delay = (...ms) => fc.constantFrom(...ms).map((ms) => ({ kind: 'delay', ms }));
  const debounce = (due) => call('schedule', { ...a, due, slackMs, placement });
  const [soon, late] = [
    debounce(delay(0, 0, 0, YEAR_MS)),
    debounce(delay(3, YEAR_MS, 2 * YEAR_MS)),
  ];

  return weighted(
    [2, steps(fill, claim, anyEnd)],
    [2, steps(deaths, fc.oneof(age, track), lookAtLetters)],
    [1, steps(deaths, tagged('track', { changes: tightened }))],
    // Some letters expire, and a younger one stays.
    [4, steps(keepAnHour, deaths, halfAnHour, scheduleA, claim, anyEnd, halfAnHour, lookAtLetters)],
    [2, steps(clear, scheduleA, crash)],
    // A series that was moved loses its leases.
    [1, steps(clear, repeat, call('reschedule', { id: just(SERIES_ID), due }), crash)],
    [4, steps(repeat, claim, fc.array(repeat, { maxLength: 2 }), anyEnd)],
    [2, steps(repeat, claim, lastOccurrence)],
    // An attempt is cancelled or superseded before it ends.
    [3, steps(scheduleA, claim, list(fc.oneof(cancelA, scheduleA), 3), anyEnd)],
    [1, steps(scheduleA, claim, cancelA, scheduleA, cancelA, anyEnd)],
    // Something comes between two debounced calls, which may clear the cap.
    [
      6,
      steps(
        soon,
        fc.oneof(
          late,
          cancelA,
          call('reschedule', { ...a, due }),
          call('schedule', { ...a, due, keep: fc.boolean(), placement }),
          steps(claim, endAll(just({ kind: 'release' }))),
          steps(claim, soon, fc.oneof(late, anyEnd)),
        ),
        late,
      ),
    ],
  );
}

function scenariosWith(step, placement, groupOpening) {
  const changes = exactly(settings);
  const opening = tagged('track', { changes });
  const next = weighted(
    [5, step],
    [7, episodesWith(placement)],
    [2, track],
    [1, age],
    [1, takeNotices],
  );
  return steps(
    // These leave messages from before the topic was tracked.
    fc.array(step, { maxLength: 3 }),
    opening,
    groupOpening,
    list(next, 16).map((all) => all.flat()),
  );
}

export const trackingScenarios = fc.oneof(
  scenariosWith(plainStep, just(undefined), just([])),
  scenariosWith(groupStep, placement, fc.array(configure, { maxLength: 1 })),
);
