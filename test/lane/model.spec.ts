import { deepStrictEqual as same, ok } from 'node:assert';
import fc from 'fast-check';
import { CallLimit } from '../../libs/delay-queue/src/store/redis/lanes/call-limit.js';
import { MOODS, OPERATIONS } from './support/fake-master.js';
import { TIMEOUT_MS, World } from './support/world.js';

const SEARCH = {
  seed: Number(process.env.MODEL_SEED ?? 1),
  numRuns: Number(process.env.MODEL_RUNS ?? 300),
};
/** The longest round trip, and the pause before a retry. */
const SLACK_MS = 200;

const step = (op, fields = {}) => fc.record({ op: fc.constant(op), ...fields });
const id = fc.constantFrom('a', 'a', 'b', 'c');
/** The id `d` is on a topic of its own. */
const anyId = fc.oneof({ arbitrary: id, weight: 4 }, fc.constant('d'));
const someMs = fc.constantFrom(0, 1, 30, 70, 400, TIMEOUT_MS - 5, TIMEOUT_MS, TIMEOUT_MS + 70);
const call = step('call', {
  kind: fc.constantFrom('schedule', 'cancel', ...Object.keys(OPERATIONS)),
  id: anyId,
  // Two of the larger do not fit in a script, and the largest closes the connection's window.
  bytes: fc.constantFrom(0, 0, 200_000, 5_000_000),
  isRetried: fc.boolean(),
});
const ORDINARY = [
  { arbitrary: call, weight: 8 },
  { arbitrary: step('pass', { ms: someMs }), weight: 5 },
  step('list', { ids: fc.array(id, { minLength: 1, maxLength: 4 }) }),
  step('slow', { oneWayMs: fc.constantFrom(1, 20, 50) }),
];
const block = step('block', { ms: someMs });
const FAULTS = [
  { arbitrary: step('mood', { mood: fc.constantFrom(...Object.keys(MOODS)) }), weight: 2 },
  step('cut', { stallMs: someMs, downMs: someMs }),
  block,
];
const stepsOf = (...kinds) => fc.array(fc.oneof(...kinds), { maxLength: 40, size: 'max' });

const PLAY = {
  call(world, { kind, id, bytes, isRetried }) {
    const ownId = kind === 'renew' || kind === 'claim' ? undefined : id;
    const topic = ownId === 'd' ? 'other' : 'jobs';
    const onError = () => isRetried && !world.isClosed && world.call(kind, ownId, { topic });
    world.call(kind, ownId, { bytes, topic, onError });
  },
  list: (world, { ids }) => void world.list(ids),
  pass: ({ clock }, { ms }) => clock.pass(ms),
  block: ({ clock }, { ms }) => clock.block(ms),
  slow: ({ master }, { oneWayMs }) => void (master.oneWayMs = oneWayMs),
  mood: ({ master }, { mood }) => void (master.mood = MOODS[mood]),
  cut(world, { stallMs, downMs }) {
    world.master.cut(stallMs);
    world.clock.callAt(world.clock.nowMs + downMs + 1, () => world.isClosed || world.reconnect());
  },
};

/** Plays the steps, and then lets time pass until nothing more can happen. */
async function play(steps, { closes = false } = {}) {
  const world = new World();
  for (const one of steps) {
    // Only passing time ends the tick.
    const passing = PLAY[one.op](world, one);
    if (passing) await passing;
  }
  if (closes) world.close();
  await world.clock.pass(60 * TIMEOUT_MS);
  return world;
}

const effectOf = ({ kind }) => OPERATIONS[kind].script.effect;
const isAscending = (numbers) => numbers.every((one, at) => at === 0 || numbers[at - 1] <= one);

function checkOrderOnEachId({ calls, master }) {
  for (const id of 'abcd') {
    const numbers = master.applied.filter((number) => calls[number].id === id);
    ok(isAscending(numbers), `The calls on ${id} were applied in the order ${numbers}.`);
  }
}

function checkOutcome(call, { applied }) {
  const { value, error, appliedSoFar, isCutShort } = call.ending;
  const times = applied.filter((number) => number === call.number).length;
  if (effectOf(call) === 'write') ok(times <= 1, 'A write was applied twice.');
  if (!error) return same([value, times > 0], [call.number, true]);
  ok(['STORE_UNAVAILABLE', 'QUEUE_CLOSED'].includes(error.code), error);
  if (effectOf(call) === 'read') return;
  if (error.outcome !== 'unknown') same(times, 0, 'A call was applied, and said not to be.');
  if (!isCutShort) ok(applied.lastIndexOf(call.number) < appliedSoFar, 'It landed afterwards.');
}

function checkTiming({ ending }) {
  const { error, tookMs, unansweredMs, isCutShort, isListed } = ending;
  // A call that leaves at the end of its wait for a connection has a whole timeout for its reply.
  ok(unansweredMs <= 2 * TIMEOUT_MS + SLACK_MS, `It waited for ${unansweredMs} ms.`);
  if (!error || isCutShort || isListed || error.message.includes('OOM')) return;
  ok(tookMs >= TIMEOUT_MS, `It gave up after ${tookMs} ms.`);
}

function check(world) {
  checkOrderOnEachId(world);
  for (const call of world.calls) {
    ok(call.ending, `Call ${call.number} was never answered.`);
    checkOutcome(call, world.master);
    checkTiming(call);
  }
  same([world.lanes.size, world.clock.timers, world.master.window.isOpen], [0, [], true]);
  same(world.callLimits, { calls: new CallLimit(), lists: new CallLimit() });
}

const search = (...property) => fc.assert(fc.asyncProperty(...property), SEARCH);

it('keeps each id in order and tells the truth in time, whatever goes wrong', () =>
  search(stepsOf(...ORDINARY, ...FAULTS), fc.boolean(), async (steps, closes) =>
    check(await play(steps, { closes })),
  ));

it('fails no call on a healthy server, though the link is slow and the process blocks', () =>
  search(stepsOf(...ORDINARY), block, stepsOf(...ORDINARY), async (before, blocking, after) => {
    const world = await play([...before, blocking, ...after]);

    check(world);
    expect(world.calls.filter(({ ending }) => ending.error)).toEqual([]);
  }));

it('sends renewals and claims in the order in which they were made', () =>
  search(stepsOf(...ORDINARY), async (steps) => {
    const { calls, master } = await play(steps);

    ok(isAscending(master.applied.filter((number) => calls[number].id === undefined)));
  }));
