// A pool is judged by when its handlers were really called, as each read the machine's clock.
import { LEASE_MS, POOL } from './plan.mjs';

const { concurrency, rateLimit } = POOL.limits;

const FREEZES = ['consumer frozen', 'consumer stalled', 'declarer stalled'];

/**
 * After a freeze the library hands back what it had claimed. So this one struck between that check
 * and the handler's first line, where nothing can stop the start, and its permit may have lapsed.
 */
const wasFrozen = ({ by, claimedAt, at }, freezes) =>
  at - claimedAt >= LEASE_MS &&
  freezes.some((one) => one.on === by && one.from <= at && one.at >= claimedAt + LEASE_MS);

function* checkRate(runs, troubles, figures) {
  const freezes = troubles.ofKind(...FREEZES);
  const starts = runs.filter((run) => !wasFrozen(run, freezes)).map(({ at }) => at);
  figures.poolStartsFrozen += runs.length - starts.length;
  for (const [index, ms] of starts.entries()) {
    const isWithin = (count) => ms - starts[index - count] < rateLimit.per;
    if (isWithin(rateLimit.max)) yield ["over the pool's rate limit", ms];
    else if (isWithin(rateLimit.max - 1)) figures.poolWindowsFilled++;
  }
}

/** A killed process never ends its calls, so the one that replaces it is another `caller`. */
function* checkConcurrency(runs, figures) {
  const byCaller = new Map();
  for (const run of runs) {
    const all = [...(byCaller.get(run.caller) ?? []), run];
    const running = all.filter(({ endedAt = Infinity }) => endedAt > run.at);
    byCaller.set(run.caller, running);
    if (running.length > concurrency) yield ["over the pool's concurrency", running];
    if (running.length === concurrency) figures.poolsFilled++;
  }
}

/** Takes the runs of all the pool's topics. Yields the kind and the evidence of each violation. */
export function* checkPool(runs, troubles, figures) {
  const inOrder = runs.toSorted((a, b) => a.at - b.at);
  figures.poolStarts += runs.length;
  yield* checkRate(inOrder, troubles, figures);
  yield* checkConcurrency(inOrder, figures);
}
