import { DAY_MS, FAR, PAST, YEAR_MS } from '../times.mjs';
import { CONTEXT } from './support.mjs';

async function fill(queue, topic, group) {
  // The store itself, since no app can be made to stop in each of these states.
  const store = queue.context.backend.queue;
  const settings = { history: { forMs: 90 * YEAR_MS, max: 4 }, keepDead: { max: 2 } };
  await store.configure(topic, { settings, onDead: true, mode: 'boot', graceMs: 2000 });
  const add = (id, when = { at: PAST }) => queue.schedule(topic, id, { id, group, ...when });
  async function end(id, outcome, name = topic) {
    const { token, messages } = await store.claim(name, { max: 1, leaseMs: 60_000 });
    await store.settle(name, id ?? messages[0].id, token, outcome);
  }

  await add('completed');
  await end('completed', { kind: 'retry', delayMs: 0, error: 'at first' });
  await queue.reschedule(topic, 'completed', { at: PAST });
  await end('completed', { kind: 'done' });
  await add('cancelled', { at: FAR });
  await queue.cancel(topic, 'cancelled');
  await add('retried notice');
  await end('retried notice', { kind: 'dead', error: 'gave up' });
  await end(undefined, { kind: 'retry', delayMs: 0, error: 'no mail' }, `${topic} notices`);
  await add('订单 1');
  await end('订单 1', { kind: 'dead', error: 'a|b\n失败' });

  await add('capped', { delay: 90 * YEAR_MS, maxWait: 91 * YEAR_MS });
  const endAt = group && FAR.getTime() + DAY_MS;
  await queue.repeat(topic, 'series', { id: 'series', group, every: '1d', startAt: FAR, endAt });
}

/** What history, notices, caps, context and bounded series add to both formats. */
export async function tracked(build) {
  const { queue } = await build.start({ context: CONTEXT });
  await fill(queue, 'plain');
  await fill(queue, 'grouped', 'shop');
}
