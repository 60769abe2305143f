import { batchHandler, startApp } from '../support/app.js';
import { LATER, NOW, range, rejection } from '../support/scripted.js';
import { inbox, until } from '../support/waiting.js';
import { cleanUpAfterEach, NOT_APPLIED, startRig, startWorker, UNKNOWN } from './support/rig.js';

cleanUpAfterEach();

const items = (count, options) =>
  range(count).map((n) => ({ id: `m${n}`, payload: n, ...options }));

describe('a full Redis', () => {
  it('refuses a grouped message, and leaves its topic in format 1', async () => {
    const { direct, client } = await startRig();
    const { queue } = await startApp(direct);
    await queue.schedule('jobs', 1, LATER);
    await client.config('SET', 'maxmemory', 1);

    await expect(queue.schedule('jobs', 1, { group: 'a', ...NOW })).rejects.toMatchObject(
      NOT_APPLIED,
    );
    expect(await client.hget('dq:{jobs}:meta', 'format')).toBe('1');
  });

  it('still takes settings and limits, and delivers, moves and cancels in groups', async () => {
    const { direct, client } = await startRig();
    const { queue, admin } = await startApp(direct);
    await queue.scheduleMany('jobs', items(4, { group: 'a', ...LATER }));
    await client.config('SET', 'maxmemory', 1);
    for (const id of ['m0', 'new']) {
      await expect(queue.schedule('jobs', 1, { id, group: 'b', ...NOW })).rejects.toMatchObject(
        NOT_APPLIED,
      );
    }

    await admin.limitGroup('jobs', 'a', { rateLimit: { max: 9, per: '1h' } });
    for (const id of ['m0', 'm1']) await queue.reschedule('jobs', id, NOW);
    const failOnce = (n, { attempt }) =>
      n + attempt === 1 ? Promise.reject(new Error('no')) : undefined;
    const worker = await startWorker(direct, failOnce, { perGroup: { ordered: true }, retry: [0] });
    await until(() => worker.events.completed.items.length === 2);
    expect(worker.started.items.map(({ id, group }) => id + group)).toEqual(['m0a', 'm0a', 'm1a']);
    expect(await queue.cancel('jobs', 'm2')).toBe('cancelled');
    expect(await queue.cancelAll('jobs', { group: 'a' })).toEqual({ cancelled: 1, running: 0 });
  });
});

it('a scan misses nothing when Redis restarts under it', async () => {
  const { direct, redis, client } = await startRig();
  const { queue, admin } = await startApp({ ...direct, commandTimeout: '20s' });
  await queue.scheduleMany('jobs', items(3000, LATER));

  const seen = new Set();
  for await (const { id } of admin.scan('jobs')) {
    if (seen.size === 0) {
      await client.save();
      await redis.kill();
      await redis.start();
    }
    seen.add(id);
  }
  expect(seen.size).toBe(3000);
});

it('a `cancelAll` that fails after a step does not say that nothing was changed', async () => {
  const { direct, client } = await startRig();
  const { queue, admin } = await startApp(direct);
  await queue.scheduleMany('jobs', items(20_000, { group: 'a', ...LATER }));

  const failure = rejection(queue.cancelAll('jobs', { group: 'a' }));
  while ((await client.zcard('dq:{jobs}:times')) === 20_000);
  await client.acl('SETUSER', 'default', '-evalsha');
  expect(await failure).toMatchObject(UNKNOWN);

  await client.acl('SETUSER', 'default', '+evalsha');
  const { pending } = await admin.counts('jobs');
  expect((await failure).message).toContain(`after ${20_000 - pending} messages`);
  expect(await queue.cancelAll('jobs', { group: 'a' })).toEqual({ cancelled: pending, running: 0 });
});

it.each([
  [499, ['due', 'early']],
  [500, ['due']],
])('a digest that must pass over %i series takes %j, on both stores', async (count, expected) => {
  for (const options of [(await startRig()).direct, { store: 'memory' }]) {
    const batches = inbox();
    const collect = (messages) => batches.push(messages.map(({ payload }) => payload));
    const { queue } = await startApp(options, [
      batchHandler('jobs', collect, { maxSize: 5, digest: true }),
    ]);
    await Promise.all(
      range(count).map((id) => queue.repeat('jobs', id, { id, group: 'a', every: '1h' })),
    );
    await queue.schedule('jobs', 'early', { group: 'a', delay: '2h' });
    await queue.schedule('jobs', 'due', { group: 'a', ...NOW });
    expect(await batches.next()).toEqual(expected);
  }
});
