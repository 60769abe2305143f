import { entryOf } from '../checker.mjs';
import { OUTBOX_LABELS } from '../labels.mjs';
import { checkId } from './check-timer.mjs';

const HELD_OPEN_MS = 1000;
/** A slow machine can spoil one relay's estimates of the clocks, so only a majority counts. */
const LEAST_RELAYED_LATE = 20;

/** Takes the events of every process, each process's in order, and says what they prove. */
export class OutboxChecker {
  ids = new Map();
  transactions = [];
  /** A process numbers its own, and the one that replaces it starts again. */
  byNumber = new Map();
  /** What the sender sent, by id. */
  sent = new Map();
  epochs = new Set();
  violations = [];
  figures = {
    ...Object.fromEntries(Object.keys(OUTBOX_LABELS).map((name) => [name, 0])),
    faults: {},
  };

  add(event) {
    const { is, at, by, id, number, kind, token } = event;
    const { figures } = this;
    const runOf = () => this.#of(id).runs.findLast((run) => run.token === token) ?? {};
    if (is === 'fault') figures.faults[kind] = (figures.faults[kind] ?? 0) + 1;
    else if (is === 'crash' || is === 'row left') this.#report(is, event.detail ?? event);
    else if (is === 'transaction') this.#addTransaction(event);
    else if (is === 'ended') this.byNumber.get(`${by} ${number}`).isAnswered = true;
    else if (is === 'step') this.#addStep(event);
    else if (is === 'order') this.#of(id).committed = event.writes;
    else if (is === 'kept') this.#of(id).kept = event;
    else if (is === 'start') this.#of(id).runs.push(event);
    else if (is === 'end') Object.assign(runOf(), { endedAt: at, isDone: event.isDone });
    else if (is === 'ack') runOf().isAcked = true;
    else if (is === 'event') this.#sentOf(id);
    else if (is === 'event answered') this.#sentOf(id).isAnswered = true;
    else if (is === 'delivery') this.#sentOf(id).deliveries.push(event);
    else if (is === 'credit') this.#sentOf(id).credits++;
  }

  verdict() {
    const { figures, violations } = this;
    for (const transaction of this.transactions) this.#checkTransaction(transaction);
    for (const history of this.ids.values()) {
      for (const kind of new Set(checkId(history, figures))) this.#report(kind, history);
    }
    for (const sent of this.sent.values()) this.#checkSent(sent);
    const { relayedLate, dueFromCall } = figures;
    if (relayedLate >= LEAST_RELAYED_LATE && dueFromCall < relayedLate / 2)
      this.#report('delays counted from the relay', { relayedLate, dueFromCall });
    figures.terms = this.epochs.size;
    return { violations, figures };
  }

  #of(id) {
    return entryOf(this.ids, id, () => ({ id, writes: [], committed: [], rows: [], runs: [] }));
  }

  #sentOf(id) {
    return entryOf(this.sent, id, () => ({ id, deliveries: [], credits: 0 }));
  }

  #report(kind, detail) {
    this.violations.push({ kind, detail });
  }

  #addTransaction(event) {
    this.transactions.push(event);
    this.byNumber.set(`${event.by} ${event.number}`, event);
    for (const id of event.ids) this.#of(id).writes.push(...event.writes);
  }

  #addStep({ at, by, epoch, result, rows }) {
    this.epochs.add(epoch);
    if (result !== 'applied') this.figures[result]++;
    this.figures.rows += rows.length;
    for (const { id, ...row } of rows) this.#of(id).rows.push({ ...row, at, by, epoch });
  }

  #checkSent(sent) {
    const { deliveries, credits, isAnswered } = sent;
    const { figures } = this;
    if (credits > 1) this.#report('credited twice', sent);
    else if (!isAnswered) this.#report('event never answered', sent);
    else if (credits === 0) this.#report('answered but not credited', sent);
    const repeats = deliveries.filter(({ isRepeat }) => isRepeat).length;
    figures.events++;
    if (credits === 1) figures.creditedOnce++;
    figures.repeats += repeats;
    figures.creditsUndone += deliveries.length - repeats - credits;
  }

  /** The app's own rows say whether it committed. If an answer said otherwise, they prove nothing. */
  #checkTransaction(transaction) {
    const { ids, writes, end, at, isAnswered } = transaction;
    const { figures } = this;
    const isCommitted = this.#of(ids[0]).committed.includes(writes[0].n);
    if (isCommitted ? end !== 'COMMIT' : end === 'COMMIT' && isAnswered)
      this.#report('the database disagrees', transaction);
    figures[isCommitted ? 'committed' : 'rolledBack']++;
    if (isCommitted && at - writes[0].writtenAt >= HELD_OPEN_MS) figures.heldOpen++;
    if (end !== 'COMMIT' || isAnswered) return;
    figures.unknown++;
    if (isCommitted) figures.unknownCommitted++;
  }
}
