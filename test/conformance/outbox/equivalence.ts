import fc from 'fast-check';

const id = fc.constantFrom('a', 'a', 'ab', 'c');
const group = fc.constantFrom('g', 'h');
const at = fc
  .tuple(fc.constantFrom(Date.UTC(2100, 0), Date.UTC(2020, 0)), fc.nat(50))
  .map(([ms, n]) => ms + n);
const placement = { group, priority: fc.constantFrom(1, 3) };
const when = fc.record(
  { id, at, ifExists: fc.constant('keep'), ...placement },
  { requiredKeys: ['id', 'at'] },
);
const rule = fc.record(
  { id, cron: fc.constantFrom('0 0 29 2 *', '0 1 29 2 *'), ...placement },
  { requiredKeys: ['id', 'cron'] },
);
const filter = fc.oneof(
  fc.record({ group: fc.option(group), idPrefix: id }, { requiredKeys: ['group'] }),
  fc.record({ idPrefix: id }),
);
const call = fc.oneof(
  fc.tuple(fc.constant('schedule'), fc.nat(), when),
  fc.tuple(fc.constant('scheduleMany'), fc.array(when, { maxLength: 4 })),
  fc.tuple(fc.constant('repeat'), fc.nat(), rule),
  fc.tuple(fc.constant('cancel'), id),
  fc.tuple(fc.constant('cancelAll'), filter),
  fc.tuple(fc.constant('reschedule'), id, fc.record({ at })),
);

const transactions = fc.array(fc.array(call, { maxLength: 15 }), { minLength: 1, maxLength: 2 });

const LEAP_DAY = { id: 'a', cron: '0 0 29 2 *' };
/** A series keeps its time, although it passes through a group that is then cancelled. */
const REGROUPED = [
  [
    ['repeat', 0, LEAP_DAY],
    ['reschedule', 'a', { at: Date.UTC(2100, 0) }],
  ],
  [
    ['repeat', 0, LEAP_DAY],
    ['repeat', 0, { ...LEAP_DAY, group: 'g' }],
    ['cancelAll', { group: null }],
  ],
];

export function equivalenceSuite(database, options) {
  it('any row of calls leaves the queue as the same calls on the queue itself do', async () => {
    const { outbox, queue, admin } = await database.startApp(options());
    const stateOf = async (topic) => {
      const found = await admin.list(topic, { state: 'pending' });
      return Object.fromEntries(found.map((one) => [one.id, { ...one, topic: undefined }]));
    };
    let runs = 0;
    const property = fc.asyncProperty(transactions, async (all) => {
      const [relayed, direct] = [`relayed${++runs}`, `direct${runs}`];
      for (const calls of all) {
        await database.commit(async (tx) => {
          for (const [name, ...args] of calls) await outbox[name](tx, relayed, ...args);
        });
        await outbox.flush();
        for (const [name, ...args] of calls) await queue[name](direct, ...args);
        expect(await stateOf(relayed)).toEqual(await stateOf(direct));
      }
    });
    await fc.assert(property, { numRuns: 60, examples: [[REGROUPED]] });
  });
}
