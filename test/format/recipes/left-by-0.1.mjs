import { leaveDuplicates } from './duplicates.mjs';
import { boom, CONTEXT } from './support.mjs';

const hasFailed = ({ state, lastError }) => state !== 'running' && lastError;

/** `orders` has a series, a retry, a dead letter, and a backlog whose ids fall as its payloads rise. */
async function leaveOrders(first) {
  const { NonRetryableError } = first.library;
  const fail = (id) => (id === 'dead' ? Promise.reject(new NonRetryableError('never')) : boom());
  const { queue, shows, close } = await first.startHandler('orders', { retry: ['1d'] }, fail);
  await queue.repeat('orders', 'series', { id: 'series', every: '1h' });
  for (const id of ['retrying', 'dead']) {
    await queue.schedule('orders', id, { id, delay: 0 });
    await shows('orders', id, hasFailed);
  }
  await queue.drain();
  const backlog = Array.from({ length: 10 }, (_, n) => ({ id: `m${9 - n}`, payload: n, delay: 0 }));
  await queue.scheduleMany('orders', backlog);
  await close();
}

export async function leftByFirst(first) {
  await leaveOrders(first);
  await (await first.startHandler('declared', { repeat: { every: '1h' } })).close();
  await leaveDuplicates(first);
}

/** 0.2 stores a series, and 0.1 runs its first occurrence without touching the `occurrence` header. */
async function leaveSeries(first, queue, topic, handle) {
  const old = await first.startHandler(topic, { retry: ['10m'] }, handle);
  const series = { id: 'series', every: '1h', startAt: Date.now() + 100 };
  const { dueAt } = await queue.repeat(topic, 'series', series);
  await old.shows(topic, 'series', (info) => info.state === 'pending' && info.dueAt > dueAt);
  await old.close();
}

/** 0.1 rewrites the due time, and leaves the `cap` header. */
async function leaveCaps(first, queue) {
  const old = (await first.start()).queue;
  const debounce = (id) => queue.schedule('capped', id, { id, delay: '1h', maxWait: '1h' });
  await debounce('kept');
  await old.schedule('capped', 1, { id: 'kept', ifExists: 'keep', delay: 0 });
  await debounce('moved');
  await old.reschedule('capped', 'moved', { delay: '1h' });
  await old.reschedule('capped', 'moved-in-place', {
    at: (await debounce('moved-in-place')).dueAt,
  });
}

/** 0.1 knows nothing of the topic's `keepDead` and `history`, or of the messages' context. */
async function leaveLetters(first, second, queue) {
  const settings = { keepDead: { for: '1d', max: 2 }, history: { for: '1d' } };
  await (await second.startHandler('letters', settings)).close();
  const old = await first.startHandler('letters', { retry: [0] }, boom);
  for (const id of ['m0', 'm1', 'm2', 'm3', 'm4']) {
    await queue.schedule('letters', id, { id, delay: 0 });
    await old.shows('letters', id, ({ state }) => state === 'dead');
  }
  await old.close();
}

/** What a deploy leaves in which the two releases ran side by side. */
export async function leftByDeploy(first, second) {
  const { queue } = await second.start({ context: CONTEXT, upgradeFormat: true });
  await leaveSeries(first, queue, 'moved-on');
  await leaveSeries(first, queue, 'retried', boom);
  await leaveCaps(first, queue);
  await leaveLetters(first, second, queue);
  await leaveOrders(first);
  await queue.schedule('orders', 'grouped', { id: 'grouped', group: 'shop', delay: 0 });
}
