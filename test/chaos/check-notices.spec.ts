import { call, created, occurrence, ONE, run, verdictOn } from './made-up.js';
import { ATTEMPTS, EXPIRING, failureOf, LEASE_MS, MAX_LOST_LEASES } from './plan.mjs';

const FAILS = { isDone: false, lasts: 5 };
const BY_LEASES = { error: 'The lease was lost 5 times.' };
const LEASES_MS = MAX_LOST_LEASES * LEASE_MS;
const SERIES = { topic: 'series', id: 'steady' };
const EXPIRES = { topic: EXPIRING.topic };

/** The error of the attempt that was claimed at this time. Unless told otherwise, that is 10. */
const thrownBy = (claimedAt) => ({ error: failureOf(ONE.id, `t${claimedAt}`) });
const died = (fields = {}) => ({ is: 'died', ...ONE, at: 16, ...thrownBy(10), ...fields });
const notice = (fields = {}) => ({
  ...{ is: 'notice', ...ONE, at: 100, n: 0, attempt: 1, isDone: true },
  ...{ ...thrownBy(10), ...fields },
});
const replayed = (at) => ({ is: 'replayed', ...ONE, from: at, at: at + 1 });

const letter = { is: 'dead', ...ONE, n: 0 };
const fatal = (fields = {}) => [
  ...created({ behaviour: 'fatal', ...fields }),
  ...run(0, 10, { ...FAILS, ...fields }),
];
const death = [...fatal(), died()];
const poison = [...created(), ...run(0, 10, { lasts: Infinity }), letter];
const cancelled = call('cancel', 1, 20, 'cancelled');
const scheduledAgain = [...call('schedule', 1, 20, 'created'), ...run(1, 30)];
const diesAgain = [replayed(20), ...run(0, 30, FAILS), died(thrownBy(30)), letter];

describe('the chaos checker, on notices', () => {
  it.each([
    ['a dead letter', [death, letter]],
    ['a dead letter that was then cancelled', [death, cancelled]],
    ['a dead letter whose id was scheduled again', [death, scheduledAgain]],
    ['a death by lost leases', [poison, died(BY_LEASES)]],
    ['a notice that failed and was not retried', [death, letter, notice({ isDone: false })]],
    ['the second death of a message', [death, diesAgain, notice(), notice()]],
    ['a failed occurrence', [occurrence(0, FAILS), died({ ...SERIES, ...thrownBy(0) })]],
  ])('reports "no notice" for %s', (_case, events) => {
    expect(verdictOn(events).kinds).toEqual(['no notice']);
  });

  it('reports "lost" for a death without a notice where dead letters expire', () => {
    expect(verdictOn(fatal(EXPIRES)).kinds).toEqual(['lost']);
  });

  it.each([
    ['an id that nobody scheduled', [notice(BY_LEASES)]],
    ['an attempt that never ran', [created(), cancelled, notice()]],
    ['a success', [created({ behaviour: 'fatal' }), run(0, 10), notice()]],
    ['a failure with attempts left', [created(), run(0, 10, FAILS), cancelled, notice()]],
    ['a message that ran again with no replay', [fatal(), run(0, 30), notice()]],
    ['an attempt that had been cancelled', [fatal(), call('cancel', 1, 12, 'running'), notice()]],
    [
      'an attempt that had been superseded',
      [fatal(), call('schedule', 1, 12, 'created'), run(1, 30), notice()],
    ],
    ['an occurrence that succeeded', [occurrence(0), notice({ ...SERIES, ...thrownBy(0) })]],
    ['lost leases that had no time', [poison, notice({ ...BY_LEASES, at: 9 + LEASES_MS })]],
    [
      'lost leases of a message that was acknowledged',
      [created(), run(0, 10, { isAcked: true }), notice({ ...BY_LEASES, at: 2 * LEASES_MS })],
    ],
    [
      'lost leases of a message that was cancelled first',
      [created(), cancelled, notice({ ...BY_LEASES, at: 2 * LEASES_MS })],
    ],
    [
      'lost leases of a message that was refused',
      [call('schedule', 0, 0, 'not-applied'), notice({ ...BY_LEASES, at: 2 * LEASES_MS })],
    ],
  ])('reports "notice without a death" for %s', (_case, events) => {
    expect(verdictOn(events).kinds).toEqual(['notice without a death']);
  });

  it.each([
    ["the payload of the id's next message", { n: 1 }],
    ['another attempt', { attempt: 2 }],
    ['another group', { group: 'g' }],
  ])('reports "wrong notice" for %s', (_case, fields) => {
    expect(verdictOn([death, scheduledAgain, notice(fields)]).kinds).toEqual(['wrong notice']);
  });

  it.each([
    [
      'a notice that fails, and then comes twice',
      [death, died(), letter, notice({ isDone: false }), notice(), notice()],
      { deaths: 1, notices: 1, noticesFailed: 1, noticesRepeated: 1 },
    ],
    [
      'a notice after the last attempt, with its group',
      [
        created({ placement: { group: 'g' } }),
        run(0, 10, { ...FAILS, attempt: ATTEMPTS }),
        [died(), letter, notice({ attempt: ATTEMPTS, group: 'g' })],
      ],
      { deaths: 1, notices: 1, deathsOverwritten: 0 },
    ],
    [
      'a notice that outlives its dead letter',
      [death, cancelled, notice()],
      { deathsOverwritten: 1, noticesOutliving: 1 },
    ],
    [
      'a notice for each death of a replayed message',
      [death, diesAgain, notice(), notice(thrownBy(30))],
      { deaths: 2, notices: 2 },
    ],
    [
      'a notice as soon as five leases can have been lost',
      [poison, died(BY_LEASES), notice({ ...BY_LEASES, at: 10 + LEASES_MS })],
      { deaths: 1, deathsByLeases: 1, notices: 1 },
    ],
    [
      'a notice of a death whose reply was lost',
      [fatal(), cancelled, notice()],
      { deaths: 0, notices: 1, noticesAlone: 1 },
    ],
    [
      'a notice in place of a dead letter that has expired',
      [fatal(EXPIRES), notice(EXPIRES)],
      { dead: 1 },
    ],
    [
      'a notice that was dropped for losing five leases itself',
      [death, letter, { is: 'notice dropped', ...ONE }],
      { deaths: 1, notices: 0, noticesDropped: 1 },
    ],
  ])('accepts %s', (_case, events, figures) => {
    expect(verdictOn(events)).toMatchObject({ kinds: [], figures });
  });
});
