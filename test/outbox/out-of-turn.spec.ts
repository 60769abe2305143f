import fc from 'fast-check';
import { TopicRelay } from '../../libs/delay-queue/src/integrations/outbox/relay/topic-relay.js';
import { createMemoryBackend } from '../../libs/delay-queue/src/store/memory/memory.backend.js';
import { VirtualClock } from '../../libs/delay-queue/src/testing/virtual-clock.js';
import { MAX_DURATION_MS } from '../../libs/delay-queue/src/values/duration.js';

const NOW_MS = Date.UTC(2030, 0, 1);
const IDS = ['a', 'b'];

const id = fc.constantFrom(...IDS);
const due = fc.integer({ min: -1, max: 4 }).map((ms) => ({ kind: 'at', ms: NOW_MS + ms }));
const write = (kind, fields) => fc.record({ kind: fc.constant(kind), ...fields });

const any = (...values) => fc.constantFrom(...values);
const message = {
  id,
  placement: any('g', 'h').map((group) => ({ group, priority: 3 })),
  body: any(...'123456789').map((n) => ({ headers: { n } })),
};
const delay = fc.nat(3).map((ms) => ({ kind: 'delay', ms }));
const storing = fc.oneof(
  write('schedule', { ...message, due, keep: fc.boolean() }),
  write('schedule', { ...message, due: delay, maxWaitMs: any(3, 5) }),
  write('repeat', { ...message, rule: any({ everyMs: 2 }, { everyMs: 3 }) }),
);
const withdrawing = fc.oneof(
  write('reschedule', { id, due }),
  write('cancel', { id }),
  write('cancelAll', {
    selection: fc.record({ idPrefix: any('', 'a'), group: any('g', 'h', undefined) }),
  }),
);
const story = fc
  .tuple(storing, fc.array(fc.oneof(storing, withdrawing), { minLength: 1, maxLength: 7 }))
  .map((all) => all.flat());

/** As `Table.survey` chooses, but for the rows behind the last `cancelAll`, which do no harm. */
const isSurveyed = ({ write }) => write.kind !== 'schedule' || write.keep || write.maxWaitMs;

/** Which occurrence a changed rule has in hand depends on when the row arrives, so that is left out. */
function shown({ body, dueAtMs, placement }) {
  const { n, repeat, repeatFrom } = body.headers;
  return { n, repeat, repeatFrom, dueAtMs, placement };
}

/** A relay on a store of its own, which notes what the store holds after each step. */
function startRelay() {
  const clock = new VirtualClock(NOW_MS);
  const backend = createMemoryBackend({ clock, maxEntries: 1, startSweeper: () => () => {} });
  const states = [];
  async function watch(call) {
    const result = await call;
    const found = await Promise.all(IDS.map((id) => backend.admin.inspect('t', id)));
    states.push(found.map(({ message: m }) => m && shown(m)));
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
    const found = left.filter(isSurveyed);
    if (surveys) relay.foresee(found, new Set(batch.map(({ key }) => key)));
    await relay.send(batch);
    relay.deleted(await relay.confirm());
    left = left.slice(count);
  }
  return states;
}

it('rows out of turn end as in order, and make nothing start sooner', async () => {
  const reads = fc.array(fc.record({ count: fc.nat(3), surveys: fc.boolean() }));
  const property = fc.asyncProperty(story, reads, async (writes, reads) => {
    const expected = await inOrder(rowsOf(writes));
    const states = await withSurveys(rowsOf(writes), [{ count: 1 }, ...reads]);

    expect(states.at(-1)).toEqual(expected.at(-1));
    const isSooner = (message, at) =>
      message?.dueAtMs < NOW_MS + MAX_DURATION_MS &&
      !expected.some((known) => known[at]?.n === message.n && known[at].dueAtMs <= message.dueAtMs);
    expect(states.flatMap((messages) => messages.filter(isSooner))).toEqual([]);
  });
  await fc.assert(property, { numRuns: 10_000 });
});

it.each([
  ['another id', 'b', undefined],
  ['its id', 'a', expect.objectContaining({ n: '1' })],
])(
  "a group's message is cancelled early unless a keep of another group has its id: %s",
  async (_, id, left) => {
    const schedule = (id, group, keep) => ({
      ...{ kind: 'schedule', id, keep, due: { kind: 'at', ms: NOW_MS } },
      ...{ placement: { group, priority: 3 }, body: { headers: { n: '1' } } },
    });
    const [stored, ...waiting] = rowsOf([
      schedule('a', 'g'),
      schedule(id, 'h', true),
      { kind: 'cancelAll', selection: { idPrefix: '', group: 'g' } },
    ]);
    const { relay, states } = startRelay();
    await relay.send([stored]);

    relay.foresee(waiting, new Set());
    await relay.send([]);

    expect(states.at(-1)).toEqual([left, undefined]);
  },
);
