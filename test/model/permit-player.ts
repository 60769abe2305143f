import fc from 'fast-check';
import { expectNone } from './comparisons.js';
import { exactly, list, tagged, weighted, YEAR_MS } from './queue-steps.js';

/** A process that was refused keeps its place in the line for at least this long. */
const PATIENCE_MS = 100;

const take = { by: fc.nat(1), wanted: fc.constantFrom(1, 1, 2, 10) };

export const permitScenarios = exactly({
  rateLimit: exactly({ max: fc.integer({ min: 1, max: 8 }), perMs: fc.constantFrom(10, YEAR_MS) }),
  steps: list(
    weighted(
      [8, tagged('take', take)],
      [6, tagged('spend', { back: fc.nat(2), used: fc.constantFrom(0, 0, 1, 10) })],
      [2, tagged('pass', { ms: fc.constantFrom(4, 12) })],
      [1, tagged('lapse', take)],
    ),
    30,
  ),
});

/** Times are spans, as in `QueueModel`, so each answer has a least and a most. */
class PermitModel {
  starts = [];
  /** `{ token, count }`, newest first. */
  holds = [];
  /** By process, in order: when it was first refused. */
  line = new Map();

  constructor(rateLimit) {
    Object.assign(this, rateLimit);
  }

  free(now) {
    const held = this.holds.reduce((sum, { count, isLapsed }) => sum + (isLapsed ? 0 : count), 0);
    const less = (counts) => this.max - held - this.starts.filter(counts).length;
    return {
      least: less(({ to }) => to + this.perMs > now.from),
      most: less(({ from }) => from + this.perMs > now.to),
    };
  }

  /** One permit is kept for each process that was refused earlier. */
  allowed(by, wanted, now) {
    const free = this.free(now);
    const hasPlace = (one) => now.to - this.line.get(one) < PATIENCE_MS;
    const others = [...this.line.keys()].filter((one) => one !== by);
    const isFirst = [...this.line.keys()][0] === by;
    const mayBeAhead = isFirst && hasPlace(by) ? [] : others;
    const areAhead = isFirst ? [] : others.filter(hasPlace);
    const within = (count) => Math.max(0, Math.min(wanted, count));
    return {
      least: within(free.least - mayBeAhead.length),
      most: within(free.most - areAhead.length),
    };
  }

  took(by, token, count, now) {
    if (count > 0) {
      this.holds.unshift({ by, token, count });
      this.line.delete(by);
    } else if (!this.line.has(by)) this.line.set(by, now.from);
  }

  start(count, now) {
    this.starts.push(...Array(count).fill(now));
  }

  /** Nobody has said how many were used, so all may have been. */
  lapse(now) {
    for (const hold of this.holds.filter(({ isLapsed }) => !isLapsed)) {
      hold.isLapsed = true;
      this.start(hold.count, now);
    }
  }
}

export async function playPermits(store, pool, { rateLimit, steps }) {
  const { clock, processes } = store;
  const model = new PermitModel(rateLimit);
  async function call(by, op, token, count) {
    const from = clock.epochMs();
    const answer = await processes[by].permits[op]({ pool, rateLimit, token }, count);
    return { ...answer, now: { from, to: clock.epochMs() + 1 } };
  }

  const ops = {
    async take({ wanted, ...step }, token, hasLapsed = false) {
      const [by, askedAtMs] = [step.by % processes.length, clock.monotonicMs()];
      const { count, opensAtMs, now } = await call(by, 'take', token, wanted);
      if (hasLapsed) model.lapse(now);
      const { least, most } = model.allowed(by, wanted, now);
      model.took(by, token, count, now);
      const free = model.free(now);
      const broken = Object.entries({
        'too many': count > most,
        'too few': count < least,
        'would oversleep': count > 0 && free.least > 0 && opensAtMs > askedAtMs,
        'would ask at once, in vain': free.most <= 0 && opensAtMs === -Infinity,
      }).flatMap(([rule, isBroken]) => (isBroken ? [rule] : []));
      expectNone(`${count} permits for ${token}`, broken);
    },

    async spend({ back, used }) {
      const [hold] = model.holds.splice(back % model.holds.length, 1);
      if (!hold) return;
      const count = Math.min(used, hold.count);
      model.start(count, (await call(hold.by, 'spend', hold.token, count)).now);
    },

    pass: ({ ms }) => store.pass(ms),

    /** A short window may have passed too by the time the lapse is noticed. */
    async lapse(step, token) {
      const hasLapsed = !!store.lapsePermits && rateLimit.perMs === YEAR_MS;
      if (hasLapsed) await store.lapsePermits(pool);
      await ops.take(step, token, hasLapsed);
    },
  };
  for (const [at, step] of steps.entries()) await ops[step.op](step, `step${at}`);
}
