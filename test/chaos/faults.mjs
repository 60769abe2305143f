import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import {
  BLOCK_MS,
  BLOCKING_CONCURRENCY,
  COMMAND_TIMEOUT_MS,
  LAPSE_MS,
  LEASE_MS,
  SLOW_ROUND_TRIP_MS,
} from './plan.mjs';
import { block } from './stalls.mjs';

const SPIN_LUA = `
local function now() local time = redis.call('TIME') return time[1] * 1000 + time[2] / 1000 end
local stop = now() + ARGV[1]
while now() < stop do end`;

/** One command on a connection of its own. */
export async function command({ url }, ...args) {
  const client = new Redis(url, { retryStrategy: () => null }).on('error', () => {});
  try {
    return await client.call(...args);
  } finally {
    client.disconnect();
  }
}

export async function lasting(ms, ...faults) {
  await sleep(ms);
  for (const { release } of faults) release();
}

/** Resolves once its worker knows, and so no longer passes for ready. */
export async function kill({ child }) {
  if (child.kill('SIGKILL')) await once(child, 'exit');
}

async function freeze({ child }, ms) {
  child.kill('SIGSTOP');
  await sleep(ms);
  child.kill('SIGCONT');
}

function cutOff({ proxy }, ms) {
  const refusal = proxy.refuse();
  proxy.cut();
  return lasting(ms, refusal);
}

/** Past the lease, and half the time past the deadline of the calls that are on their way. */
const longMs = ({ between }) => between(1.1 * LEASE_MS, 2 * COMMAND_TIMEOUT_MS - LEASE_MS);

/** For long enough that calls which fall further and further behind run out of time. */
function slowLink({ proxy }, { random }) {
  const roundTripMs = random.between(SLOW_ROUND_TRIP_MS.least, SLOW_ROUND_TRIP_MS.most);
  return lasting(2.5 * COMMAND_TIMEOUT_MS, proxy.delay(roundTripMs / 2));
}

/**
 * A `schedule` is refused until its deadline, which passes while its process is held up. It is
 * tried again and then cancelled, and Redis takes writes while the second try could still land.
 */
async function cancelRefusedWrite(redis, { calls, newId }) {
  const id = newId();
  const call = (op, n) => calls.one({ op, topic: 'quiet', id, n, delayMs: 0 });
  await command(redis, 'config', 'set', 'min-replicas-to-write', 1);
  setTimeout(block, COMMAND_TIMEOUT_MS - 5, 70);
  await call('schedule', 0);
  const later = [call('schedule', 1), sleep(40).then(() => call('cancel', 2))];
  await sleep(120);
  await command(redis, 'config', 'set', 'min-replicas-to-write', 0);
  await Promise.all(later);
}

/** Every second one holds an ordered group, in which another message waits for it to die. */
async function poison(target, scenario) {
  const { schedule, queue } = scenario;
  target.doses = (target.doses ?? 0) + 1;
  const isInGroup = target.doses % 2 === 0;
  const topic = isInGroup ? 'orderedPoison' : 'poison';
  const placement = isInGroup ? { group: 'poisoned' } : undefined;
  const id = await schedule(topic, { behaviour: 'poison', placement });
  if (isInGroup) await schedule(topic, { placement });
  const state = async () => (await queue.get(topic, id).catch(() => ({})))?.state;
  while (!scenario.isOver && (await state()) !== 'dead') await sleep(200);
}

/**
 * By name: what a fault takes hold of, and a function that causes it and resolves once it is over.
 * The function is given that target and the scenario. Faults on different targets overlap.
 */
