// The comparisons made most often use node:assert, which is many times quicker than `expect`.
import { deepStrictEqual as same } from 'node:assert';
import { withHeaders } from './bodies.js';

export { same };

export function expectWithin(ms, { from, to }) {
  if (!(ms >= from && ms <= to)) throw new Error(`The time ${ms} is not in ${from}..${to}.`);
}

/** The stores' own notes, which the model judges by the due times and occurrences that they give. */
const NOTES = { cap: undefined, occurrenceInHand: undefined };

export const headersOf = (body) => ({ ...withHeaders(body, NOTES).headers });

const textOf = (bytes) => bytes?.toString('latin1');

const plain = ({ id, body, attempt, lastError, placement }) => ({
  id,
  payload: textOf(body.bytes),
  headers: headersOf(body),
  corrupt: body.corrupt,
  attempt,
  lastError,
  placement: placement && { ...placement },
});

export function expectMessage(actual, expected) {
  same(plain(actual), plain(expected));
  expectWithin(actual.dueAtMs, expected.due);
}

export function expectFound(id, actual, expected) {
  same([id, actual?.state], [id, expected?.state]);
  if (!expected) return;
  expectMessage(actual, expected.message);
  const progressOf = ({ progress }) => ({ id, progress: progress && [textOf(progress.bytes)] });
  same(progressOf(actual), progressOf(expected));
}

export function expectScheduled(id, actual, { status, due }) {
  same([actual.id, actual.status], [id, status]);
  expectWithin(actual.dueAt.getTime(), due);
}

/** Fails with the rule's name and whatever breaks it. */
export const expectNone = (rule, offenders) => same({ [rule]: [...offenders] }, { [rule]: [] });

export function expectEnding(id, actual, expected) {
  same([id, actual?.outcome, actual?.attempt], [id, expected?.outcome, expected?.attempt]);
  if (!expected) return;
  const { group, error, result, payload, startedAtMs } = actual;
  same(
    {
      id,
      group,
      error,
      result: textOf(result?.bytes),
      payload: textOf(payload?.bytes),
      hasStarted: startedAtMs !== undefined,
    },
    {
      id,
      group: expected.group || undefined,
      error: expected.error,
      result: textOf(expected.result),
      payload: textOf(expected.payload),
      hasStarted: !!expected.started,
    },
  );
  expectWithin(actual.dueAtMs, expected.due);
  if (expected.started) expectWithin(startedAtMs, expected.started);
  expectWithin(actual.endedAtMs, expected.ended);
}

export const byId = (items) => items.toSorted((a, b) => a.id.localeCompare(b.id));
