// The comparisons made most often use node:assert, which is many times quicker than `expect`.
import { deepStrictEqual as same } from 'node:assert';

export { same };

export function expectWithin(ms, { from, to }) {
  if (!(ms >= from && ms <= to)) throw new Error(`The time ${ms} is not in ${from}..${to}.`);
}

const plain = ({ id, body, attempt, lastError, placement }) => ({
  id,
  payload: body.bytes?.toString('latin1'),
  headers: { ...body.headers },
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
  if (expected) expectMessage(actual, expected.message);
}

export function expectScheduled(id, actual, { status, due }) {
  same([actual.id, actual.status], [id, status]);
  expectWithin(actual.dueAt.getTime(), due);
}

/** Fails with the rule's name and whatever breaks it. */
export const expectNone = (rule, offenders) => same({ [rule]: [...offenders] }, { [rule]: [] });

export const byId = (items) => items.toSorted((a, b) => a.id.localeCompare(b.id));
