// What the history of one id proves about its attempts. A claim whose reply was lost is not in the
// history, and a call takes effect at some time before its answer. So each span here is the part
// that is certain, and the true one may be longer.
import { ATTEMPTS, LEASE_MS, MAX_LOST_LEASES } from './plan.mjs';

const changedNothing = ({ result }) => ['not-applied', 'kept', 'missing'].includes(result);
const answerOf = ({ answeredAt = Infinity }) => answeredAt;

/** From a `schedule`'s options or from a claim, which name no group in different ways. */
export const placeOf = ({ placement }) => ({
  group: placement?.group || null,
  priority: placement?.priority ?? 3,
});

function attemptOf(claim, { calls, runs }) {
  const { id, n, claimedAt, renewedAt = claimedAt, dueAt, lostLeases } = claim;
  const stored = calls.find((call) => call.op === 'schedule' && call.n === n);
  const run = runs.find(({ token }) => token === claim.token);
  // One whose handler never started may have been handed back at once.
  const { endedAt = Infinity, isDone, attempt } = run ?? { endedAt: claimedAt };
  const isLast = isDone || stored?.behaviour === 'fatal' || attempt >= ATTEMPTS;
  return {
    ...{ id, n, claimedAt, dueAt, lostLeases, stored, ...placeOf(claim) },
    runsUntil: Math.min(endedAt, Math.max(claimedAt, renewedAt) + LEASE_MS),
    /** Its outcome ends the message, if that reaches Redis in time. */
    isFinal: Boolean(run?.endedAt !== undefined && isLast),
  };
}

/** Until when an ordered group is this message's. `next` is the same message's next attempt. */
function holdsUntil({ n, claimedAt, lostLeases, isFinal }, next, { calls, replays }) {
  // To be claimed again, it cannot have let go in between, unless it was dead and replayed.
  const isBetween = ({ from, at }) => from <= next.claimedAt && at >= claimedAt;
  if (next && !replays.some(isBetween)) return next.claimedAt;
  if (isFinal) return claimedAt;
  const removal = calls.find(
    (call) => call.n > n && call.op !== 'reschedule' && !changedNothing(call),
  );
  const earliestDeathAt = claimedAt + (MAX_LOST_LEASES - lostLeases) * LEASE_MS;
  return Math.min(removal?.at ?? Infinity, earliestDeathAt, next?.claimedAt ?? Infinity);
}

/** Since when a message had been due and pending, at its first claim. */
function waitsSince({ n, claimedAt, dueAt, stored }, { calls }) {
  if (!stored) return Infinity;
  // A successor is not pending until the attempt before it ends, and that may not be in the history.
  const mayHaveRun = (call) =>
    call.n < n && call.op !== 'cancel' && call.at + call.delayMs <= answerOf(stored);
  if (calls.some(mayHaveRun)) return Infinity;
  const moves = calls.filter(
    (call) => call.n > n && call.op === 'reschedule' && call.at <= claimedAt,
  );
  return Math.max(dueAt, ...[stored, ...moves].map(answerOf));
}

export const inClaimOrder = (a, b) =>
  a.claimedAt - b.claimedAt || a.runsUntil - b.runsUntil || a.isFinal - b.isFinal;

export function attemptsOf(message) {
  const attempts = message.claims.map((claim) => attemptOf(claim, message)).sort(inClaimOrder);
  return attempts.map((attempt, index) => {
    const previous = attempts.findLast(({ n }, at) => at < index && n === attempt.n);
    const next = attempts.find(({ n }, at) => at > index && n === attempt.n);
    const isFirst = !previous && attempt.lostLeases === 0;
    return {
      ...attempt,
      holdsUntil: holdsUntil(attempt, next, message),
      waitsSince: isFirst ? waitsSince(attempt, message) : Infinity,
      /** It carries on a message that has started, and is neither new nor replayed. */
      isResumed: attempt.lostLeases > 0 || previous?.isFinal === false,
    };
  });
}
