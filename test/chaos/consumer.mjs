import { setTimeout as sleep } from 'node:timers/promises';
import { decorate } from '../support/decorate.mjs';
import { createApp, obey, useSkewedClock } from './app.mjs';
import { openHistory } from './history.mjs';
import {
  DelayQueueService,
  hasPoolsAndWaits,
  NonRetryableError,
  OnDead,
  OnDelayed,
  OnDelayedBatch,
} from './library.mjs';
import {
  ATTEMPTS,
  AWAITED,
  BLOCK_MS,
  BLOCKING_CONCURRENCY,
  CONTESTED,
  DECLARED,
  EXPIRING,
  failureOf,
  LEASE_MS,
  NOTICED_TOPICS,
  paddingOf,
  PER_GROUP,
  POOL,
  RATE_LIMIT,
  SERIES,
  seededRandom,
  TOPICS,
} from './plan.mjs';
import { block, watchStalls } from './stalls.mjs';
import { Witness } from './witness.mjs';

const { url, database, dir, name, seed, index } = JSON.parse(process.argv[2]);
const { between, chance } = seededRandom(seed);
const record = openHistory(dir, name);
useSkewedClock();
const unwatch = watchStalls(record);

const [self] = name.split('.');
const isMine = (topic) => topic !== DECLARED.topic || self === DECLARED.by;

const witness = new Witness(record);

/** Resolves to whether the message is done with. */
async function behave({ topic, id, payload: { behaviour }, attempt, snooze }, claim) {
  const { token, lostLeases } = claim;
  if (behaviour === 'poison') process.kill(process.pid, 'SIGKILL');
  if (topic === 'blocking') block(between(BLOCK_MS.least, BLOCK_MS.most));
  // Long enough for a group or a pool to fill its slots, and for a cancel to find it running.
  if (topic in PER_GROUP || topic === AWAITED.topic || POOL.topics.includes(topic))
    await sleep(between(0, 60));
  if (behaviour === 'fatal') throw new NonRetryableError(failureOf(id, token));
  const isFailing = behaviour === 'fail-always' || id === 'failing';
  if (isFailing || (behaviour === 'fail-once' && attempt === 1))
    throw new Error(failureOf(id, token));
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
  const claim = witness.takeClaim(topic, id);
  const dueAt = message.dueAt.getTime();
  const caller = POOL.topics.includes(topic) ? name : undefined;
  await record({ is: 'start', topic, id, n: payload.n, attempt, dueAt, caller, ...claim });
  if (topic === AWAITED.topic) void message.progress('begun');
  let isDone = false;
  try {
    isDone = await behave(message, claim);
  } finally {
    await record({ is: 'end', topic, id, token: claim.token, isDone });
  }
  if (topic !== AWAITED.topic) return;
  // It races the ack.
  void message.progress('ended');
  return { n: payload.n, token: claim.token, padding: '.'.repeat(paddingOf(payload.behaviour)) };
}

const RETRY = { attempts: ATTEMPTS, delay: 50 };

function provider(topic) {
  class Handler {
    one(_payload, message) {
      return handle(message);
    }

    batch(messages) {
      return Promise.all(messages.map((message) => handle(message).catch(message.fail)));
    }
  }
  const options = { retry: RETRY, concurrency: 200 };
  if (POOL.topics.includes(topic)) options.pool = POOL.name;
  if (topic === AWAITED.topic) options.history = AWAITED.history;
  if (topic === 'limited') options.rateLimit = RATE_LIMIT;
  if (topic === 'blocking') options.concurrency = BLOCKING_CONCURRENCY;
  if (topic in PER_GROUP && isMine(topic)) options.perGroup = PER_GROUP[topic];
  if (topic === DECLARED.topic && isMine(topic)) options.history = DECLARED.history;
  if (topic === CONTESTED.topic) options.perGroup = { concurrency: CONTESTED.concurrency[self] };
  if (topic === EXPIRING.topic) Object.assign(options, EXPIRING.options);
  const [method, decorator] =
    topic === 'batch'
      ? ['batch', OnDelayedBatch(topic, { ...options, concurrency: 8, maxSize: 50 })]
      : ['one', OnDelayed(topic, options)];
  return decorate(Handler, method, decorator);
}

class Notices {
  async handle(payload, notice) {
    // Faults must find notices running, and later calls on their ids must find them waiting.
    await sleep(between(0, 100));
    const isDone = chance(0.75);
    await record({ is: 'notice', ...notice, n: payload?.n, isDone });
    if (!isDone) throw new Error('failed');
  }
}
// Even where this process has no handler for the topic.
decorate(Notices, 'handle', ...NOTICED_TOPICS.filter(isMine).map((topic) => OnDead(topic)));

const topics = [...TOPICS, ...Object.keys(PER_GROUP), EXPIRING.topic];
const hasPool = hasPoolsAndWaits && !database;
if (hasPool) topics.push(POOL.topics[0], AWAITED.topic);
const providers = [
  { provide: Witness, inject: [DelayQueueService], useFactory: (queue) => witness.watch(queue) },
  // Not all take poison, or the other faults would often find no consumer alive.
  ...topics.filter((topic) => !/poison/i.test(topic) || index % 2 === 0).map(provider),
  Notices,
];
// Only the outbox's run pays for loading it.
const outbox = database && (await import('./outbox/app.mjs'));
await record({ is: 'booting' });
const { app, queue } = await (outbox
  ? outbox.createOutboxApp({ url, database, record }, providers)
  : createApp(url, providers));

const stopping = new AbortController();

async function handleAtRunTime({ signal }) {
  const options = { retry: RETRY, pool: POOL.name };
  while (!signal.aborted) {
    const { close } = await queue.handle(POOL.topics[1], (_, message) => handle(message), options);
    await sleep(between(1000, 5000), undefined, { signal }).catch(() => {});
    await close();
  }
}
const handling = hasPool && handleAtRunTime(stopping);

obey({
  async stop() {
    stopping.abort();
    await handling;
    await app.close();
    await unwatch();
    process.exit(0);
  },
});