export const FAULTS = {
  'consumer killed': ['consumer', kill],
  'consumer frozen': ['consumer', (consumer, { random }) => freeze(consumer, longMs(random))],
  'consumer cut off': ['consumer', (consumer, { random }) => cutOff(consumer, longMs(random))],
  // It kills five processes, so the next one waits until this one is dead.
  'message kills its process': ['poison', poison],
  'handlers block': [
    'blocking',
    async (_, { calls, newId, withRole }) => {
      const make = () => ({ op: 'schedule', topic: 'blocking', id: newId(), n: 0, delayMs: 0 });
      const length = BLOCKING_CONCURRENCY * withRole('consumer').length;
      await calls.many('blocking', Array.from({ length }, make));
      await sleep(BLOCKING_CONCURRENCY * BLOCK_MS.most);
    },
  ],
  "consumer's link slow": ['consumer', slowLink],
  "producer's link slow": [
    'producer',
    async (producer, scenario) => {
      producer.tell('surge', true);
      await slowLink(producer, scenario);
      producer.tell('surge', false);
    },
  ],
  'producer killed': ['producer', kill],
  'Redis killed and restarted': [
    'redis',
    async (redis, { random }) => {
      await redis.kill();
      await sleep(random.between(0, 500));
      await redis.start();
    },
  ],
  'Redis BUSY': [
    'redis',
    (redis, { random }) => command(redis, 'eval', SPIN_LUA, 0, random.between(200, 700)),
  ],
  'Redis READONLY': [
    'redis',
    async (redis, { random }) => {
      // A master that never answers, so that the replica keeps its data.
      const master = createServer((socket) => socket.on('error', () => {}).resume());
      await once(master.listen(0, '127.0.0.1'), 'listening');
      await command(redis, 'replicaof', '127.0.0.1', master.address().port);
      await sleep(random.between(200, 1200));
      await command(redis, 'replicaof', 'no', 'one');
      master.close();
    },
  ],
  'writes refused past a deadline': ['redis', cancelRefusedWrite],
  'SCRIPT FLUSH': ['redis', (redis) => command(redis, 'script', 'flush')],
  'Redis out of memory': [
    'redis',
    async (redis, { random }) => {
      await command(redis, 'config', 'set', 'maxmemory', 1);
      await sleep(random.between(200, 1000));
      await command(redis, 'config', 'set', 'maxmemory', 0);
    },
  ],
  // Its other messages meanwhile go to other consumers, and its acks then land late.
  "consumer's requests stalled": [
    'consumer',
    ({ proxy }, { random }) =>
      lasting(random.between(1.2 * LEASE_MS, 0.9 * COMMAND_TIMEOUT_MS), proxy.stallRequests()),
  ],
  // Only the connection in use, so that later calls on a new one overtake what it holds.
  "producer's requests stalled": [
    'producer',
    ({ proxy }, { random }) =>
      lasting(
        COMMAND_TIMEOUT_MS + random.between(500, 1500),
        proxy.stallRequests(/eval/i, { once: true }),
      ),
  ],
  'replies lost': [
    'worker',
    ({ proxy }, { random }) =>
      lasting(random.between(200, 1500), random.pick([proxy.dropReplies, proxy.cutAtReply])()),
  ],
  'connections silently dead': [
    'worker',
    ({ proxy }, { random }) => {
      const doomed = new Set(proxy.connections);
      const silence = proxy.goSilent((connection) => doomed.has(connection));
      return lasting(COMMAND_TIMEOUT_MS + random.between(500, 2000), silence);
    },
  ],
  // It stays wrong.
  'app clock five minutes wrong': [
    'worker',
    async (worker, { random }) => worker.tell('skew', random.pick([-300_000, 300_000])),
  ],
};

/** As `FAULTS`, for runs of a minute or more. */
export const LONG_FAULTS = {
  'consumer stalled': [
    'consumer',
    (consumer, { random }) => freeze(consumer, random.between(5000, 30_000)),
  ],
};

/** As `FAULTS`, for one lull each in turn. Both last long enough for a declaration to lapse. */
export const ABSENCES = {
  'declarer stalled': ['consumer', (declarer) => freeze(declarer, 9000)],
  'declarer cut off': ['consumer', (declarer) => cutOff(declarer, LAPSE_MS + 2000)],
};

/**
 * Schedules a message while every consumer is about to subscribe again, so none hears of it. It
 * needs a calm system: any other reconnection would also make a consumer look.
 */
export async function loseWakeUp(consumers, schedule) {
  const stalls = consumers.map(({ proxy }) => {
    proxy.cut(({ isSubscriber }) => isSubscriber);
    return proxy.stallRequests(/\r\nsubscribe\r\n.*\{quiet\}/is);
  });
  const hits = Promise.all(stalls.map(({ hit }) => hit));
  await Promise.race([hits, sleep(10_000, undefined, { ref: false })]);
  await sleep(300);
  await schedule('quiet');
  await lasting(0, ...stalls);
}
