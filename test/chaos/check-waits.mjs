// A wait has an `n` among the calls on its id, and its ending has the `n` of the message that ended.
import { isStored, isUnknown } from './check-message.mjs';
import { ATTEMPTS, COMMAND_TIMEOUT_MS, LEASE_MS, MAX_LOST_LEASES, paddingOf } from './plan.mjs';

/** How long a wait may outlast its timeout, beyond the machine's known stalls. */
export const OVERDUE_MS = 5000;
/** With no fault, news of an ending takes less than this. */
export const NEWS_MS = COMMAND_TIMEOUT_MS;

const mayHaveApplied = (call) =>
  isUnknown(call) || !['not-applied', 'kept', 'missing'].includes(call.result);

/** Whether the message can have ended as the wait was told. */
function isTrue({ ending, answeredAt }, stored, { calls, runs }) {
  const { outcome, n, token, padding } = ending;
  if (outcome === 'cancelled') {
    const cancels = calls.filter((call) => call.op === 'cancel' && mayHaveApplied(call));
    return cancels.some((call) => call.n > n && call.at <= answeredAt);
  }
  if (outcome === 'dead' && !token) return answeredAt >= stored.at + MAX_LOST_LEASES * LEASE_MS;
  const run = runs.find((one) => one.token === token && one.n === n && one.endedAt <= answeredAt);
  if (outcome === 'completed') return run?.isDone && padding === paddingOf(stored.behaviour);
  return run?.isDone === false && (stored.behaviour === 'fatal' || run.attempt >= ATTEMPTS);
}

function* checkEnding(wait, message, figures) {
  const { calls, runs, waits } = message;
  const { outcome, n, token, endedAt } = wait.ending;
  const stored = calls.find((call) => call.op === 'schedule' && call.n === n);
  if (!stored || !mayHaveApplied(stored) || !isTrue(wait, stored, message)) {
    return yield 'wait gave a false ending';
  }
  // One that came after the wait counts if it left the id with something to run.
  const isAwaited = (call) => call.n < wait.n || call.answeredAt < endedAt;
  if (calls.some((call) => call.n > n && isStored(call) && isAwaited(call))) {
    return yield "wait gave an earlier message's ending";
  }

  if (waits.some((one) => one.ending?.n < n && one.answeredAt < wait.at))
    figures.waitsOnReusedIds++;
  if (outcome === 'dead') figures.waitsDead++;
  if (outcome === 'cancelled') figures.waitsCancelled++;
  if (outcome !== 'completed') return;
  figures.waitsCompleted++;
  if (stored.behaviour === 'large') figures.waitsLarge++;
  if (runs.find((run) => run.token === token).attempt > 1) figures.waitsRetried++;
}

/** A timeout must not hide news that was lost. */
function* checkTimeout({ by, at, answeredAt }, { calls, runs }, troubles) {
  const last = calls.findLast((call) => call.op === 'schedule' && call.at <= answeredAt);
  const { ackedAt } = runs.find((run) => run.n === last?.n && run.isAcked) ?? {};
  const silentMs = answeredAt - Math.max(at, ackedAt) - troubles.stalledMs(by, at, answeredAt);
  if (silentMs > NEWS_MS && !troubles.wasStruck(by, at, answeredAt)) yield 'wait was not told';
}

/** A full Redis records no ending. For a while after that, any id with none may have lost it. */
function* checkNoEnding({ n, code, answeredAt }, { calls }, troubles, figures) {
  const earlier = calls.filter((call) => call.n < n);
  const isConfirmed = earlier.some((call) => isStored(call) || call.result === 'kept');
  if (!code && !isConfirmed) return;
  const since = earlier.findLast(isStored)?.at ?? -Infinity;
  const wasFull = ({ from, at }) => from <= answeredAt && at >= since;
  if (code && troubles.ofKind('Redis out of memory').some(wasFull)) figures.waitsUnrecorded++;
  else yield 'wait found no ending';
}

function* checkWait(wait, message, troubles, figures) {
  const { by, at, timeoutMs, answeredAt, ending, code } = wait;
  const kills = troubles.ofKind('killed').filter(({ on, from }) => on === by && from >= at);
  const overAt = answeredAt ?? Math.min(...kills.map(({ from }) => from));
  const lateMs = overAt - at - timeoutMs - troubles.stalledMs(by, at, overAt);
  if (lateMs > OVERDUE_MS) yield 'wait did not end';
  if (answeredAt === undefined) return;

  if (ending) yield* checkEnding(wait, message, figures);
  else if (!code || code === 'ENDING_LOST') yield* checkNoEnding(wait, message, troubles, figures);
  else if (code !== 'WAIT_TIMED_OUT') yield 'wait failed';
  else {
    figures.waitsTimedOut++;
    yield* checkTimeout(wait, message, troubles);
  }
}

/** Yields the kind and the evidence of each violation among the waits on one id. */
export function* checkWaits(message, troubles, figures) {
  const { waits, calls, runs } = message;
  figures.waits += waits.length;
  for (const wait of waits) {
    for (const kind of checkWait(wait, message, troubles, figures))
      yield [kind, { wait, calls, runs }];
  }
}
