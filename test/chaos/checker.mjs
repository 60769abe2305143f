import { checkDeclarations } from './check-declarations.mjs';
import { checkGroups } from './check-groups.mjs';
import { checkLeases, checkMessage, isUnknown } from './check-message.mjs';
import { checkNotices } from './check-notices.mjs';
import { checkPool } from './check-pool.mjs';
import { checkUndisturbed } from './check-undisturbed.mjs';
import { checkWaits } from './check-waits.mjs';
import { Declarations } from './declarations.mjs';
import { DECLARED, EXPIRING, PER_GROUP, POOL, RATE_LIMIT, SERIES } from './plan.mjs';
import { Troubles } from './troubles.mjs';

export function entryOf(map, key, create) {
  if (!map.has(key)) map.set(key, create());
  return map.get(key);
}

const newMessage = () => ({
  calls: [],
  runs: [],
  claims: [],
  replays: [],
  deaths: [],
  notices: [],
  waits: [],
});

/** Keeps the id's latest message to have died. */
const noteDead = (message, n) => (message.deadN = Math.max(message.deadN ?? n, n));

const endOf = ({ endedAt = Number.MAX_VALUE }) => endedAt;

function* checkSeries(runs, calmAt) {
  yield* checkLeases(runs);
  if (!runs.some(({ claimedAt }) => claimedAt >= calmAt)) yield 'series stopped';
  // A retry has a due time of its own, and so has a lease that is lost twice.
  const firsts = runs.filter(({ attempt, lostLeases }) => attempt === 1 && lostLeases < 2);
  if (firsts.some(({ dueAt }) => (dueAt - firsts[0].dueAt) % SERIES.everyMs))
    yield 'series drifted';
  let endedDueAt = -Infinity;
  for (const { dueAt, claimedAt, isAcked } of runs) {
    if (claimedAt < dueAt) yield 'early';
    if (dueAt <= endedDueAt) yield 'claimed after its ack';
    if (isAcked) endedDueAt = dueAt;
  }
}

/** Takes the events of every process, each process's in order, and says what they prove. */
export class Checker {
  /** By topic, then id. */
  topics = new Map();
  checks = new Map();
  pauses = [];
  faults = {};
  troubles = new Troubles();
  declarations = new Declarations(this.troubles);
  reported = [];
  calmAt = Infinity;

  add(event) {
    const { is, at, topic, id } = event;
    if (is === 'fault') this.faults[event.kind] = (this.faults[event.kind] ?? 0) + 1;
    else if (is === 'trouble' || is === 'stall') this.troubles.add(event);
    else if (Declarations.EVENTS.includes(is)) this.declarations.add(event);
    else if (is === 'crash') this.reported.push({ kind: 'crash', detail: event.detail });
    else if (is === 'left') this.reported.push({ kind: 'left behind', detail: event.key });
    else if (is === 'group left') {
      this.reported.push({ kind: event.running ? 'count leaked' : 'group stuck', detail: event });
    } else if (is === 'paused') this.pauses.push(event);
    else if (is === 'calm') this.calmAt = at;
    else if (is === 'check' || is === 'checked') {
      const check = entryOf(this.checks, id, () => ({ open: 0, winners: 0, losers: 0 }));
      if (is === 'check') check.open++;
      else if (!isUnknown(event)) check.open--;
      if (event.result === false) check.winners++;
      if (event.result === true) check.losers++;
    } else {
      if (is === 'claim') this.declarations.add(event);
      const ids = entryOf(this.topics, topic, () => new Map());
      this.#addToMessage(entryOf(ids, id, newMessage), event);
    }
  }

