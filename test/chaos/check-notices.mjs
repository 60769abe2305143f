// A death and its notice are paired by the id and the error, whose text names the attempt that threw.
import { isStored, isUnknown } from './check-message.mjs';
import { placeOf } from './group-attempts.mjs';
import { ATTEMPTS, LEASE_MS, MAX_LOST_LEASES, readFailure } from './plan.mjs';

const isByLeases = ({ error }) => /lease was lost/.test(error);
/** An id's deaths by lost leases cannot be told apart, and count as one. */
const causeOf = (event) => (isByLeases(event) ? 'leases' : event.error);
const hasRemoved = (call) =>
  call.op === 'cancel' ? ['cancelled', 'running'].includes(call.result) : isStored(call);

/** The earliest that `run`'s error can have ended its message, or `Infinity` if it cannot have. */
function earliestByFailure(run, stored, { runs, replays }) {
  if (stored.behaviour !== 'fatal' && run.attempt < ATTEMPTS) return Infinity;
  const next = runs.find(({ n, claimedAt }) => n === run.n && claimedAt > run.claimedAt);
  const isBetween = ({ from, at }) => from <= next.claimedAt && at >= run.claimedAt;
  return next && !replays.some(isBetween) ? Infinity : run.endedAt;
}

/** The same for lost leases. A claim whose reply was lost is not in the history, but took a lease's time. */
function earliestByLeases(stored, { runs, replays }) {
  // After a replay, a run may belong to the message's next life.
  const own = replays.length > 0 ? [] : runs.filter(({ n }) => n === stored.n);
  if (own.some(({ isAcked }) => isAcked)) return Infinity;
  const { claimedAt, lostLeases } = own.at(-1) ?? { claimedAt: stored.at, lostLeases: 0 };
  return claimedAt + (MAX_LOST_LEASES - lostLeases) * LEASE_MS;
}

function* checkNotice(notice, message) {
  const { calls, runs } = message;
  const run = runs.find(({ token }) => token === readFailure(notice.error)?.token);
  if (!isByLeases(notice) && run?.isDone !== false) return yield 'notice without a death';
  // Any failure may end an occurrence, and a later claim may be what does it.
  if (notice.topic === 'series') return;

  const { n } = run ?? notice;
  const stored = calls.find((call) => call.op === 'schedule' && call.n === n);
  if (!stored || !(isStored(stored) || isUnknown(stored))) return yield 'notice without a death';
  const diedAt = run ? earliestByFailure(run, stored, message) : earliestByLeases(stored, message);
  const wasGone = calls.some((call) => call.n > n && hasRemoved(call) && call.answeredAt < diedAt);
  if (notice.at < diedAt || wasGone) return yield 'notice without a death';

  const isRight =
    notice.n === n &&
    (notice.group ?? null) === placeOf(stored).group &&
    (!run || notice.attempt === run.attempt);
  if (!isRight) yield 'wrong notice';
}

/** Counts a death whose id was scheduled again or cancelled afterwards. */
function countLaterCall(death, handled, { calls }, figures) {
  const later = calls.find((call) => call.n > handled.n && hasRemoved(call) && call.at > death.at);
  if (!later) return;
  figures.deathsOverwritten++;
  if (later.answeredAt < handled.at) figures.noticesOutliving++;
}

/** What is wrong with the notices of one id. It also counts them, and its deaths. */
export function* checkNotices(message, figures) {
  const { deaths, notices, isNoticeDropped } = message;
  for (const notice of notices) yield* checkNotice(notice, message);

  const handled = notices.filter(({ isDone }) => isDone).sort((a, b) => a.at - b.at);
  const causes = new Set(handled.map(causeOf));
  figures.notices += causes.size;
  figures.noticesFailed += notices.length - handled.length;
  figures.noticesRepeated += handled.length - causes.size;

  // A death may have been seen several times: in a reply, and then as a dead letter.
  deaths.sort((a, b) => a.at - b.at);
  for (const cause of new Set(deaths.map(causeOf))) {
    const [death, notice] = [deaths, handled].map((all) =>
      all.find((one) => causeOf(one) === cause),
    );
    causes.delete(cause);
    figures.deaths++;
    if (isByLeases(death)) figures.deathsByLeases++;
    if (notice) countLaterCall(death, notice, message, figures);
    else if (isNoticeDropped) figures.noticesDropped++;
    else yield 'no notice';
  }
  figures.noticesAlone += causes.size;
}
