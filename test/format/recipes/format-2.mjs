import { FAR, PAST, YEAR_MS } from '../times.mjs';
import { format1 } from './format-1.mjs';

/** `orders` moves to format 2 with all that it holds. The other topics of `format1` stay behind. */
export async function format2(build) {
  await format1(build);
  const { queue, admin } = await build.start();
  const store = queue.context.backend.queue;
  const add = (topic, id, group, more) =>
    queue.schedule(topic, id, { id, group, at: PAST, ...more });
  const configure = (topic, settings) =>
    store.configure(topic, { settings, mode: 'boot', graceMs: 2000 });
  const claim = (topic, settings) => store.claim(topic, { max: 100, leaseMs: 60_000, settings });
  const expire = (topic, id, token) => store.renew(topic, id, token, PAST.getTime() - Date.now());

  await add('orders', 'grouped', '店 1');
  await add('orders', 'urgent', null, { priority: 1 });

  await configure('hooks', { perGroup: { ordered: true } });
  for (const id of ['holder', 'running', 'cancelled', 'moved', 'dead'])
    await add('hooks', id, `${id}'s`, { priority: 4 });
  const { token } = await claim('hooks');
  const failed = { kind: 'retry', delayMs: 90 * YEAR_MS, error: 'HTTP 500' };
  await store.settle('hooks', 'holder', token, failed);
  await store.settle('hooks', 'dead', token, { kind: 'dead', error: 'gave up' });
  await add('hooks', 'behind-holder', "holder's", { priority: 1 });
  await add('hooks', 'behind-moved', "moved's");
  await queue.cancel('hooks', 'cancelled');
  await add('hooks', 'moved', 'a|b', { at: FAR, priority: 2 });
  for (const [id, priority] of [
    ['low', 5],
    ['z-first', 3],
    ['a-second', 3],
    ['high', 1],
  ])
    await add('hooks', id, 'ranked', { priority });
  await admin.limitGroup('hooks', 'frozen', { concurrency: 0 });
  await add('hooks', 'frozen', 'frozen');
  await queue.repeat('hooks', 'series', { id: 'series', every: '1h', group: 'a|b', priority: 5 });
  await queue.reschedule('hooks', 'series', { at: FAR });
  for (const id of ['running', 'cancelled', 'moved']) await expire('hooks', id, token);

  await configure('calls', { perGroup: { rateLimit: { max: 1, perMs: 90 * YEAR_MS } } });
  await admin.limitGroup('calls', 'paid', { rateLimit: { max: 2, per: 90 * YEAR_MS } });
  for (const group of ['free', 'paid', 'idle']) await add('calls', `${group}-1`, group);
  const called = await claim('calls');
  for (const { id } of called.messages)
    await store.settle('calls', id, called.token, { kind: 'done' });
  for (const group of ['free', 'paid'])
    for (const n of [2, 3]) await add('calls', `${group}-${n}`, group);

  await configure('mail', { digest: true });
  const addDigest = async (group) => {
    await add('mail', `${group}-due`, group);
    await add('mail', `${group}-early`, group, { at: FAR });
  };
  await addDigest('running');
  const batch = await claim('mail', { digest: true });
  await addDigest('waiting');
  for (const { id } of batch.messages) await expire('mail', id, batch.token);
}
