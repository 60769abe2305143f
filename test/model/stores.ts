import fc from 'fast-check';
import { createMemoryBackend } from '../../libs/delay-queue/src/store/memory/memory.backend.js';
import { readTemplate } from '../../libs/delay-queue/src/store/redis/connection/redis-source.js';
import { RedisBackend } from '../../libs/delay-queue/src/store/redis/redis.backend.js';
import { RedisPermitStore } from '../../libs/delay-queue/src/store/redis/redis-permit.store.js';
import { RedisWaitStore } from '../../libs/delay-queue/src/store/redis/redis-wait.store.js';
import { HOLD_MS } from '../../libs/delay-queue/src/store/permit-store.js';
import { Events } from '../../libs/delay-queue/src/reporting/events.js';
import { Redis } from 'ioredis';
import { recordingLogger } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { sleep } from '../support/waiting.js';

async function openMemory() {
  let nowMs = Date.UTC(2030, 0, 1);
  const clock = { epochMs: () => nowMs, monotonicMs: () => nowMs - 1e12 };
  const options = { clock, log: recordingLogger(), maxEntries: 1e6, startSweeper: () => () => {} };
  const backend = createMemoryBackend(options);
  return {
    backend,
    /** What each process that shares the store has of its own. */
    processes: [backend],
    isListening: async () => true,
    clock,
    pass: async (ms) => void (nowMs += ms),
    async age(_topic, ms) {
      nowMs += ms;
      return 0;
    },
    async held(name) {
      const { dead, tracking } = backend.queue.topics.get(name);
      return { letters: dead.size, endings: tracking?.byId.size ?? 0 };
    },
    wakeSlackMs: 0,
    flushWakeUps: async () => false,
    leftovers: async (topic) =>
      backend.queue.topics.get(topic).groups?.byName.size ? ['groups'] : [],
    close: () => backend.close(0),
  };
}

const AGE_LUA = `
for _, key in ipairs(KEYS) do
  for _, id in ipairs(redis.call('ZRANGE', key, 0, -1)) do redis.call('ZINCRBY', key, ARGV[1], id) end
end
if redis.call('HEXISTS', ARGV[2], 'historyGap') == 1 then redis.call('HINCRBY', ARGV[2], 'historyGap', ARGV[1]) end`;

async function openRedis() {
  const server = await startRedis();
  const client = new Redis(server.url);
  const log = recordingLogger();
  const backend = new RedisBackend({
    template: readTemplate(server.url),
    prefix: 'dq',
    timeoutMs: 20_000,
    heartbeatMs: Infinity,
    log,
    events: new Events(log),
  });
  await backend.open();
  // It shares the connections, and so the order of calls and of news.
  const { queue, gateway, keys } = backend.waits;
  const other = {
    waits: new RedisWaitStore(queue, gateway, keys),
    permits: new RedisPermitStore(gateway, keys),
  };
  return {
    backend,
    processes: [backend, other],
    isListening: async (topic) =>
      (await client.pubsub('CHANNELS', `dq:{${topic}}:wake:0:*`)).length === 2,
    /** Makes the permits that are out too old to be reported on. In memory, none lapses. */
    lapsePermits: (pool) => client.eval(AGE_LUA, 1, `dq:{${pool}}:pool:holds`, -HOLD_MS * 1000, ''),
    // The server is on this machine, so its clock is ours.
    clock: { epochMs: () => Date.now(), monotonicMs: () => performance.now() },
    async pass(ms) {
      for (const endMs = Date.now() + ms; Date.now() < endMs;) await sleep(endMs - Date.now());
    },
    /**
     * Makes dead letters and history older. Redis's clock cannot be moved on, so their times are
     * moved back. Resolves to how far.
     */
    async age(topic, ms) {
      await client.eval(
        AGE_LUA,
        2,
        `dq:{${topic}}:dead`,
        `dq:{${topic}}:ended`,
        -ms * 1000,
        `dq:{${topic}}:meta`,
      );
      return ms;
    },
    /** What takes up room, whether it has expired or not. */
    async held(topic) {
      const [letters, ...endings] = await Promise.all([
        client.zcard(`dq:{${topic}}:dead`),
        client.zcard(`dq:{${topic}}:ended`),
        client.hlen(`dq:{${topic}}:history`),
      ]);
      return { letters, endings: Math.max(...endings) };
    },
    // For turning the store's time into the local monotonic one on a loaded machine.
    wakeSlackMs: 5000,
    /** Has the watcher's `cancelled` called with this id, behind the wake-ups sent so far. */
    flushWakeUps: (topic, id) => client.publish(`dq:{${topic}}:wake:0`, `c token ${id}`),
    leftovers: async (topic) =>
      (await client.keys(`*{${topic}}*`))
        .map((key) => key.split(':').at(-1))
        .filter((name) => name !== 'meta' && name !== 'starts'),
    async close() {
      await backend.close(1000);
      client.disconnect();
      await server.stop();
    },
  };
}

export const STORES = [
  ['memory', openMemory],
  ['redis', openRedis],
];

const seed = Number(process.env.MODEL_SEED ?? 1);
const numRuns = Number(process.env.MODEL_RUNS ?? 60);
const SHRINK_MS = 15_000;

export const TIMEOUT_MS = 60_000 + numRuns * 1000;

/**
 * Runs `play` on random inputs, for a `share` of the runs. A failure shows its seed and the shortest
 * input found to fail.
 */
export async function search(inputs, play, share = 1) {
  let stopAtMs = Infinity;
  const property = fc.asyncProperty(inputs, async (input) => {
    if (performance.now() > stopAtMs) return;
    try {
      await play(input);
    } catch (error) {
      stopAtMs = Math.min(stopAtMs, performance.now() + SHRINK_MS);
      throw error;
    }
  });
  const details = await fc.check(property, {
    seed,
    numRuns: Math.ceil(numRuns * share),
    includeErrorInReport: true,
  });
  if (!details.failed) return;
  throw new Error(`MODEL_SEED=${seed} MODEL_RUNS=${numRuns}\n${fc.defaultReportMessage(details)}`);
}
