import { LEASE_MS } from './plan.mjs';

// Times are whole milliseconds on one clock, so only a strict difference proves an order.

export const isStored = ({ result }) => result === 'created' || result === 'replaced';
/** A call with no answer was made by a process that was then killed. */
export const isUnknown = ({ result }) => result === undefined || result === 'unknown';

/** Whether a later call can be why the message that `stored` made was never finished. */
function mayHaveRemoved(call, stored, calls) {
  if (call.op === 'reschedule') return false;
  if (isUnknown(call) || ['cancelled', 'running', 'replaced'].includes(call.result)) return true;
  // `created` takes the place of a message only if that is running or dead, and so was due.
  return call.result === 'created' && call.answeredAt >= earliestOf(stored, calls, -Infinity);
}

/** The earliest that a message claimed at `claimedAt` can have been due. */
function earliestOf(stored, calls, claimedAt) {
  let earliest = stored.at + stored.delayMs;
  for (const call of calls) {
    if (call.n < stored.n || call.op !== 'reschedule') continue;
    const dueAt = call.at + call.delayMs;
    if (call.result === 'rescheduled' && call.answeredAt < claimedAt) earliest = dueAt;
    else if (call.result === 'rescheduled' || isUnknown(call)) earliest = Math.min(earliest, dueAt);
  }
  return earliest;
}

function* checkRun(run, calls) {
  const stored = calls.find(({ op, n }) => op === 'schedule' && n === run.n);
  if (!stored) return yield 'never scheduled';
  if (!isStored(stored) && !isUnknown(stored)) yield `delivered after ${stored.result}`;
  if (run.claimedAt < Math.max(run.dueAt, earliestOf(stored, calls, run.claimedAt))) yield 'early';

  for (const call of calls) {
    if (call.n <= stored.n) continue;
    if (isStored(call) && call.answeredAt < run.claimedAt) yield 'started after it was replaced';
    if (call.op !== 'cancel' || isUnknown(call) || call.result === 'not-applied') continue;
    // A process frozen between its claim and its handler may start late, having lost the lease.
    const heldLease = call.answeredAt < run.at && call.answeredAt < run.claimedAt + LEASE_MS;
    if (call.answeredAt < run.claimedAt || (call.result !== 'running' && heldLease)) {
      yield 'started after cancel';
    }
  }
}

/**
 * After a `cancel` nothing waits under the id. An answer which shows otherwise, before the next
 * `schedule`, proves that an earlier one landed late, even if its message never gets to run.
 */
function* checkAnswers(calls) {
  let isEmpty = false;
  for (const call of calls) {
    if (call.result === 'not-applied') continue;
    const hasFound = ['replaced', 'kept', 'cancelled', 'rescheduled'].includes(call.result);
    if (isEmpty && hasFound) yield 'landed after cancel';
    if (call.op === 'schedule') isEmpty = false;
    else if (call.op === 'cancel' && !isUnknown(call)) isEmpty = true;
  }
}

/** `runs` are in the order of their claims. */
export function* checkLeases(runs) {
  for (let at = 1; at < runs.length; at++) {
    const { claimedAt, endedAt = Infinity } = runs[at - 1];
    if (runs[at].claimedAt < Math.min(endedAt, claimedAt + LEASE_MS)) yield 'overlap';
  }
}

/** What is wrong with the history of one id. It also counts each confirmed message's fate. */
export function* checkMessage({ calls, runs, deadN }, figures) {
  for (const run of runs) yield* checkRun(run, calls);
  yield* checkLeases(runs);
  yield* checkAnswers(calls);

  for (const stored of calls) {
    if (stored.op !== 'schedule') continue;
    const own = runs.filter(({ n }) => n === stored.n);
    const acked = own.find(({ isAcked }) => isAcked);
    // Also what it looks like when an owner that has lost its lease is believed.
    if (own.some((run) => run.claimedAt > acked?.claimedAt)) yield 'claimed after its ack';
    const successes = own.filter(({ isDone }) => isDone).length;
    if (successes > 1) figures.handledAgain++;
    if (own.some(({ lostLeases }) => lostLeases > 0)) figures.redelivered++;
    if (!isStored(stored)) continue;

    figures.confirmed++;
    if (successes > 0) figures.delivered++;
    else if (deadN === stored.n) figures.dead++;
    else if (calls.some((call) => call.n > stored.n && mayHaveRemoved(call, stored, calls))) {
      figures.removed++;
    } else {
      figures.lost++;
      yield 'lost';
    }
  }
}
