// Claim loops that share a topic, on a clock that the test moves. test/redis/lead.spec.ts has the wire.
import { AckBuffer } from '../../libs/delay-queue/src/consumer/claiming/ack-buffer.js';
import { ClaimLoop } from '../../libs/delay-queue/src/consumer/claiming/claim-loop.js';
import { Lead } from '../../libs/delay-queue/src/consumer/claiming/lead.js';
import { TestClock } from '../lane/support/test-clock.js';
import { range } from '../support/scripted.js';

const TRIP_MS = 1;

let clock, dueTimes, starts, consumers, claims, announcements;
beforeEach(() => {
  clock = new TestClock();
  [dueTimes, starts, consumers, announcements] = [[], [], [], []];
  claims = 0;
});

const after = (ms, callback) => clock.callAt(clock.nowMs + ms, callback);
const every = (gapMs, count) => range(count).map((n) => 100 + n * gapMs);
const worstLateMs = () => Math.max(...starts.map(({ lateMs }) => lateMs));
const leader = () => starts.at(-1).consumer;

async function claim(_, { max }) {
  claims++;
  await new Promise((resolve) => after(TRIP_MS, resolve));
  const due = dueTimes.filter((atMs) => atMs <= clock.nowMs);
  const messages = dueTimes.splice(0, Math.min(max, due.length));
  const wakeAtMs = due.length > max ? -Infinity : (dueTimes[0] ?? Infinity);
  return { messages, wakeAtMs };
}

function announce(name, forMs) {
  const untilMs = clock.nowMs + forMs;
  announcements.push(forMs);
  for (const { unlessBlocked, lead, loop } of consumers) {
    const hear = () => (lead.heard(name, untilMs), loop.poke());
    after(TRIP_MS, () => unlessBlocked(hear));
  }
}

/** Its handler holds a slot for `workMs`, and the whole process for `blockMs`. */
function addConsumer({ concurrency = 10, workMs = 0, blockMs = 0 } = {}) {
  let running = 0;
  const unlessBlocked = (work) =>
    clock.nowMs >= consumer.blockedUntilMs
      ? work()
      : clock.callAt(consumer.blockedUntilMs, () => unlessBlocked(work));
  const context = {
    clock: {
      monotonicMs: () => clock.nowMs,
      callAt: (atMs, ring) => clock.callAt(atMs, () => unlessBlocked(ring)),
    },
    store: { claim },
    recheckMs: Infinity,
    rootScope: { runInAsyncScope: (_defer, _this, step) => after(0, () => unlessBlocked(step)) },
    activity: { check() {} },
  };
  const demand = {
    settings: {},
    claimSize: concurrency,
    free: () => concurrency - running,
    deliver({ messages }) {
      for (const dueAtMs of messages) {
        const startMs = Math.max(clock.nowMs, consumer.blockedUntilMs);
        starts.push({ consumer, lateMs: startMs - dueAtMs });
        consumer.blockedUntilMs = startMs + blockMs;
        running++;
        after(workMs, () => (running--, loop.poke()));
      }
    },
  };
  const lead = new Lead(context.clock, announce);
  const loop = new ClaimLoop(context, 'orders', demand, new AckBuffer(() => {}), lead);
  const consumer = { lead, loop, unlessBlocked, blockedUntilMs: 0 };
  consumers.push(consumer);
  loop.start();
}

async function share(times, forMs, options?) {
  dueTimes = times;
  range(8).forEach(() => addConsumer(options));
  await clock.pass(forMs);
}

it.each([20, 10])(
  'makes one claim for each message that comes %i ms after the last',
  async (ms) => {
    await share(every(ms, 100), 3000);

    expect(starts).toHaveLength(100);
    // All eight look at their start, for the first two messages, and when the last lead has ended.
    expect(claims).toBeLessThanOrEqual(100 + 4 * 8);
    expect(announcements.length).toBeLessThanOrEqual(ms + 1);
    expect(worstLateMs()).toBe(TRIP_MS);
  },
);

it('announces nothing on a quiet topic, or for a backlog', async () => {
  await share([...every(300, 5), ...range(500).map(() => 2000)], 3000);

  expect(starts).toHaveLength(505);
  expect(announcements).toEqual([]);
});

it.each(range(6))('takes over within 200 ms from a leader that freezes (%i)', async (n) => {
  await share(every(20, 100), 510 + 20 * n);
  leader().blockedUntilMs = Infinity;
  await clock.pass(3000);

  expect(starts).toHaveLength(100);
  expect(worstLateMs()).toBeGreaterThan(50);
  expect(worstLateMs()).toBeLessThanOrEqual(200 + TRIP_MS);
});

it('takes over at once from a leader that stops', async () => {
  await share(every(20, 100), 510);
  leader().loop.stop();
  await clock.pass(3000);

  expect(starts).toHaveLength(100);
  expect(worstLateMs()).toBe(TRIP_MS);
});

it('calls the others in when the leader has no free slot', async () => {
  await share(every(20, 200), 5000, { concurrency: 2, workMs: 250 });

  expect(starts).toHaveLength(200);
  expect(worstLateMs()).toBeLessThanOrEqual(20 + 2 * TRIP_MS);
});

it('calls the others in for a burst', async () => {
  await share([...every(20, 20), ...range(80).map(() => 500)], 1000, { workMs: 5 });

  expect(starts).toHaveLength(100);
  expect(worstLateMs()).toBeLessThan(5);
});

it('soon has no leader if handlers block for longer than the gap between messages', async () => {
  await share(every(10, 500), 6000, { blockMs: 50 });

  expect(starts).toHaveLength(500);
  expect(starts.slice(250).filter(({ lateMs }) => lateMs > TRIP_MS)).toEqual([]);
});

it('lets each consumer hold the others up only once, if a handler blocks now and then', async () => {
  await share(every(100, 400), 50);
  for (let second = 0; second < 40; second++) {
    await clock.pass(1000);
    leader().blockedUntilMs = clock.nowMs + 250;
  }
  await clock.pass(1000);

  expect(starts).toHaveLength(400);
  expect(starts.slice(0, 100).some(({ lateMs }) => lateMs > TRIP_MS)).toBe(true);
  expect(starts.slice(100).filter(({ lateMs }) => lateMs > TRIP_MS)).toEqual([]);
});

it('agrees on one leader when two announce together', async () => {
  await share(every(20, 50), 50);
  for (const { lead } of consumers.slice(0, 2)) [1, 2].forEach(() => lead.won(clock.nowMs));
  await clock.pass(2000);

  expect(new Set(starts.map(({ consumer }) => consumer))).toEqual(new Set([consumers[1]]));
  expect(worstLateMs()).toBe(TRIP_MS);
});

it('looks at once after a resubscribe, whoever leads', async () => {
  await share(every(20, 100), 510);
  const before = claims;
  consumers.find((one) => one !== leader()).loop.lookNow();
  await clock.pass(TRIP_MS);

  expect(claims).toBe(before + 1);
});
