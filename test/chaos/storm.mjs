import { setTimeout as sleep } from 'node:timers/promises';
import { trueNow } from './history.mjs';
import { AFTERMATH_MS } from './troubles.mjs';

const SECONDS_BETWEEN_LULLS = 60;

/** Spreads a scenario's load and faults over its time, until it has had enough of all. */
export class Storm {
  faults = 0;
  deck = [];
  /** Each fault so far, as its kind and a promise of its end. */
  strikes = [];

  constructor(scenario) {
    this.scenario = scenario;
  }

  get targets() {
    return this.scenario.targets;
  }

  isPoison = (kind) => this.scenario.faults[kind][0] === 'poison';

  async run() {
    const { scenario } = this;
    const { minutes, count, faults } = scenario.goals;
    const seconds = minutes * 60;
    const startMs = performance.now();
    let progress = { confirmed: 0, atSecond: 0 };
    let lullAtSecond = scenario.duringLull ? 0 : Infinity;

    for (; !scenario.isOver; await sleep(50)) {
      const { confirmed } = scenario;
      const second = (performance.now() - startMs) / 1000;
      if (second >= seconds && confirmed >= count && this.faults >= faults) break;
      if (confirmed > progress.confirmed) progress = { confirmed, atSecond: second };
      if (second - progress.atSecond > 60) throw new Error('Nothing was confirmed for a minute.');

      const needed = (count - confirmed) / Math.max(seconds - second, 1);
      const perSecond = Math.min(Math.max(needed, count / seconds), (2 * count) / seconds);
      for (const producer of this.targets.producer) producer.tell('pace', perSecond / 2);

      if (this.faults >= faults) continue;
      if (second >= lullAtSecond) {
        await this.lull();
        lullAtSecond = (performance.now() - startMs) / 1000 + SECONDS_BETWEEN_LULLS;
      } else if (this.faults < (faults * second) / seconds) this.deal();
    }
    scenario.isOver = true;
    await Promise.all(this.strikes.map(({ ended }) => ended));
  }

  /** Faults are dealt like cards, so that a short run has every kind. */
  deal() {
    const { random, faults, dealtKinds = Object.keys(faults) } = this.scenario;
    // Poison is too slow to wait for.
    const isSpent = (kind) => this.isPoison(kind) && this.targets.poison[0].isTaken;
    if (this.deck.every(isSpent)) this.deck = dealtKinds;
    const freeFor = (kind) =>
      this.targets[faults[kind][0]].filter(({ isTaken, isReady }) => !isTaken && isReady !== false);
    const kind = random.pick(this.deck.filter((one) => freeFor(one).length > 0));
    if (!kind) return;
    this.deck = this.deck.filter((one) => one !== kind);
    this.faults++;
    this.strikes.push({ kind, ended: this.strike(kind, random.pick(freeFor(kind))) });
  }

  /** Only faults that must do no harm to other processes, so that none can be blamed for what goes wrong there. */
  async lull() {
    await Promise.all(this.strikes.map(({ kind, ended }) => this.isPoison(kind) || ended));
    if (this.strikes.length > 0) await sleep(AFTERMATH_MS);
    await Promise.all([
      ...this.targets.producer.map((producer) => this.strike("producer's link slow", producer)),
      this.strike('handlers block', this.targets.blocking[0]),
      this.scenario.duringLull((kind, target) => this.strike(kind, target)),
    ]);
  }

  async strike(kind, target) {
    const { scenario } = this;
    const { record } = scenario;
    const from = trueNow();
    target.isTaken = true;
    await record({ is: 'fault', kind });
    try {
      await scenario.faults[kind][1](target, scenario);
    } catch (error) {
      scenario.isOver = true;
      await record({ is: 'crash', detail: `the fault "${kind}" failed: ${error.message}` });
    }
    await record({ is: 'trouble', kind, on: target.name, from });
    target.isTaken = false;
  }
}
