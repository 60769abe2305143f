import fc from 'fast-check';
import { configure, group, placement, step as groupStep } from './group-steps.js';
import {
  callsWith,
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
  size,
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
const max = fc.constantFrom(1, 3, 100_000, 100_000);
const yes = fc.constant(true);

const settings = {
  history: weighted(
    [2, exactly({ forMs, max })],
    [3, exactly({ forMs, max, result: yes, payload: yes })],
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
const endings = tagged('endings', {
  filter: some({ outcome: fc.constantFrom('completed', 'cancelled', 'dead'), group }),
  offset: fc.nat(2),
  limit: fc.constantFrom(1, 3, 100),
});

const just = fc.constant;
const steps = (...parts) => fc.tuple(...parts).map((all) => all.flat());
const call = (op, fields) => tagged(op, fields).map(one);
const onEach = (op, ids) => ({ op: 'calls', calls: ids.map((id) => ({ op, id })) });
const claim = just(claimAll);

const look = (id) => tagged('look', { id, waits: fc.constantFrom(true, true, true, false) });
/** Calls by one of two processes. */
const byEither = (calls) => tagged('calls', { calls, by: fc.nat(1) });
const lookAt = (...ids) => byEither(fc.tuple(...ids.map((id) => look(just(id)))));
const lookAtAll = lookAt(...IDS);
const progress = (back) => tagged('progress', { backs: just([back]), size });
const keepHistory = tagged('track', { changes: exactly({ history: exactly({ forMs, max }) }) });
const dropHistory = just({ op: 'track', changes: { history: false } });

const DONE = exactly({ kind: just('done'), size });
const DEAD = exactly({ kind: just('dead'), error });
const endAll = (outcome) =>
  tagged('endAll', { each: list(exactly({ outcome, ...seriesEnding }), 3) });
const anyEnd = endAll(fc.oneof(DONE, DEAD, outcome));
const lastOccurrence = tagged('endAll', {
  each: fc.tuple(
    exactly({ outcome: fc.oneof(DONE, DEAD), nextAtMs: just(Infinity), isSkipped: fc.boolean() }),
  ),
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
  const [waitForA, waitForSeries] = [lookAt('a'), lookAt(SERIES_ID)];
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
    [3, steps(fill, lookAtAll, claim, lookAtAll, anyEnd, lookAtAll, endings)],
    [1, steps(fill, lookAtAll, clear, endings)],
    // Looks keep their places among the calls on their ids.
    [2, byEither(list(fc.oneof(look(id), callsWith({ placement })), 12))],
    // Recording stops and begins anew, and some ids end meanwhile or afterwards.
    [
      2,
      steps(
        deaths,
        dropHistory,
        scheduleA,
        lookAtAll,
        cancelA,
        keepHistory,
        lookAtAll,
        clear,
        scheduleA,
        cancelA,
        lookAtAll,
      ),
    ],
    [2, steps(deaths, fc.oneof(age, track), lookAtLetters)],
    [1, steps(deaths, tagged('track', { changes: tightened }))],
    // Some letters expire, and a younger one stays.
    [4, steps(keepAnHour, deaths, halfAnHour, scheduleA, claim, anyEnd, halfAnHour, lookAtLetters)],
    [2, steps(clear, scheduleA, waitForA, crash)],
    // Progress comes from a lease that is then lost, and from the next.
    [
      2,
      steps(
        clear,
        scheduleA,
        just({ ...claimAll, leaseMs: 0 }),
        progress(0),
        claim,
        progress(1),
        progress(0),
        fc.oneof(cancelA, scheduleA, anyEnd),
      ),
    ],
    // A series that was moved loses its leases.
    [1, steps(clear, repeat, call('reschedule', { id: just(SERIES_ID), due }), crash)],
    [4, steps(repeat, waitForSeries, claim, fc.array(repeat, { maxLength: 2 }), anyEnd)],
    [2, steps(repeat, waitForSeries, claim, lastOccurrence)],
    // An attempt is cancelled or superseded before it ends.
    [3, steps(scheduleA, claim, waitForA, list(fc.oneof(cancelA, scheduleA, waitForA), 3), anyEnd)],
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
    [1, endings],
    [1, lookAtAll],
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
