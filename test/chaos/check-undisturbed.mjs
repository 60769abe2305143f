// What must go right when no fault struck. Each check has time to spare, and excuses a failure if
// the machine's own stalls used up a good part of that.
import { BLOCK_MS, COMMAND_TIMEOUT_MS, LEASE_MS, SLOW_ROUND_TRIP_MS } from './plan.mjs';

/** An id with more calls unanswered is busy, and its calls may run out of time behind each other. */
export const MAX_CALLS_AHEAD = 2;
export const CALL_STALL_MS =
  (COMMAND_TIMEOUT_MS - (MAX_CALLS_AHEAD + 1) * SLOW_ROUND_TRIP_MS.most) / 2;
/** A lease is promised to outlast one block of two thirds of its length. */
export const RUN_STALL_MS = ((2 / 3) * LEASE_MS - BLOCK_MS.most) / 2;

function* checkCalls({ calls }, troubles, figures) {
  let ahead = [];
  for (const call of calls) {
    const { by, at, answeredAt, result } = call;
    ahead = ahead.filter(({ answeredAt = Infinity }) => answeredAt >= at);
    const isBusy = ahead.push(call) - 1 > MAX_CALLS_AHEAD;
    if (isBusy || result === undefined || troubles.wasStruck(by, at, answeredAt)) continue;

    figures.undisturbedCalls++;
    if (result !== 'unknown' && result !== 'not-applied') continue;
    if (troubles.stalledMs(by, at, answeredAt) > CALL_STALL_MS) figures.excused++;
    else yield ['failed without a fault', call];
  }
}

function* checkSuccesses({ runs, deadN }, troubles, figures) {
  for (const [index, run] of runs.entries()) {
    if (!run.isDone) continue;
    // The process counts its lease from its request. Its ack has at most one lease in which to land.
    const span = [run.by, run.claimedAt - LEASE_MS, run.endedAt + LEASE_MS];
    if (troubles.wasStruck(...span)) continue;

    figures.undisturbedRuns++;
    if (run.topic === 'blocking') figures.undisturbedBlocks++;
    const next = runs.find(({ n }, at) => at > index && n === run.n);
    if (!next && deadN !== run.n) continue;
    if (troubles.stalledMs(...span) > RUN_STALL_MS) figures.excused++;
    else yield [next ? 'run again without a fault' : 'dead after its success', { run, next }];
  }
}

/** Yields the kind and the evidence of each violation in the history of one id. */
export function* checkUndisturbed(message, troubles, figures) {
  yield* checkCalls(message, troubles, figures);
  yield* checkSuccesses(message, troubles, figures);
}
