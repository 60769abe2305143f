import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../plan.mjs';

const TICK_MS = 25;
const RETRY_MS = 1000;
/** So that an outage does not leave the producers with nothing but events to get through. */
const MAX_UNANSWERED = 50;

/** Sends events as a webhook's sender does: to any producer, again and again until one answers. */
export class Sender {
  /** By id, when each is sent next. */
  unanswered = new Map();
  #count = 0;

  constructor(scenario) {
    this.scenario = scenario;
    this.random = seededRandom(scenario.goals.seed + 1);
  }

  async run() {
    for (; !this.scenario.isOver; await sleep(TICK_MS)) {
      if (this.unanswered.size < MAX_UNANSWERED) this.#add(`evt_${this.#count++}`);
      this.sendDue();
    }
  }

  /** Some go to every producer at once. Returns how many are unanswered. */
  sendDue() {
    const { chance, pick } = this.random;
    const producers = this.scenario.withRole('producer');
    for (const [id, atMs] of this.unanswered) {
      if (atMs > performance.now()) continue;
      this.unanswered.set(id, performance.now() + RETRY_MS);
      for (const one of chance(0.3) ? producers : [pick(producers)]) one.tell('event', id);
    }
    return this.unanswered.size;
  }

  /** Some answers are lost on the way. */
  hear(id) {
    if (this.random.chance(0.8) && this.unanswered.delete(id))
      void this.scenario.record({ is: 'event answered', id });
  }

  #add(id) {
    this.unanswered.set(id, 0);
    void this.scenario.record({ is: 'event', id });
  }
}
