import { expectMessage, expectNone, same } from './comparisons.js';
import { groupOf, isEarlier, isSurelyDue, outranks } from './order.js';

const mayComeEarly = ({ hasRun, lostLeases, body }) =>
  (!hasRun || lostLeases > 0) && !body.headers?.repeat;

/** Which messages start is partly the store's choice. This checks it, and tells the model. */
export class ClaimJudge {
  #startsMs = [];
  /** By the due time of a message whose group could start: the groups that have gone before it. */
  #passedBy = new Map();

  constructor(model, rateLimit) {
    Object.assign(this, { model, rateLimit });
  }

  /** When the topic's own rate limit allows a start. At exactly that time it may or may not. */
  get gateMs() {
    const { max, perMs } = this.rateLimit ?? {};
    return (max && this.#startsMs.at(-max) + perMs) || -Infinity;
  }

  judge(request, claim) {
    const { model } = this;
    const { messages, storeNowMs: nowMs } = claim;
    const isDigest = request.digest;
    const isBatch = isDigest && model.groups.settings?.digest && groupOf(messages[0] ?? {}) !== '';
    const most = isDigest && !isBatch ? 1 : request.max;
    expectNone('more than was asked for', messages.slice(most));

    for (const actual of messages) {
      const message = model.pending.find(([id]) => id === actual.id)?.[1];
      if (!message) throw new Error(`${actual.id} was claimed, and is not pending.`);
      expectMessage(actual, { ...message, attempt: message.attempt + 1 });
      same(actual.lostLeases, message.lostLeases);

      const isEarly = isBatch && actual.dueAtMs > nowMs;
      const isHolder = model.groups.holdersOf(groupOf(message)).includes(message);
      if (isBatch && actual !== messages[0]) this.#checkFollower(message, messages[0], isEarly);
      else this.#checkStart(message, actual.dueAtMs, nowMs);
      if (!isHolder) this.#checkRank(message, isEarly, nowMs);
      model.start(actual, claim.token, request.leaseMs);
      // Redis keeps their order in the microseconds before the claim, which can reach the last millisecond.
      if (isEarly) message.due = { from: nowMs - 1, to: nowMs };
    }

    if (messages.length === most) return;
    if (isBatch) {
      const rest = model.groups.pendingIn(groupOf(messages[0]));
      const missed = rest.filter((one) => isSurelyDue(one.due, nowMs) || mayComeEarly(one));
      expectNone('left out of a digest', missed);
    } else if (this.gateMs < nowMs) {
      expectNone('groups that could have started', this.#ready(nowMs));
    }
  }

  /** A wait for a turn ends when the group cannot start, or the message leaves or is moved. */
  forgetBrokenWaits(nowMs) {
    const waits = this.#waits(nowMs);
    for (const [due, { group }] of this.#passedBy) {
      if (waits.get(due) !== group) this.#passedBy.delete(due);
    }
  }

  #ready(nowMs) {
    const { groups } = this.model;
    return groups.names.filter((group) => groups.nextStart(group).to < nowMs);
  }

  #waits(nowMs) {
    const { groups } = this.model;
    const messages = this.#ready(nowMs).flatMap((group) => {
      const holders = groups.holdersOf(group);
      return holders.includes(null) ? groups.pendingIn(group) : holders;
    });
    const due = messages.filter((one) => isSurelyDue(one.due, nowMs));
    return new Map(due.map((one) => [one.due, groupOf(one)]));
  }

  #checkStart(message, dueAtMs, nowMs) {
    const { groups } = this.model;
    const group = groupOf(message);
    const holders = groups.holdersOf(group);
    const broken = Object.entries({
      'its time': dueAtMs > nowMs,
      "the topic's rate limit": this.gateMs > nowMs,
      "its group's limits": groups.nextStart(group).from > nowMs,
      "its group's holder": !holders.includes(null) && !holders.includes(message),
    }).flatMap(([rule, isBroken]) => (isBroken ? [rule] : []));
    expectNone(`${message.id} started against`, broken);

    this.#checkTurn(group, nowMs);
    this.#startsMs.push(nowMs);
    groups.started(group, nowMs);
  }

  #checkTurn(served, nowMs) {
    this.forgetBrokenWaits(nowMs);
    for (const [due, group] of this.#waits(nowMs)) {
      const by = this.#passedBy.get(due)?.by ?? [];
      if (by.includes(served)) throw new Error(`"${served}" went twice before "${group}".`);
      if (group === served) this.#passedBy.delete(due);
      else this.#passedBy.set(due, { group, by: [...by, served] });
    }
  }

  #checkFollower(message, first, isEarly) {
    same([message.id, groupOf(message)], [message.id, groupOf(first)]);
    if (isEarly && !mayComeEarly(message)) throw new Error(`${message.id} came early.`);
  }

  #checkRank(message, isEarly, nowMs) {
    const { groups, format } = this.model;
    const isDue = (one) => isSurelyDue(one.due, nowMs);
    const goesFirst = isEarly
      ? (one) => isDue(one) || (mayComeEarly(one) && outranks(one, message, format))
      : (one) => (isDue(one) || isEarlier(one, message, format)) && outranks(one, message, format);
    expectNone(`overtaken by ${message.id}`, groups.pendingIn(groupOf(message)).filter(goesFirst));
  }
}
