import fc from 'fast-check';
import { configure, placement, step as groupStep } from './group-steps.js';
import {
  claimAll,
  due,
  error,
  exactly,
  id,
  IDS,
  LETTER_ID,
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

const DEAD = exactly({ kind: fc.constant('dead'), error });
const end = (id, outcome) => exactly({ id: fc.constant(id), outcome, ...seriesEnding });
const settle = (...endings) => tagged('settle', { endings: fc.tuple(...endings) });
const call = (op, fields) => tagged(op, fields).map(one);
const steps = (...parts) => fc.tuple(...parts).map((all) => all.flat());
const claim = fc.constant(claimAll);

/** Each way to meet a dead letter. None of them may see one that has expired. */
const lookAtLetters = fc.oneof(
  call('cancel', { id }),
  call('replay', { id }),
  call('schedule', { id, due, keep: fc.boolean() }),
  tagged('list', { state: fc.constant('dead'), cut: fc.nat(3) }),
  tagged('replayAll'),
  tagged('purge', { state: fc.constant('dead') }),
  tagged('scan', { selection: fc.constant({ idPrefix: '' }) }),
  tagged('cancelAll', { selection: exactly({ idPrefix: fc.constantFrom('', 's') }) }),
);

/** Runs of steps that chance alone seldom puts together. */
function episodesWith(placement) {
  const fields = { due: fc.constant(OVERDUE), hasContext: fc.boolean(), placement };
  const a = { id: fc.constant('a') };
  const scheduleA = call('schedule', { ...a, ...fields });
  const repeat = call('repeat', { ...fields, rule });
  const fill = tagged('fill', { due: fields.due, placements: list(placement, 3) });
  const deaths = fc
    .subarray(
      IDS.filter((id) => id !== LETTER_ID),
      { minLength: 1 },
    )
    .chain((ids) => settle(...ids.map((id) => end(id, DEAD))));
  const crash = fc.constant({ op: 'crashLoop', times: 6 });
  const cancelA = call('cancel', a);
  const delay = fc.constantFrom(0, 0, YEAR_MS, 2 * YEAR_MS).map((ms) => ({ kind: 'delay', ms }));
  const debounce = call('schedule', { ...a, due: delay, slackMs, placement });
  const release = settle(end('a', fc.constant({ kind: 'release' })));
  const endA = settle(end('a', outcome));

  return weighted(
    [3, steps(fill, claim, deaths, fc.oneof(age, age, track), lookAtLetters)],
    // Letters of two ages.
    [2, steps(fill, claim, settle(end(LETTER_ID, DEAD)), age, deaths, age, lookAtLetters)],
    [2, steps(scheduleA, crash)],
    [1, steps(repeat, call('reschedule', { id: fc.constant(SERIES_ID), due }), crash)],
    [3, steps(repeat, claim, list(repeat, 2), settle(end(SERIES_ID, outcome)))],
    [2, steps(repeat, claim, settle(end(SERIES_ID, DEAD)))],
    // An attempt is cancelled or superseded before it ends.
    [3, steps(scheduleA, claim, list(fc.oneof(cancelA, scheduleA), 3), endA)],
    // Something comes between two debounced calls, which may clear the cap.
    [
      5,
      steps(
        debounce,
        fc.oneof(
          debounce,
          cancelA,
          call('reschedule', { ...a, due }),
          call('schedule', { ...a, due, keep: fc.boolean(), placement }),
          steps(claim, release),
          steps(claim, debounce, fc.oneof(debounce, endA)),
        ),
        debounce,
      ),
    ],
  );
}

function scenariosWith(step, placement, openings) {
  const opening = weighted(
    [6, tagged('track', { changes: exactly(settings) })],
    [
      1,
      tagged('claimCarrying', {
        changes: exactly(settings),
        max: fc.constant(1),
        leaseMs: fc.constant(0),
      }),
    ],
  );
  const next = weighted(
    [6, step],
    [6, episodesWith(placement)],
    [2, track],
    [1, age],
    [1, takeNotices],
  );
  // The first steps leave messages from before the topic was tracked.
  return steps(
    fc.array(step, { maxLength: 3 }),
    opening,
    openings,
    list(next, 16).map((all) => all.flat()),
  );
}

export const trackingScenarios = fc.oneof(
  scenariosWith(plainStep, fc.constant(undefined), fc.constant([])),
  scenariosWith(groupStep, placement, fc.array(configure, { maxLength: 1 })),
);
