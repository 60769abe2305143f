import fc from 'fast-check';
import { DelayQueueModule, DuplicateCheckerService } from 'nestjs-delay-queue';
import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { Test } from '@nestjs/testing';
import { range } from '../support/scripted.js';

/** Plays on a memory store of its own, whose clock moves only when it is told to. */
async function withStore(maxEntries, play) {
  const imports = [DelayQueueModule.forRoot({ store: 'memory', duplicates: { maxEntries } })];
  const app = await withTestQueue(Test.createTestingModule({ imports })).compile();
  app.useLogger(false);
  await app.init();
  try {
    await play(app.get(DuplicateCheckerService), app.get(DelayQueueTester));
  } finally {
    await app.close();
  }
}

/** Every record in one list, the soonest to expire first. */
class Model {
  records = [];
  nowMs = 0;

  constructor(readonly maxEntries) {}

  check(kind, id, ttl) {
    if (this.records.some((one) => one.kind === kind && one.id === id)) return true;
    this.records.push({ kind, id, untilMs: this.nowMs + ttl });
    this.records = this.records.sort((a, b) => a.untilMs - b.untilMs).slice(-this.maxEntries);
    return false;
  }

  forget(id) {
    const wasKnown = this.records.some((one) => one.id === id);
    this.records = this.records.filter((one) => one.id !== id);
    return wasKnown;
  }

  wait(ms) {
    this.nowMs += ms;
    this.records = this.records.filter(({ untilMs }) => untilMs > this.nowMs);
  }
}

const IDS = range(300);

const step = fc.record({
  op: fc.constantFrom('mark', 'mark', 'once', 'forget', 'wait'),
  from: fc.oneof(fc.nat(6), fc.nat(IDS.length - 1)),
  count: fc.oneof(fc.integer({ min: 1, max: 3 }), fc.integer({ min: 1, max: 150 })),
  ttl: fc.constantFrom(1, 2, 3, 100, 86_400_000),
  /** How the ttl differs from one call of the step to the next. */
  slope: fc.constantFrom(0, 0, 1, -1),
});

describe('the memory duplicate store at `maxEntries`', () => {
  it("keeps a payment's 24 h record through a flood of 20 s marks", () =>
    withStore(100, async (duplicates) => {
      let charges = 0;
      const pay = () => duplicates.once('payment', () => ++charges, { ttl: '24h' });
      await pay();
      for (const id of range(1000)) await duplicates.isDuplicate(id, { ttl: '20s' });
      expect(await pay()).toEqual({ value: 1, duplicate: true });
    }));

  it('gives up no record for a new one that would expire sooner', () =>
    withStore(2, async (duplicates) => {
      for (const id of ['a', 'b']) await duplicates.isDuplicate(id, { ttl: '24h' });
      await duplicates.isDuplicate('brief', { ttl: '20s' });
      const known = await Promise.all(['a', 'b', 'brief'].map((id) => duplicates.forget(id)));
      expect(known).toEqual([true, true, false]);
    }));

  it('gives up what expires soonest, and of those the oldest, with any mix of ttls', async () => {
    const play = (maxEntries, steps) =>
      withStore(maxEntries, async (duplicates, tester) => {
        const model = new Model(maxEntries);
        const answers = { store: [], model: [] };
        const ask = async (op, id, ttl?) => {
          answers.model.push(op === 'forget' ? model.forget(id) : model.check(op, id, ttl));
          if (op === 'forget') answers.store.push(await duplicates.forget(id));
          else if (op === 'mark') answers.store.push(await duplicates.isDuplicate(id, { ttl }));
          else answers.store.push((await duplicates.once(id, () => id, { ttl })).duplicate);
        };
        for (const { op, from, count, ttl, slope } of steps) {
          if (op === 'wait') {
            model.wait(count);
            await tester.advance(count);
            continue;
          }
          for (const [at, id] of IDS.slice(from, from + count).entries()) {
            await ask(op, id, Math.max(1, ttl + at * slope));
          }
        }
        for (const id of IDS) await ask('forget', id);
        expect(answers.store).toEqual(answers.model);
      });
    const scenario = fc.array(step, { maxLength: 30, size: 'max' });
    await fc.assert(fc.asyncProperty(fc.constantFrom(1, 5, 200), scenario, play));
  });
});
