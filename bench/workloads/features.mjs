// Waiting, progress, pools, `handle` and results. Each function checks that its work was really done.
import assert from 'node:assert/strict';
import { until } from '../../test/support/waiting.mjs';
import { boot } from '../subjects/ours.mjs';
import { drain, fillDue, idOf, numberOf, PAYLOAD, rate, warmed } from '../tools.mjs';

const CONCURRENCY = 100;
const TOPIC = 'orders';
const POOL_TOPICS = Array.from({ length: 12 }, (_, at) => `${TOPIC}-${at}`);
/** As for the plain drain, which these are compared with. */
const DRAIN_STEP = 10_000;

/** Each result begins with its message's id, so a caller can tell that it has its own. */
function resultsOf(bytes) {
  const filling = 'x'.repeat(bytes);
  return (id) => id + filling.slice(id.length);
}

const waiting = (callers, bytes) => async (subject, count, measure) => {
  const resultOf = resultsOf(bytes);
  let calls = 0;
  const service = await subject.serve(CONCURRENCY, (id) => (calls++, resultOf(id)));
  async function call(n) {
    const result = await service.call(idOf(n), PAYLOAD);
    assert.ok(result.length === bytes && result.startsWith(`${idOf(n)}x`));
  }
  // The first call opens what the waiting needs.
  await call(count);
  const value = await measure(() => rate(count, callers, call));
  await service.close();
  assert.equal(calls, count + 1);
  return { value };
};

export const waitOne = warmed(250, waiting(1, 100));
export const waitWide = warmed(1000, waiting(100, 100));
export const wait10k = warmed(250, waiting(1, 10_000));
export const wait500k = warmed(20, waiting(1, 500_000));

async function draining(subject, count, measure) {
  await fillDue(subject, 0, count);
  return { value: await drain(subject, count, CONCURRENCY, { measure }) };
}

/** A `progress` that stored nothing would not reject, so one value is read back. */
async function checkProgress(subject) {
  let stored;
  const consumer = await subject.consumeWithProgress(1, async (id, _, report) => {
    await report(50);
    stored = [await subject.progressOf(id)];
  });
  await subject.schedule('probe', PAYLOAD, 0);
  assert.deepEqual(await until(() => stored), [50]);
  await consumer.close();
}

export async function progress(context) {
  const subject = await context.open('probes');
  await checkProgress(subject);
  await subject.close();
  return warmed(5000, (subject, count, measure) => {
    const consume = (concurrency, handle) =>
      subject.consumeWithProgress(concurrency, async (id, payload, report) => {
        handle(id, payload);
        await report(50);
      });
    return draining({ ...subject, consume }, count, measure);
  })(context);
}

/** A drain of this library by the consumer that `consume(options, handle)` boots. */
const drainBy = (consume, check) => (context) =>
  warmed(DRAIN_STEP, async (subject, count, measure) => {
    const options = { redis: { host: '127.0.0.1', port: context.port } };
    const consuming = { ...subject, consume: (_, handle) => consume(options, handle) };
    const result = await draining(consuming, count, measure);
    await check?.(subject, idOf(count - 1));
    return result;
  })(context);

const inPool = (topics, limits) => (options, handle) =>
  boot(
    { ...options, pools: { shared: { concurrency: CONCURRENCY, ...limits } } },
    topics.map((topic) => ({ topic, pool: 'shared', handle })),
  );

export const poolRate = drainBy(inPool([TOPIC], { rateLimit: { max: 1_000_000, per: '1s' } }));

export const handle = drainBy(async (options, handler) => {
  const app = await boot(options);
  await app.queue.handle(TOPIC, (payload, { id }) => handler(id, payload), {
    concurrency: CONCURRENCY,
  });
  return app;
});

/** Ids are dealt to the topics in turn. */
async function openPoolTopics(port) {
  const { queue, admin } = await boot({ redis: { host: '127.0.0.1', port } });
  const topicOf = (id) => POOL_TOPICS[numberOf(id) % POOL_TOPICS.length];
  const onEach = (call) => Promise.all(POOL_TOPICS.map(call));
  return {
    scheduleMany: (ids, payload, delay) =>
      onEach((topic) =>
        queue.scheduleMany(
          topic,
          ids.filter((id) => topicOf(id) === topic).map((id) => ({ id, payload, delay })),
        ),
      ),
    async count() {
      const counts = await onEach((topic) => admin.counts(topic));
      return counts.reduce((sum, { pending, running, dead }) => sum + pending + running + dead, 0);
    },
  };
}

export const pool = (context) =>
  drainBy(inPool(POOL_TOPICS))({ ...context, open: () => openPoolTopics(context.port) });

/** The handler returns a result either way. */
function keeping(result) {
  const resultOf = resultsOf(100);
  return drainBy(
    (options, handler) =>
      boot(options, [
        {
          topic: TOPIC,
          concurrency: CONCURRENCY,
          history: { for: '1h', result },
          handle: (id, payload) => (handler(id, payload), resultOf(id)),
        },
      ]),
    async (subject, id) => {
      const ending = await subject.endingOf(id);
      assert.equal(ending.outcome, 'completed');
      assert.equal(ending.result, result ? resultOf(id) : undefined);
    },
  );
}

export const history = keeping(false);
export const result = keeping(true);
