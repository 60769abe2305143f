import { jest } from '@jest/globals';
import { CallQueue } from '../../libs/delay-queue/src/store/redis/lanes/call-queue.js';
import { MOODS } from './support/fake-master.js';
import { TIMEOUT_MS, World } from './support/world.js';

const MIB = 1024 ** 2;
const range = (length) => [...Array(length).keys()];
const endOfTick = () => new Promise((resolve) => process.nextTick(resolve));
const errorsOf = (calls) => calls.flatMap(({ ending }) => ending.error ?? []);

let world, clock, master;
beforeEach(() => ({ clock, master } = world = new World()));

const flood = (count, options?) =>
  range(count).map((at) => world.call('schedule', `${at}`, options));
const sentNames = () => master.sent.map(({ name }) => name);

/** Counts how often the calls that come back to a queue are stepped over from then on. */
function countSteps() {
  const steps = { count: 0 };
  const { add } = CallQueue.prototype;
  jest.spyOn(CallQueue.prototype, 'add').mockImplementation(function (call) {
    const { order } = call;
    Object.defineProperty(call, 'order', { get: () => (steps.count++, order) });
    add.call(this, call);
  });
  return steps;
}
afterEach(() => jest.restoreAllMocks());

describe('calls for leases', () => {
  it('leave by the end of the tick, ahead of a flood', async () => {
    flood(3000);
    await clock.pass(0);
    master.sent.length = 0;

    world.call('renew');
    world.call('ack', 'running');
    await endOfTick();

    expect(sentNames()).toEqual(['renew', 'ack']);
  });

  it('leave at once with a claim, in their order', () => {
    for (const kind of ['renew', 'ack', 'renew', 'claim']) world.call(kind);

    expect(sentNames()).toEqual(['renew', 'ack', 'renew', 'claim']);
  });
});

describe('in an outage', () => {
  const OUTAGES = {
    'has no connection': () => master.cut(),
    'is busy': () => (master.mood = MOODS.busy),
    'refuses only writes': () => (master.mood = MOODS.refusesWrites),
  };

  it.each(Object.keys(OUTAGES))('writes reject in time if the server %s', async (outage) => {
    OUTAGES[outage]();
    const writes = flood(1200);

    for (const at of range(30)) {
      writes.push(world.call(at % 2 ? 'cancel' : 'schedule', 'one id'));
      world.call('get', 'another id');
      await clock.pass(100);
    }
    await clock.pass(2 * TIMEOUT_MS);

    expect(errorsOf(writes).map(({ outcome }) => outcome)).toEqual(writes.map(() => 'not-applied'));
    const timesMs = writes.map(({ ending }) => ending.tookMs);
    expect(Math.min(...timesMs)).toBeGreaterThanOrEqual(TIMEOUT_MS);
    expect(Math.max(...timesMs)).toBeLessThan(1.1 * TIMEOUT_MS);
  });

  it('a refused call rejects in time, although others of its kind succeed', async () => {
    const refused = world.call('cancel', 'refused', { bytes: MIB });
    master.mood = (_, numbers) => numbers.includes(refused.number) && ['busy', 'NOREPLICAS'];

    for (const at of range(15)) {
      world.call('cancel', `${at}`);
      await clock.pass(100);
    }

    expect(errorsOf(world.calls)).toEqual([refused.ending.error]);
    expect(refused.ending.tookMs).toBeLessThan(1.1 * TIMEOUT_MS);
  });

  it('a call that is safe to repeat rejects in time, although every reply is lost', async () => {
    master.oneWayMs = 20;
    const call = world.call('mark', 'a');

    for (let cuts = 0; cuts < 150; cuts++) {
      await clock.pass(10);
      master.cut();
      world.reconnect();
    }

    expect(master.sent.length).toBeGreaterThan(2);
    expect(call.ending).toMatchObject({ error: { outcome: 'unknown' }, tookMs: TIMEOUT_MS });
  });

  it('gives up calls that wait on their ids without walking the queue for each', async () => {
    master.cut();
    for (const at of range(500))
      for (const kind of ['cancel', 'schedule']) world.call(kind, `${at}`);
    await clock.pass(TIMEOUT_MS / 2);
    world.call('schedule', 'later');
    const steps = countSteps();

    await clock.pass(2 * TIMEOUT_MS);

    expect(errorsOf(world.calls)).toHaveLength(1001);
    expect(steps.count).toBeLessThan(10 * 1001);
  });

  it.each(['LATE 0', 'NOSCRIPT'])(
    'names the refusal, although later tries got %s',
    async (text) => {
      master.mood = MOODS.busy;
      const call = world.call('schedule', 'a');
      await clock.pass(TIMEOUT_MS / 2);

      master.mood = () => ['busy', text];
      await clock.pass(TIMEOUT_MS);

      expect(call.ending.error.message).toContain('BUSY');
    },
  );

  it('refused calls go again ahead of newer ones, however slow the link', async () => {
    master.oneWayMs = 100;
    let refusals = 0;
    master.mood = () => refusals++ < 10 && ['busy', 'NOSCRIPT'];

    for (const at of range(30)) {
      world.call('schedule', `${at}`);
      await clock.pass(21);
    }
    await clock.pass(TIMEOUT_MS);

    expect(master.applied).toEqual(range(30));
  });
});