  #addToMessage(message, event) {
    const { is, at, n, token } = event;
    if (is === 'call') return message.calls.push(event);
    if (is === 'start') return message.runs.push(event);
    if (is === 'wait') return message.waits.push(event);
    if (is === 'waited') {
      const wait = message.waits.findLast((one) => one.n === n && one.by === event.by);
      return Object.assign(wait, { ending: event.ending, code: event.code, answeredAt: at });
    }
    if (is === 'claim') return message.claims.push(event);
    if (is === 'replayed') return message.replays.push(event);
    if (is === 'ending') return (message.ending = event.outcome);
    if (is === 'died') return message.deaths.push(event);
    if (is === 'notice dropped') return (message.isNoticeDropped = true);
    // It stands in for the dead letter, which may have expired.
    if (is === 'notice' && event.topic === EXPIRING.topic) noteDead(message, n);
    if (is === 'notice') return message.notices.push(event);
    if (is === 'renewed') {
      const claim = message.claims.findLast((one) => one.token === token);
      return (claim.renewedAt = Math.max(claim.renewedAt ?? 0, event.from));
    }
    if (is === 'dead') return noteDead(message, n);
    if (is === 'answer') {
      const call = message.calls.findLast((one) => one.n === n);
      return Object.assign(call, { result: event.result, answeredAt: at });
    }
    const run = message.runs.findLast((one) => one.token === token);
    if (is === 'end') Object.assign(run, { endedAt: at, isDone: event.isDone });
    // A series can move on without calling its handler.
    else if (run) Object.assign(run, { isAcked: true, ackedAt: at });
  }

  #runsOf(topic) {
    return [...(this.topics.get(topic)?.values() ?? [])].flatMap(({ runs }) => runs);
  }

  verdict() {
    const violations = [...this.reported];
    const report = (kind, detail) => violations.push({ kind, detail });
    const figures = {
      ...{ confirmed: 0, delivered: 0, dead: 0, removed: 0, lost: 0, redelivered: 0 },
      ...{ handledAgain: 0, unknown: 0, notApplied: 0, occurrences: 0 },
      ...{ undisturbedCalls: 0, undisturbedRuns: 0, undisturbedBlocks: 0, excused: 0 },
      ...{ groups: 0, groupClaims: 0, groupsFilled: 0, windowsFilled: 0, groupLeasesLost: 0 },
      ...{ holds: 0, orderedPairs: 0, moved: 0 },
      ...{ deaths: 0, deathsByLeases: 0, deathsOverwritten: 0, noticesOutliving: 0 },
      ...{ notices: 0, noticesAlone: 0, noticesFailed: 0, noticesRepeated: 0, noticesDropped: 0 },
      ...{ boundLooks: 0, stalledLooks: 0, stalledWinnerLooks: 0, lapsedLooks: 0, endings: 0 },
      ...{ poolStarts: 0, poolWindowsFilled: 0, poolsFilled: 0, poolStartsFrozen: 0 },
      ...{ waits: 0, waitsCompleted: 0, waitsLarge: 0, waitsRetried: 0, waitsDead: 0 },
      ...{ waitsCancelled: 0, waitsOnReusedIds: 0, waitsTimedOut: 0, waitsUnrecorded: 0 },
      duplicateIds: this.checks.size,
      faults: this.faults,
    };

    for (const [topic, ids] of this.topics) {
      const pauses = this.pauses.filter((pause) => pause.topic === topic);
      for (const message of ids.values()) {
        const { calls, runs } = message;
        runs.sort((a, b) => a.claimedAt - b.claimedAt || endOf(a) - endOf(b));
        figures.unknown += calls.filter(isUnknown).length;
        figures.notApplied += calls.filter(({ result }) => result === 'not-applied').length;
        if (topic !== 'series') {
          for (const kind of checkMessage(message, figures)) report(kind, message);
          for (const found of checkUndisturbed(message, this.troubles, figures)) report(...found);
        }
        for (const kind of checkNotices(message, figures)) report(kind, message);
        for (const found of checkWaits(message, this.troubles, figures)) report(...found);
        for (const run of runs) {
          const during = ({ from, at }) => from < run.claimedAt && run.claimedAt < at;
          if (pauses.some(during)) report('started while paused', run);
        }
      }
      if (topic in PER_GROUP) {
        const spans = topic === DECLARED.topic ? this.declarations.bindingOn(topic) : undefined;
        for (const found of checkGroups(topic, ids.values(), figures, spans)) report(...found);
      }
    }

    const declared = this.topics.get(DECLARED.topic)?.values() ?? [];
    for (const found of checkDeclarations(this.declarations, declared, figures)) report(...found);

    for (const id of SERIES.ids) {
      const { runs = [] } = this.topics.get('series')?.get(id) ?? {};
      figures.occurrences += runs.filter(({ isAcked }) => isAcked).length;
      for (const kind of checkSeries(runs, this.calmAt)) report(kind, `series ${id}`);
    }

    const pooled = POOL.topics.flatMap((topic) => this.#runsOf(topic));
    for (const found of checkPool(pooled, this.troubles, figures)) report(...found);

    const starts = this.#runsOf('limited')
      .map(({ claimedAt }) => claimedAt)
      .sort((a, b) => a - b);
    starts.forEach((ms, at) => {
      if (ms - starts[at - RATE_LIMIT.max] < RATE_LIMIT.per) report('over the rate limit', ms);
    });

    for (const [id, { open, winners, losers }] of this.checks) {
      if (winners > 1) report('two winners', id);
      // The winner may be a call whose answer is not known.
      if (losers > 0 && winners + open === 0) report('no winner', id);
    }
    return { violations, figures };
  }
}
