import { setTimeout as sleep } from 'node:timers/promises';
import { decorate } from '../support/decorate.mjs';
import { createApp, obey, useSkewedClock } from './app.mjs';
import { openHistory } from './history.mjs';
import { DelayQueueService, NonRetryableError, OnDelayed, OnDelayedBatch } from './library.mjs';
import {
  BLOCK_MS,
  BLOCKING_CONCURRENCY,
  LEASE_MS,
  RATE_LIMIT,
  SERIES,
  seededRandom,
  TOPICS,
} from './plan.mjs';
import { block, watchStalls } from './stalls.mjs';

const { url, dir, name, seed, index } = JSON.parse(process.argv[2]);
const { between, chance } = seededRandom(seed);
const record = openHistory(dir, name);
useSkewedClock();
const unwatch = watchStalls(record);

/** By topic and id, from a claim until its handler starts. */
const claims = new Map();

/**
 * A handler's own clock cannot tell a wrong start from a process that was frozen just before it.
 * So this notes when Redis granted each lease, and which acks it accepted. It changes nothing.
 */
class Witness {
  constructor(queue) {
    const store = queue.context.backend.queue;
    const [claim, settle] = [store.claim.bind(store), store.settle.bind(store)];
    store.claim = async (topic, request) => {
      const result = await claim(topic, request);
      const { token, storeNowMs: claimedAt } = result;
      for (const { id, lostLeases } of result.messages) {
        claims.set(`${topic} ${id}`, { token, claimedAt, lostLeases });
      }
      request.acks?.forEach(({ id, token }, at) => {
        if (result.acked[at] !== 'applied') return;
        void record({ is: 'ack', topic, id, token });
      });
      return result;
    };
    store.settle = async (topic, id, token, outcome) => {
      const result = await settle(topic, id, token, outcome);
      const isFinal = outcome.kind === 'done' || outcome.kind === 'next';
      if (isFinal && result === 'applied') void record({ is: 'ack', topic, id, token });
      return result;
    };
  }
}

/** Resolves to whether the message is done with. */
async function behave({ topic, id, payload: { behaviour }, attempt, snooze }, { lostLeases }) {
  if (topic === 'poison') process.kill(process.pid, 'SIGKILL');
  if (topic === 'blocking') block(between(BLOCK_MS.least, BLOCK_MS.most));
  if (behaviour === 'fatal') throw new NonRetryableError('fatal');
  if ((behaviour === 'fail-once' && attempt === 1) || id === 'failing') throw new Error('failed');
  // Faults must find attempts running, and a stale ack must find the next attempt running.
  if (topic === 'plain' && lostLeases > 0) await sleep(LEASE_MS);
  if (topic === 'plain' && chance(0.2)) await sleep(between(0, 200));
  if (id === 'slow') await sleep(between(0, 3 * SERIES.everyMs));
  if (behaviour === 'slow') await sleep(between(0, (topic === 'batch' ? 0.1 : 1.5) * LEASE_MS));
  if (behaviour !== 'snooze' || chance(0.5)) return true;
  snooze(between(0, 200));
  return false;
}

async function handle(message) {
  const { topic, id, payload, attempt } = message;
  const claim = claims.get(`${topic} ${id}`);
  claims.delete(`${topic} ${id}`);
  const dueAt = message.dueAt.getTime();
  await record({ is: 'start', topic, id, n: payload.n, attempt, dueAt, ...claim });
  let isDone = false;
  try {
    isDone = await behave(message, claim);
  } finally {
    await record({ is: 'end', topic, id, token: claim.token, isDone });
  }
}

function provider(topic) {
  class Handler {
    one(_payload, message) {
      return handle(message);
    }

    batch(messages) {
      return Promise.all(messages.map((message) => handle(message).catch(message.fail)));
    }
  }
  const options = { lease: LEASE_MS, retry: { attempts: 4, delay: 50 }, concurrency: 200 };
  if (topic === 'limited') options.rateLimit = RATE_LIMIT;
  if (topic === 'blocking') options.concurrency = BLOCKING_CONCURRENCY;
  const [method, decorator] =
    topic === 'batch'
      ? ['batch', OnDelayedBatch(topic, { ...options, concurrency: 8, maxSize: 50 })]
      : ['one', OnDelayed(topic, options)];
  return decorate(Handler, method, decorator);
}

const { app } = await createApp(url, [
  { provide: Witness, inject: [DelayQueueService], useFactory: (queue) => new Witness(queue) },
  // Not all take poison, or the other faults would often find no consumer alive.
  ...TOPICS.filter((topic) => topic !== 'poison' || index % 2 === 0).map(provider),
]);

obey({
  async stop() {
    await app.close();
    await unwatch();
    process.exit(0);
  },
});
