import { startChild } from '../faults/support/child.js';
import { afterTest, cleanUpAfterEach, SLACK_MS, startWorker } from '../faults/support/rig.js';
import { startApp } from '../support/app.js';
import { startProxy } from '../support/proxy.mjs';
import { sleep, until } from '../support/waiting.js';
import { completed, replicated, scheduleInTheEnd } from './support/failover.mjs';
import { keepWriting, lostOn } from './support/failovers.mjs';
import { startSentinels } from './support/sentinel.mjs';

cleanUpAfterEach();

let group;
async function start(downAfterMs?, count?, spares?) {
  group = await startSentinels(downAfterMs, count, spares);
  afterTest(group.stop);
}

it.each(['SIGKILL', 'SIGSTOP'])('resumes after the master gets %s', async (signal) => {
  await start(1000);
  const worker = await startWorker({ redis: group.options() });
  await worker.queue.schedule('jobs', 1, { id: 'before', delay: 1000 });
  await replicated(group.master, group.replica);

  process.kill(group.master.pid, signal);

  await completed(worker, 'before');
  await scheduleInTheEnd(worker.queue, 'after');
  await completed(worker, 'after');
  await until(async () => (await worker.admin.health()).status === 'up');
  await until(async () => (await worker.admin.describe('jobs')).consumers === 1);
  expect(worker.events.storeUp.items.length).toBeGreaterThan(0);
});

it.each(['first', 'last'])(
  'leaves a master that is still running, though the %s sentinel still names it',
  async (place) => {
    await start(undefined, 1);
    const [announcer] = group.sentinels;
    const stale = await group.addStaleSentinel();
    const named = place === 'first' ? [stale, announcer] : [announcer, stale];
    const worker = await startWorker({ redis: group.options(named) });
    // Both of the worker's connections listen for the announcement.
    await until(async () => /(\bsub=5\b.*){2}/s.test(await announcer.client.client('LIST')));
    // Or the sentinel would turn it into a replica, and its clients would have to move anyway.
    await group.master.client.call('ACL', 'SETUSER', 'default', '-slaveof', '-replicaof');

    await until(() => group.failOver().catch(() => false));
    await worker.events.storeUp.next();
    await worker.queue.schedule('jobs', 1, { id: 'probe', delay: '1h' });

    expect((await group.replica.client.role())[0]).toBe('master');
    expect(await group.replica.client.hexists('dq:{jobs}:data', 'probe')).toBe(1);
    await scheduleInTheEnd(worker.queue, 'after');
    await completed(worker, 'after');
  },
);

it('needs only one sentinel that answers, even one that the app did not name', async () => {
  await start();
  const [first, second, third] = group.sentinels;
  const narrow = await startWorker({ redis: group.options([first]) });
  await first.kill();
  process.kill(second.pid, 'SIGSTOP');

  const { queue } = await startApp({ redis: group.options([first, second, third]) });
  await group.master.client.client('KILL', 'TYPE', 'pubsub');
  await narrow.events.storeDown.next();

  await scheduleInTheEnd(queue, 'after');
  await completed(narrow, 'after');
});

it('closes with no socket or timer left, whether the servers are up, silent or down', async () => {
  await start();
  const options = { redis: group.options(), commandTimeout: '2s', shutdownTimeout: 500 };
  const children = await Promise.all([1, 2, 3, 4].map(() => startChild(options)));
  const servers = [group.master, group.replica, ...group.sentinels];
  const expectCleanClose = async (child) => {
    const { tookMs, left } = await child.call('close');
    expect(left).toEqual([]);
    expect(tookMs).toBeLessThan(500 + SLACK_MS);
  };
  const failToSchedule = (child) =>
    expect(child.call('schedule', 1, { delay: 0 })).rejects.toThrow('Sentinel');
  await expectCleanClose(children[0]);

  for (const { pid } of servers) process.kill(pid, 'SIGSTOP');
  await expectCleanClose(children[1]);
  await failToSchedule(children[2]);
  // Into its search for a new master.
  await sleep(200);
  await expectCleanClose(children[2]);

  await Promise.all(servers.map(({ kill }) => kill()));
  await failToSchedule(children[3]);
  await expectCleanClose(children[3]);
});

