import fc from 'fast-check';
import { TopicRelay } from '../../libs/delay-queue/src/integrations/outbox/relay/topic-relay.js';
import { createMemoryBackend } from '../../libs/delay-queue/src/store/memory/memory.backend.js';
import { VirtualClock } from '../../libs/delay-queue/src/testing/virtual-clock.js';

const NOW_MS = Date.UTC(2030, 0, 1);
const IDS = ['a', 'b'];
const SURVEYED = ['cancel', 'cancelAll', 'reschedule'];

const id = fc.constantFrom(...IDS);
const due = fc.integer({ min: -1, max: 4 }).map((ms) => ({ kind: 'at', ms: NOW_MS + ms }));
const write = (kind, fields) => fc.record({ kind: fc.constant(kind), ...fields });

/** Lists of writes that begin with a `schedule`. Each argument has the values that one field may take. */
function stories({ groups, keeps, sweptGroups, payloads = [...'123456789'] }) {
  const any = (values) => fc.constantFrom(...values);
  const schedule = write('schedule', {
    ...{ id, due, keep: any(keeps) },
    placement: any(groups).map((group) => ({ group, priority: 3 })),
    body: any(payloads).map((n) => ({ headers: { n } })),
  });
  const selection = fc.record({ idPrefix: any(['', 'a']), group: any(sweptGroups) });
  const later = fc.oneof(
    schedule,
    write('reschedule', { id, due }),
    write('cancel', { id }),
    write('cancelAll', { selection }),
  );
  return fc
    .tuple(schedule, fc.array(later, { minLength: 1, maxLength: 7 }))
    .map((all) => all.flat());
}

/** A relay on a store of its own, which notes what the store holds after each step. */
function startRelay() {
  const clock = new VirtualClock(NOW_MS);
  const backend = createMemoryBackend({ clock, maxEntries: 1, startSweeper: () => () => {} });
  const states = [];
  async function watch(call) {
    const result = await call;
    const found = await Promise.all(IDS.map((id) => backend.admin.inspect('t', id)));
    states.push(found.map(({ message: m }) => m && { n: m.body.headers.n, dueAtMs: m.dueAtMs }));
    return result;
  }
  const context = { backend, clock, watch, toEpochMs: (ms) => ms, relayed() {} };
  return { relay: new TopicRelay('t', { source: 's', epoch: 1 }, context, () => false), states };
}

const rowsOf = (writes) =>
  writes.map((write, n) => ({
    ...{ seq: n + 1, key: `${n}`, id: write.id ?? '', bytes: 0, calledAtMs: NOW_MS, calledAtUs: n },
    write,
  }));

async function inOrder(rows) {
  const { relay, states } = startRelay();
  for (const row of rows) await relay.send([row]);
  return states;
}

/** Each read takes the next of `reads`: how many rows it gives, and whether a survey comes with it. */
async function withSurveys(rows, reads) {
  const { relay, states } = startRelay();
  for (let turn = 0, left = rows; left.length > 0; turn++) {
    const { count, surveys } = reads[turn] ?? { count: left.length };
    const batch = left.slice(0, count);
    const found = left.filter(({ write }) => SURVEYED.includes(write.kind));
    if (surveys) relay.foresee(found, new Set(batch.map(({ key }) => key)));
    await relay.send(batch);
    relay.deleted(await relay.confirm());
    left = left.slice(count);
  }
  return states;
}

const BOTH = [false, true];

it.each([
  ['a keep', { groups: ['g', 'h'], keeps: BOTH, sweptGroups: [undefined] }],
  ['a cancelled group', { groups: ['g', 'h'], keeps: [false], sweptGroups: ['g', undefined] }],
  // A group that is cancelled ahead of a keep leaves that nothing to keep, so its own message stands in.
  ['both', { groups: ['g'], keeps: BOTH, sweptGroups: ['g', 'h', undefined], payloads: ['1'] }],
])('with %s, rows out of turn end as in order, and make nothing start sooner', async (_, kinds) => {
  const reads = fc.array(fc.record({ count: fc.nat(3), surveys: fc.boolean() }));
  const property = fc.asyncProperty(stories(kinds), reads, async (writes, reads) => {
    const expected = await inOrder(rowsOf(writes));
    const states = await withSurveys(rowsOf(writes), [{ count: 1 }, ...reads]);

    expect(states.at(-1)).toEqual(expected.at(-1));
    const isSooner = (message, at) =>
      message &&
      !expected.some((known) => known[at]?.n === message.n && known[at].dueAtMs <= message.dueAtMs);
    expect(states.flatMap((messages) => messages.filter(isSooner))).toEqual([]);
  });
  await fc.assert(property, { numRuns: 3000 });
});
