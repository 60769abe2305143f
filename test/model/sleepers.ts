import { deferred } from '../support/waiting.js';
import { expectNone } from './comparisons.js';

const FLUSH_ID = 'flush';

/** Watches a topic for two consumers that trust their claims and wake-ups, and never poll. */
export class Sleepers {
  /** Monotonic: when each would look next. */
  #wakeAtMs = [Infinity, Infinity];
  #heardMs = [];
  #flushed = deferred();

  constructor(store, topic, model, judge) {
    Object.assign(this, { store, topic, model, judge });
  }

  wake(atMs) {
    this.#heardMs.push(atMs);
    this.#wakeAtMs = this.#wakeAtMs.map((ms) => Math.min(ms, atMs));
  }

  resync() {}

  cancelled(id) {
    if (id === FLUSH_ID) this.#flushed.resolve();
  }

  /** Before a claim, which makes that consumer forget what it has heard. */
  rouse(sleeper) {
    this.#wakeAtMs[sleeper] = Infinity;
  }

  /** After a claim. The end of a rate window is worth a look, which removes its log. */
  sleep(sleeper, atMs) {
    this.#wakeAtMs[sleeper] = Math.min(this.#wakeAtMs[sleeper], atMs);
    const { groups, now } = this.model;
    const endsMs = groups.windowEndsMs.filter((ms) => ms >= now.from);
    const usefulMs = Math.min(this.#nextWorkMs('from', this.judge.gateMs), ...endsMs);
    expectNone('a claim asks for a needless look', this.#tooSoon([atMs], usefulMs));
    if (groups.hasRateLogAfter(now.to)) {
      expectNone('would leave a rate log behind', this.#tooLate([atMs], Math.max(...endsMs)));
    }
  }

  /** After a step. If that was a single change, its wake-ups must all be for what it left. */
  async check(isOneChange) {
    this.#flushed = deferred();
    if (await this.store.flushWakeUps(this.topic, FLUSH_ID)) await this.#flushed.promise;
    const workMs = this.#nextWorkMs('to', this.judge.gateMs);
    expectNone('would oversleep', this.#tooLate(this.#wakeAtMs, workMs));

    const heardMs = this.#heardMs.splice(0);
    if (!isOneChange) return;
    expectNone('needless wake-ups', this.#tooSoon(heardMs, this.#nextWorkMs('from')));
  }

  #tooLate(timesMs, workMs) {
    const { clock, wakeSlackMs } = this.store;
    const lastMs = this.#toMonotonicMs(Math.max(workMs, clock.epochMs())) + wakeSlackMs;
    return timesMs.filter((ms) => ms > lastMs);
  }

  #tooSoon(timesMs, usefulMs) {
    const { clock, wakeSlackMs } = this.store;
    if (usefulMs <= clock.epochMs() + wakeSlackMs) return [];
    return timesMs.filter((ms) => ms + wakeSlackMs < this.#toMonotonicMs(usefulMs));
  }

  /** The earliest (`from`) or latest (`to`) that a claim could next find work. */
  #nextWorkMs(end, gateMs = -Infinity) {
    const { groups, running, isPaused } = this.model;
    if (isPaused) return Infinity;
    const startMs = Math.min(...groups.names.map((group) => groups.nextStart(group)[end]));
    const leaseEndsMs = [...running.values()].map(({ lease }) => lease[end]);
    return Math.min(Math.max(startMs, gateMs), ...leaseEndsMs);
  }

  #toMonotonicMs(epochMs) {
    return epochMs - this.store.clock.epochMs() + this.store.clock.monotonicMs();
  }
}
