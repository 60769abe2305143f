// No fault excuses any of these. Times are whole milliseconds, so only a strict difference proves an order.
import { attemptsOf, inClaimOrder, placeOf } from './group-attempts.mjs';
import { limitsOf } from './plan.mjs';

function* checkConcurrency(attempts, { concurrency }, figures) {
  let running = [];
  for (const attempt of attempts) {
    running = [...running.filter(({ runsUntil }) => runsUntil > attempt.claimedAt), attempt];
    if (running.length > concurrency) yield ["over a group's concurrency", running];
    // Every attempt takes the only slot, which shows nothing.
    if (running.length === concurrency && concurrency > 1) figures.groupsFilled++;
  }
}

function* checkRate(attempts, { rateLimit }, figures) {
  if (!rateLimit) return;
  const { max, per } = rateLimit;
  for (const [at, attempt] of attempts.entries()) {
    const isWithin = (count) => attempt.claimedAt - attempts[at - count]?.claimedAt < per;
    if (isWithin(max)) yield ["over a group's rate limit", attempts.slice(at - max, at + 1)];
    if (isWithin(max - 1)) figures.windowsFilled++;
  }
}

/** Between a message's attempts. During them, the group's concurrency of 1 says the same. */
function* checkHolds(attempts, { ordered }, figures) {
  if (!ordered) return;
  for (const [index, holder] of attempts.entries()) {
    if (holder.holdsUntil > holder.runsUntil) figures.holds++;
    for (let at = index + 1; attempts[at]?.claimedAt < holder.holdsUntil; at++) {
      const { claimedAt } = attempts[at];
      if (claimedAt > holder.claimedAt && claimedAt >= holder.runsUntil) {
        yield ['started in a held group', { holder, started: attempts[at] }];
      }
    }
  }
}

/** Whatever was claimed while a message waited must have been ahead of it, or held the group. */
function* checkOrder(attempts, { ordered }, figures) {
  for (const [index, waiting] of attempts.entries()) {
    for (let at = index - 1; attempts[at]?.claimedAt > waiting.waitsSince; at--) {
      const started = attempts[at];
      if (started.claimedAt === waiting.claimedAt || (ordered && started.isResumed)) continue;
      figures.orderedPairs++;
      const behindBy = started.priority - waiting.priority || started.dueAt - waiting.dueAt;
      if (behindBy > 0) yield ['out of order in its group', { waiting, started }];
    }
  }
}

function* checkPlace(attempt, { calls }, figures) {
  if (!attempt.stored) return;
  const { group, priority } = placeOf(attempt.stored);
  if (group !== attempt.group || priority !== attempt.priority) {
    yield ['wrong group or priority', attempt];
  }
  const before = calls.findLast(({ op, n }) => op === 'schedule' && n < attempt.n);
  if (before && placeOf(before).group !== group) figures.moved++;
}

/** A group that began in one of the spans, up to that span's end. An older one may be over its limits. */
function boundPart(attempts, spans) {
  const beganAt = Math.min(...attempts.map(({ stored }) => stored?.at ?? -Infinity));
  const span = spans.find(({ from, until }) => from < beganAt && beganAt < until);
  return span ? attempts.filter(({ claimedAt }) => claimedAt < span.until) : [];
}

/**
 * Yields the kind and the evidence of each violation in the histories of one topic's ids. With
 * `spans`, its limits bind only during those.
 */
export function* checkGroups(topic, messages, figures, spans) {
  const groups = new Map();
  for (const message of messages) {
    for (const attempt of attemptsOf(message)) {
      yield* checkPlace(attempt, message, figures);
      if (!groups.has(attempt.group)) groups.set(attempt.group, []);
      groups.get(attempt.group).push(attempt);
      figures.groupClaims++;
      if (attempt.lostLeases > 0) figures.groupLeasesLost++;
    }
  }

  figures.groups += groups.size;
  for (const [group, all] of groups) {
    const attempts = (spans ? boundPart(all, spans) : all).sort(inClaimOrder);
    for (const check of [checkConcurrency, checkRate, checkHolds, checkOrder]) {
      yield* check(attempts, limitsOf(topic, group), figures);
    }
  }
}