/** Lets what was called be sent, and then blocks, all within one turn of the event loop. */
async function stall(ms) {
  for (let ticks = 0; ticks < 5; ticks++) await new Promise((resolve) => process.nextTick(resolve));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

describe('a failover that a sentinel has begun', () => {
  const isListening = (count) => async () =>
    (await group.sentinels[0].client.client('LIST')).split(' sub=5 ').length > count;

  it('loses no write, although a second replica goes on confirming the old master', async () => {
    await start(undefined, 1, 1);
    const write = async (prefix, waitForReplicas?) => {
      const { queue } = await startApp({ redis: group.options(), prefix, waitForReplicas });
      return keepWriting((id) => queue.schedule('jobs', 1, { id, delay: '1h' }), 2);
    };
    const writers = [await write('usual'), await write('one', 1), await write('hasty', 0)];
    try {
      await until(isListening(5));
      // A sentinel learns of the promotion from INFO.
      const { replica } = group;
      await group.sentinels[0].client.call('SENTINEL', 'SET', 'main', 'failover-timeout', 60_000);
      await until(() => group.failOver().catch(() => false));
      await replica.client.call('ACL', 'SETUSER', 'default', '-info');
      await until(async () => (await replica.client.role())[0] === 'master');
      await writers[2].flowing();
      await replica.client.call('ACL', 'SETUSER', 'default', '+info');
      await until(async () => !/cmd=(eval|wait)/.test(await group.master.client.client('LIST')));
      await Promise.all(writers.map((one) => one.flowing()));
    } finally {
      await Promise.all(writers.map((one) => one.stop()));
    }

    expect(await lostOn(group.replica, 'usual', writers[0].confirmed)).toEqual([]);
    expect(await lostOn(group.replica, 'one', writers[1].confirmed)).toEqual([]);
    expect(await lostOn(group.replica, 'hasty', writers[2].confirmed)).not.toEqual([]);
  });

  it.each([
    ['no other replica', 0],
    ['a second replica', 1],
  ])('loses no write of an app that boots in the middle, with %s', async (_, spares) => {
    await start(undefined, 1, spares);
    const { replica, sentinels } = group;
    await sentinels[0].client.call('SENTINEL', 'SET', 'main', 'failover-timeout', 60_000);
    await until(() => group.failOver().catch(() => false));
    await replica.client.call('ACL', 'SETUSER', 'default', '-info');
    await until(async () => (await replica.client.role())[0] === 'master');
    const bootAndWrite = async (prefix, waitForReplicas?) => {
      const app = await startApp({ redis: group.options(), prefix, waitForReplicas });
      await app.queue.schedule('jobs', 1, { id: 'a', delay: '1h' });
    };

    const usual = bootAndWrite('usual');
    await until(isListening(1));
    await bootAndWrite('hasty', 0);
    await replica.client.call('ACL', 'SETUSER', 'default', '+info');
    await usual;

    expect(await lostOn(replica, 'usual', ['a'])).toEqual([]);
    expect(await lostOn(replica, 'hasty', ['a'])).toEqual(['a']);
  });

  /** Fails over to the replica, while the old master runs on and a second sentinel still names it. */
  async function failOverUnheard() {
    await start(undefined, 1);
    const [leader] = group.sentinels;
    const stale = await group.addStaleSentinel();
    await group.master.client.call('ACL', 'SETUSER', 'default', '-slaveof', '-replicaof');
    await until(() => group.failOver().catch(() => false));
    const named = () => leader.client.call('SENTINEL', 'master', 'main');
    await until(async () => (await named()).includes(`${group.replica.port}`));
    return { stale, leader };
  }

  it('is not missed by an app that boots after it, and asks a sentinel that has not heard', async () => {
    const { stale, leader } = await failOverUnheard();

    const { queue } = await startApp({ redis: group.options([stale, leader]) });
    await queue.schedule('jobs', 1, { id: 'a', delay: '1h' });

    expect(await lostOn(group.replica, 'dq', ['a'])).toEqual([]);
  });

  it('is heeded when the sentinel that knows of it answers only after the boot', async () => {
    const { stale, leader } = await failOverUnheard();
    const link = await startProxy(leader.port);
    afterTest(link.stop);
    const silence = link.goSilent();
    const { queue, events } = await startWorker({ redis: group.options([stale, link]) });

    silence.release();
    await events.storeUp.next();
    await queue.schedule('jobs', 1, { id: 'a', delay: '1h' });

    expect(await lostOn(group.replica, 'dq', ['a'])).toEqual([]);
  });

  it.each([
    ['a later write, which a second replica confirms', 1, true],
    ['the first write, which finds no replica', 0, false],
  ])('does not lose %s, after a stall that hid the failover', async (_, spares, hasWritten) => {
    await start(undefined, 1, spares);
    const { queue } = await startApp({ redis: group.options() });
    const schedule = (id) => queue.schedule('jobs', 1, { id, delay: '1h' });
    if (hasWritten) await schedule('before');
    const replicas = () => group.sentinels[0].client.call('SENTINEL', 'replicas', 'main');
    await until(async () => !/master-link-status,err/.test(`${await replicas()}`));
    await until(isListening(1));
    // The stall comes in a turn that is about to read from the master, and not from the sentinel.
    const denied = group.replica.client.call('ACL', 'SETUSER', 'default', '-info');
    await stall(50);
    queue.get('jobs', 'other').catch(() => {});
    await stall(50);
    await denied;

    const failover = group.failOver();
    await stall(600);
    const written = schedule('a');
    await stall(50);
    const confirmed = await written.then(
      () => ['a'],
      (error) => (expect(error).toMatchObject({ outcome: 'unknown' }), []),
    );

    expect(await failover).toBe('OK');
    expect(await lostOn(group.replica, 'dq', confirmed)).toEqual([]);
  });

  it('holds calls back only until it is called off', async () => {
    await start(undefined, 1);
    const [{ client }] = group.sentinels;
    const { queue } = await startApp({ redis: group.options(), commandTimeout: '8s' });
    await until(isListening(1));
    await client.call('SENTINEL', 'SET', 'main', 'failover-timeout', 1000);
    await group.replica.client.call('ACL', 'SETUSER', 'default', '-slaveof', '-replicaof');
    await until(() => group.failOver().catch(() => false));
    const flags = async () => `${await client.call('SENTINEL', 'replicas', 'main')}`;
    await until(async () => /promoted/.test(await flags()));

    await queue.schedule('jobs', 1, { id: 'a', delay: '1h' });

    expect(await flags()).not.toMatch(/promoted/);
    expect(await group.master.client.hexists('dq:{jobs}:data', 'a')).toBe(1);
  });
});
