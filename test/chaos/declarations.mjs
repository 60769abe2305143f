// When a consumer's declaration had to be in force. Each span is the part that is certain.
import { CONTESTED, DECLARED } from './plan.mjs';

export const isWithin = (span, from, at) => span.from < from && at < span.until;

/** Whether a look at a topic found what this consumer declares for it. */
export function shows({ topic, perGroup, keepsHistory }, name) {
  if (topic === CONTESTED.topic) return perGroup.concurrency === CONTESTED.concurrency[name];
  return name === DECLARED.by && perGroup.ordered === true && keepsHistory;
}

export class Declarations {
  static EVENTS = ['booting', 'connected', 'look'];

  looks = [];
  #boots = [];
  #claims = [];
  /** From the first time that Redis listed a settled connection to the last time that it listed it. */
  #connections = new Map();

  constructor(troubles) {
    this.troubles = troubles;
  }

  /** Takes `EVENTS`, and claims. */
  add(event) {
    const { is, by, on, from, at, connection } = event;
    if (is === 'look') this.looks.push(event);
    else if (is === 'claim') this.#addClaim(event);
    else if (is === 'booting') this.#boots.push({ by, from: at });
    else if (this.#connections.has(connection)) this.#connections.get(connection).until = from;
    else if (event.isSettled) this.#connections.set(connection, { by: on, from: at, until: at });
  }

  #addClaim(claim) {
    if ([DECLARED.topic, CONTESTED.topic].includes(claim.topic)) this.#claims.push(claim);
  }

  get connections() {
    return [...this.#connections.values()];
  }

  /** The spans in which the topic had to be as `by` declares it. */
  bindingOn(topic) {
    const spans =
      topic === DECLARED.topic
        ? this.connections.filter(({ by }) => by === DECLARED.by)
        : this.connections.map((span) => this.#whileLatestBoot(span));
    return spans
      .map((span) => ({ ...span, from: this.#inForceAt(topic, span) }))
      .filter(({ from, until }) => from < until);
  }

  /** It may have lapsed before this connection. It is back once it is seen, or its process claims. */
  #inForceAt(topic, span) {
    const look = this.looks.find(
      (one) => one.topic === topic && one.from > span.from && shows(one, span.by),
    );
    return Math.min(look?.at ?? Infinity, this.#firstClaimAt(topic, span));
  }

  #firstClaimAt(topic, { by, from }) {
    return this.#claims
      .filter((claim) => claim.topic === topic && claim.by === by && claim.claimedAt > from)
      .reduce((first, { claimedAt }) => Math.min(first, claimedAt), Infinity);
  }

  /** Cuts a connection's span short at the first boot of another that may have been the later one. */
  #whileLatestBoot(span) {
    const starts = this.#boots.filter(({ by, from }) => by === span.by && from <= span.from);
    const startedAt = Math.max(...starts.map(({ from }) => from));
    const rivals = this.#boots.filter(
      (boot) => boot.by !== span.by && this.#declaredBy(boot) >= startedAt,
    );
    return { ...span, until: Math.min(span.until, ...rivals.map(({ from }) => from)) };
  }

  /** Under `startWithoutRedis` a boot ends before it has declared, so only a claim shows that it has. */
  #declaredBy(boot) {
    return (boot.declaredBy ??= this.#firstClaimAt(CONTESTED.topic, boot));
  }
}
