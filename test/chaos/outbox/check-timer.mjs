import { checkLeases } from '../check-message.mjs';
import { FAR_MS } from './plan.mjs';

// Times are whole milliseconds on one clock, so only a strict difference proves an order. A write has
// `relayedAt` only if a relay lived to hear that Redis had applied it, which was then or earlier.

const LATE_MS = 1000;
/** Well over the usual error in the estimates of two servers' clocks, and well under `LATE_MS`. */
const CLOCK_ERROR_MS = 500;

const dueOf = ({ at, delayMs }) => at + delayMs;

/** What the later committed writes on its id make of a timer. */
function follow(timer, later) {
  const fate = { earliest: dueOf(timer), moves: 0, movesInTime: 0 };
  for (const write of later) {
    if (write.op !== 'reschedule') return { ...fate, remover: write };
    // Any other move may have come too late, and found the message running or gone.
    const isInTime = write.relayedAt < fate.earliest;
    fate.earliest = isInTime ? dueOf(write) : Math.min(fate.earliest, dueOf(write));
    fate.moves++;
    if (isInTime) fate.movesInTime++;
  }
  return fate;
}

function* checkTimer(timer, later, runs, state, figures) {
  const { earliest, moves, movesInTime, remover } = follow(timer, later);
  const acked = runs.find(({ isAcked }) => isAcked);
  for (const { claimedAt } of runs) {
    if (claimedAt < earliest) yield 'early';
    if (claimedAt > acked?.claimedAt) yield 'came back after its ack';
    const gone = later.find(({ op, relayedAt }) => op !== 'reschedule' && relayedAt < claimedAt);
    if (gone) yield gone.op === 'cancel' ? 'started after cancel' : 'started after it was replaced';
  }
  if (state === 'pending') {
    if (remover) yield remover.op === 'cancel' ? 'outlived its cancel' : 'outlived its replacement';
    else if (timer.delayMs < FAR_MS || moves > 0) yield 'still pending';
  }

  figures.timers++;
  figures.movesInTime += movesInTime;
  if (remover?.op === 'cancel' && remover.relayedAt < earliest) figures.cancelsInTime++;
  if (runs[0] && moves === 0 && !timer.isFixed && timer.relayedAt - timer.writtenAt >= LATE_MS) {
    figures.relayedLate++;
    if (runs[0].dueAt - timer.delayMs - timer.writtenAt < CLOCK_ERROR_MS) figures.dueFromCall++;
  }

  if (runs.some(({ isDone }) => isDone)) figures.fired++;
  else if (remover) figures.removed++;
  else if (state) figures[state === 'dead' ? 'dead' : 'waiting']++;
  else {
    figures.lost++;
    yield 'lost';
  }
}

/** What is wrong with the history of one id. It also counts each timer's fate. */
export function* checkId({ writes, committed, rows, runs, kept }, figures) {
  const inForce = writes.filter(({ n }) => committed.includes(n)).map((write) => ({ ...write }));
  const timers = inForce.filter(({ op }) => op === 'schedule');
  figures.timersRolledBack += writes.filter(({ op }) => op === 'schedule').length - timers.length;
  if (inForce.length < committed.length) yield 'committed with no COMMIT';

  const inTurn = rows.filter(({ key }) => key);
  if (new Set(inTurn.map(({ key }) => key)).size < inTurn.length) yield 'applied twice';
  for (const { op, calledAt, at } of rows) {
    // Of two like writes in one millisecond, this takes the first, which is relayed no later. A row that
    // is sent as the cancel which overrules it counts for that cancel.
    const write = inForce.find((one) => one.op === op && one.writtenAt >= calledAt);
    if (write) write.relayedAt = Math.min(write.relayedAt ?? at, at);
  }

  const isOfTimer = ({ n }) => timers.some((timer) => timer.n === n);
  if (!runs.every(isOfTimer)) yield 'fired though rolled back';
  if (kept && !isOfTimer(kept)) yield 'stored though rolled back';
  runs.sort(
    (a, b) => a.claimedAt - b.claimedAt || (a.endedAt ?? Infinity) - (b.endedAt ?? Infinity),
  );
  yield* checkLeases(runs);

  for (const timer of timers) {
    const later = inForce.filter(({ n }) => n > timer.n);
    const own = runs.filter(({ n }) => n === timer.n);
    yield* checkTimer(timer, later, own, kept?.n === timer.n ? kept.state : undefined, figures);
  }
}