describe('a flood of payloads over many topics, on a narrow link', () => {
  let calls;
  beforeEach(() => {
    master.carryMs = ([first]) => (world.calls[first].bytes / MIB) * (TIMEOUT_MS / 10);
    calls = range(200).map((at) =>
      world.call('schedule', `${at}`, { bytes: MIB, topic: `topic-${at % 50}` }),
    );
  });

  it('is stored whole, and each call is sent once', async () => {
    await clock.pass(25 * TIMEOUT_MS);

    expect(errorsOf(calls)).toEqual([]);
    expect(master.sent).toHaveLength(calls.length);
  });

  it.each(['renew', 'cancel'])('keeps %s waiting for no more than 4 MiB', async (kind) => {
    await clock.pass(TIMEOUT_MS);

    const call = world.call(kind, undefined, { topic: 'topic-49' });
    await clock.pass(TIMEOUT_MS);

    expect(call.ending.tookMs).toBeLessThan(0.5 * TIMEOUT_MS);
  });

  it('gives a later topic its turn before the flood is over', async () => {
    await clock.pass(0);

    const call = world.call('schedule', 'a', { bytes: 100 });
    await clock.pass(6 * TIMEOUT_MS);

    expect(call.ending.value).toBe(call.number);
  });

  it('loses only what was on the wire when the connection is cut for a moment', async () => {
    await clock.pass(3.05 * TIMEOUT_MS);

    master.cut();
    await clock.pass(0.5 * TIMEOUT_MS);
    world.reconnect();
    await clock.pass(25 * TIMEOUT_MS);

    expect(errorsOf(calls).map(({ outcome }) => outcome)).toEqual(Array(4).fill('unknown'));
  });

  it('is rejected, without each call having been sent, if the server refuses writes', async () => {
    master.mood = MOODS.refusesWrites;

    await clock.pass(3 * TIMEOUT_MS);

    expect(errorsOf(calls).map(({ outcome }) => outcome)).toEqual(calls.map(() => 'not-applied'));
    expect(master.sent.length).toBeLessThan(calls.length / 2);
  });
});

describe('the limit on what waits', () => {
  const REFUSED = { outcome: 'not-applied', message: expect.stringContaining('limit') };

  it('admits a gibibyte, then refuses at once all but calls for leases', async () => {
    const admitted = flood(1024, { bytes: MIB });

    const [refused, renewal] = [world.call('cancel', 'a'), world.call('renew')];
    await clock.pass(TIMEOUT_MS);

    expect(refused.ending).toMatchObject({ error: REFUSED, tookMs: 0 });
    expect(refused.ending.error.message).not.toContain('Redis');
    const later = world.call('cancel', 'a');
    await clock.pass(10);
    expect(errorsOf([...admitted, renewal, later])).toEqual([]);
  });

  it('admits a million calls', () => {
    const { calls } = world.callLimits;
    const small = { bytes: 100 };
    for (let count = 1; count < 1_000_000; count++) calls.add(small);
    expect(calls.objection).toBeUndefined();

    calls.add(small);

    expect(calls.objection).toContain('1,000,000 calls');
  });

  it('admits a list of any size, which leaves room for calls and none for lists', async () => {
    const list = world.list(range(1500).map(String), MIB);

    const [call, [refused]] = [world.call('schedule', 'a'), world.list(['b'])];
    await clock.pass(TIMEOUT_MS);

    expect(errorsOf([...list, call])).toEqual([]);
    expect(refused.ending.error).toMatchObject({ ...REFUSED, confirmed: 0 });
  });

  it('admits a burst on one id', async () => {
    const burst = range(2000).map(() => world.call('schedule', 'a'));
    await clock.pass(TIMEOUT_MS);

    expect(errorsOf(burst)).toEqual([]);
  });

  it('refuses an id that keeps falling behind, and no other', async () => {
    master.oneWayMs = 50;
    const [busy, others] = [[], []];

    for (const at of range(300)) {
      busy.push(world.call('cancel', 'busy'), world.call('schedule', 'busy'));
      others.push(world.call('schedule', `${at}`));
      await clock.pass(100);
    }

    expect(busy.filter(({ ending }) => !ending).length).toBeLessThanOrEqual(100);
    const refusals = errorsOf(busy.filter(({ ending }) => ending));
    expect(refusals.length).toBeGreaterThan(0);
    for (const error of refusals) expect(error).toMatchObject(REFUSED);
    expect(others.map(({ ending }) => ending.tookMs)).toEqual(others.map(() => 100));
  });
});
