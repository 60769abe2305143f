import { jest } from '@jest/globals';
import { Runtime } from '../../libs/delay-queue/src/module/runtime.js';
import { NOT_APPLIED, startWorker } from '../faults/support/rig.js';
import { startApp } from '../support/app.js';
import { range } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { fullAfter } from './support/rules.js';
import { useService } from './support/use-service.js';

const { redis, host } = useService();

it('a server that is full refuses claims, and delivers everything once it has room', async () => {
  const { service, options } = await host();
  const { queue, admin, duplicates } = await startApp(options);
  const ids = range(20).map(String);
  await Promise.all(ids.map((id) => queue.schedule('jobs', id, { id, delay: 0 })));
  await queue.schedule('jobs', 1, { id: 'later', delay: '1h' });
  service.inScripts = fullAfter(0);

  const worker = await startWorker(options);
  await until(async () => /Out of memory/.test((await worker.admin.health()).reasons));

  expect(await admin.counts('jobs')).toMatchObject({ due: 20, running: 0 });
  await expect(queue.take('jobs', { wait: 0 })).rejects.toMatchObject(NOT_APPLIED);
  await expect(queue.schedule('jobs', 1, { delay: 0 })).rejects.toMatchObject(NOT_APPLIED);
  await expect(duplicates.isDuplicate(1)).rejects.toMatchObject(NOT_APPLIED);
  expect(await queue.cancel('jobs', 'later')).toBe('cancelled');

  service.inScripts = undefined;
  await until(() => worker.events.completed.items.length === ids.length);
  expect(worker.started.items).toMatchObject(ids.map((id) => ({ id, payload: id, attempt: 1 })));
});

it.each([0, 1, 2, 3])(
  'a declared series comes back to a server that first has room for %i writes',
  async (room) => {
    const { service, options } = await host();
    const repeat = { every: '1h' };
    const { queue, app } = await startWorker(options, undefined, { repeat });
    const { queue: store } = app.get(Runtime).backend;
    const declare = jest.spyOn(store, 'repeat');
    service.inScripts = fullAfter(room);

    await redis.client.flushall();
    await redis.client.client('KILL', 'TYPE', 'pubsub');
    // The look that follows a boot may reach Redis before the flush, and succeed.
    const refusal = await until(async () => {
      const looks = await Promise.allSettled(declare.mock.results.map(({ value }) => value));
      return looks.find(({ status }) => status === 'rejected')?.reason;
    });
    expect(refusal.message).toContain('Out of memory');
    service.inScripts = undefined;

    await until(async () => (await queue.get('jobs', 'repeat'))?.state === 'pending');
  },
);

describe('a server that fills up at any write of a script', () => {
  /** Where the message is, and what says so. */
  async function look(topic) {
    const { client } = redis;
    const key = (part) => `dq:{${topic}}:${part}`;
    const sets = {};
    for (const set of ['due', 'leases', 'dead']) sets[set] = await client.zrange(key(set), 0, -1);
    const state = await client.hget(key('state'), 'a');
    const record = await client.hget(key('data'), 'a');
    const paused = await client.hget(key('meta'), 'paused');
    for (const set of Object.keys(sets)) sets[set] = sets[set].filter((id) => id !== 'a:failed');
    return { sets, state, record, paused };
  }

  /** Steps on the message 'a' of a topic. */
  function stepsOn({ queue, admin, app }, topic) {
    const { queue: store } = app.get(Runtime).backend;
    const schedule = (id) => queue.schedule(topic, 'payload', { id, delay: 0 });
    let token;
    const claim = async (leaseMs) => ({ token } = await store.claim(topic, { max: 10, leaseMs }));
    const settle = (outcome) => () => store.settle(topic, 'a', token, outcome);
    return {
      schedule: () => schedule('a'),
      scheduleMore: () => Promise.all(range(9).map(schedule)),
      claim: () => claim(60_000),
      abandon: () => claim(0),
      recover: () => store.claim(topic, { max: 0, leaseMs: 60_000 }),
      succeed: settle({ kind: 'done' }),
      retry: settle({ kind: 'retry', delayMs: 0, error: 'no' }),
      snooze: settle({ kind: 'snooze', delayMs: 0 }),
      release: settle({ kind: 'release' }),
      bury: settle({ kind: 'dead', error: 'no' }),
      recur: settle({ kind: 'next', atMs: Date.now() + 60_000, error: 'no' }),
      cancel: () => queue.cancel(topic, 'a'),
      replay: () => admin.replay(topic, 'a'),
      replayAll: () => admin.replayAll(topic),
      pause: () => admin.pause(topic),
    };
  }

  it.each([
    ['claim', 2],
    ['scheduleMore claim', 2],
    ['claim retry claim', 2],
    ['claim retry', 2],
    ['claim snooze', 2],
    ['claim release', 2],
    ['claim bury', 2],
    ['claim recur', 4],
    ['claim schedule succeed', 1],
    ['claim cancel', 1],
    ['abandon recover', 2],
    ['claim bury schedule', 2],
    ['cancel schedule', 2],
    ['claim bury replay', 1],
    ['claim bury replayAll', 1],
    ['pause pause', 1],
  ])('leaves the message as it was by the last step of: %s', async (story, writes) => {
    const { service, options } = await host();
    const app = await startApp(options);
    const names = ['schedule', ...story.split(' ')];
    const last = names.pop();

    for (let room = 0; room < writes; room++) {
      const topic = `room-${room}`;
      const steps = stepsOn(app, topic);
      for (const name of names) await steps[name]();
      const before = await look(topic);

      service.inScripts = fullAfter(room);
      await expect(steps[last]()).rejects.toMatchObject({
        message: expect.stringContaining('Out of memory'),
        outcome: room === 0 ? 'not-applied' : 'unknown',
      });
      expect(await look(topic)).toEqual(before);

      // No write of the script has gone untried, and what it left does not stop it.
      service.inScripts = fullAfter(writes);
      await steps[last]();
      const { dead } = await app.admin.counts(topic);
      expect(dead).toBe(['bury', 'recur'].includes(last) ? 1 : 0);
      service.inScripts = undefined;
    }
  });
});
