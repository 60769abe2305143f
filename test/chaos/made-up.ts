// The parts of made-up histories, for the checker's own tests.
import { Checker } from './checker.mjs';
import { SERIES } from './plan.mjs';

export const ONE = { topic: 'plain', id: 'x' };
const CALM_AT = 100 * SERIES.everyMs;

/** A call made at `at` and answered a millisecond later, or never if it has no result. */
export const call = (op, n, at, result?, fields = {}) => [
  { is: 'call', ...ONE, by: 'p0', op, n, at, delayMs: 0, ...fields },
  ...(result ? [{ is: 'answer', ...ONE, n, at: at + 1, result, ...fields }] : []),
];
export const created = (fields = {}) => call('schedule', 0, 0, 'created', fields);

/** An attempt claimed at `claimedAt`. With `lasts: Infinity`, its process was killed. */
export function run(n, claimedAt, { lasts = 1, isDone = true, isAcked = false, ...fields } = {}) {
  const { at = claimedAt } = fields;
  const own = { ...ONE, by: 'c2', token: `t${claimedAt}`, ...fields };
  return [
    { is: 'start', n, claimedAt, dueAt: 0, attempt: 1, lostLeases: 0, ...own, at },
    ...(lasts < Infinity ? [{ is: 'end', ...own, at: at + lasts, isDone }] : []),
    ...(isAcked ? [{ is: 'ack', ...own, at: at + lasts }] : []),
  ];
}

export const occurrence = (dueAt, fields = {}) =>
  run(undefined, fields.claimedAt ?? dueAt, { topic: 'series', id: 'steady', dueAt, ...fields });
export const trouble = (on, from, at, kind = 'replies lost') => ({
  is: 'trouble',
  kind,
  on,
  from,
  at,
});

/** Unless `faults` says otherwise, they strike all the time, so that any call may fail. */
export function verdictOn(
  events,
  { liveSeries = SERIES.ids, faults = [trouble('redis', 0, CALM_AT)] } = {},
) {
  const checker = new Checker();
  const series = liveSeries.flatMap((id) => occurrence(CALM_AT, { id }));
  for (const event of [events, faults, { is: 'calm', at: CALM_AT }, series].flat(2))
    checker.add(event);
  const { violations, figures } = checker.verdict();
  return { kinds: violations.map(({ kind }) => kind), figures };
}
