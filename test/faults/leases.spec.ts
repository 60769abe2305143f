import { claim } from '../../libs/delay-queue/src/store/redis/operations/claiming.js';
import { renew, settle } from '../../libs/delay-queue/src/store/redis/operations/settling.js';
import { startApp } from '../support/app.js';
import { deferred, sleep, until } from '../support/waiting.js';
import {
  abortOf,
  cleanUpAfterEach,
  running,
  SLACK_MS,
  startRig,
  startWorker,
} from './support/rig.js';

cleanUpAfterEach();

let rig, proxy, queue;
beforeEach(async () => {
  rig = await startRig();
  ({ proxy } = rig);
  ({ queue } = await startApp(rig.direct));
});

const scheduleJob = () => queue.schedule('jobs', 'work', { id: 'job', delay: 0 });

/** Once its first claim has been answered, so that a fault strikes the claim that matters. */
async function startIdleWorker(...args) {
  const worker = await startWorker(rig.proxied, ...args);
  await worker.admin.topics();
  await worker.admin.topics();
  return worker;
}

describe.each(['stallRequests', 'cutAtReply', 'dropReplies', 'goSilent'])('under %s', (fault) => {
  const strike = (operation) => proxy[fault](running(operation), { once: true });
  // A resent ack that finds its lease gone cannot tell who ended it, so it reports nothing.
  const reported = ['cutAtReply', 'dropReplies'].includes(fault) ? ['next'] : ['job', 'next'];
  async function completedUpToNext({ events }) {
    const ids = () => events.completed.items.map(({ id }) => id);
    await until(() => ids().includes('next'));
    return ids();
  }

  it('a claim still ends in one delivery, on the first attempt', async () => {
    const worker = await startIdleWorker(undefined, { lease: '1500ms' });
    const { hit } = strike(claim);

    await scheduleJob();
    await hit;

    expect(await worker.events.completed.next()).toMatchObject({ id: 'job', attempt: 1 });
    proxy.heal();
    expect(await queue.get('jobs', 'job')).toBeUndefined();
    expect(worker.started.items).toHaveLength(1);
  });

  it('an ack is repeated, and the handler is not', async () => {
    const worker = await startIdleWorker(undefined, { lease: '4s' });
    const { hit } = strike(settle);

    await scheduleJob();
    await hit;

    await until(async () => !(await queue.get('jobs', 'job')));
    await queue.schedule('jobs', 'more', { id: 'next', delay: 0 });

    expect(await completedUpToNext(worker)).toEqual(reported);
    expect(worker.started.items.map(({ id }) => id)).toEqual(['job', 'next']);
    expect(worker.events.leaseLost.items).toEqual([]);
  });

  it('an ack that rides on a claim is not taken for a lost lease', async () => {
    await scheduleJob();
    await queue.schedule('jobs', 'more', { id: 'next', delay: 0 });
    let hit;
    const handle = () => void (hit ??= strike(claim).hit);

    const worker = await startWorker(rig.proxied, handle, { concurrency: 1, lease: '2500ms' });

    expect(await completedUpToNext(worker)).toEqual(reported);
    await hit;
    expect(await queue.get('jobs', 'job')).toBeUndefined();
    expect(worker.started.items.map(({ id }) => id)).toEqual(['job', 'next']);
    expect(worker.events.leaseLost.items).toEqual([]);
  });

  it('a failure counts once', async () => {
    const worker = await startIdleWorker(() => Promise.reject(new Error('no')), { retry: ['1h'] });
    const { hit } = strike(settle);

    await scheduleJob();
    await hit;

    await worker.events.retrying.next();
    expect(await queue.get('jobs', 'job')).toMatchObject({ state: 'pending', attempt: 1 });
  });

  it('one failed renewal does not cost the lease', async () => {
    const work = deferred();
    const worker = await startIdleWorker(() => work.promise, { lease: '4s' });
    const { hit } = strike(renew);
    await scheduleJob();
    const { signal } = await worker.started.next();
    const leaseEnd = async () => Number(await rig.client.zscore('dq:{jobs}:leases', 'job'));
    const firstEnd = await leaseEnd();

    await hit;
    // The struck renewal would move the end by a third of the lease, and the next one by two.
    await until(async () => (await leaseEnd()) > firstEnd + 2_000_000);
    work.resolve();

    await worker.events.completed.next();
    expect(signal.aborted).toBe(false);
    expect(worker.started.items).toHaveLength(1);
  });
});

describe('a consumer that is cut off', () => {
  it('aborts itself when its lease runs out, and another takes over', async () => {
    const cutOff = await startIdleWorker((_, { signal }) => abortOf(signal), { lease: '1s' });
    await scheduleJob();
    const { signal } = await cutOff.started.next();
    const other = await startWorker(rig.direct);

    proxy.goSilent();
    const cutAtMs = performance.now();

    expect(await abortOf(signal)).toMatchObject({ code: 'LEASE_LOST' });
    expect(performance.now() - cutAtMs).toBeLessThan(1000 + SLACK_MS);
    expect(await other.events.completed.next()).toMatchObject({ id: 'job', attempt: 1 });
    expect(cutOff.events.leaseLost.items).toHaveLength(1);
  });
});

describe('a request that arrives after the message has a new owner', () => {
  /** The request is within its deadline, so only the lease's token can refuse it. */
  async function overtake(handle) {
    const options = { ...rig.proxied, commandTimeout: '30s' };
    let stall;
    const stallAndHandle = (...args) => {
      stall ??= proxy.stallRequests();
      return handle(...args);
    };
    const first = await startWorker(options, stallAndHandle, { lease: '900ms', retry: false });
    await scheduleJob();
    await first.started.next();
    const work = deferred();
    const second = await startWorker(rig.direct, () => work.promise, { lease: '1h' });
    await second.started.next();

    const connections = proxy.connections;
    await first.close();
    stall.release();
    await Promise.all(connections.map(({ closed }) => closed));
    return { second, work };
  }

  it.each([
    ['an ack', () => {}],
    ['a failure', () => Promise.reject(new Error('no'))],
  ])('changes nothing if it is %s', async (_, handle) => {
    const { second, work } = await overtake(handle);

    expect(await queue.get('jobs', 'job')).toMatchObject({ state: 'running', attempt: 1 });
    work.resolve();
    await second.events.completed.next();
  });

  it('changes nothing if it is a renewal', async () => {
    const { work } = await overtake((_, { signal }) => abortOf(signal));

    const endMs = (await rig.client.zscore('dq:{jobs}:leases', 'job')) / 1000;
    expect(endMs - Date.now()).toBeGreaterThan(3_000_000);
    work.resolve();
  });
});

it('does not start a message whose claim was answered after its lease had ended', async () => {
  const late = await startWorker({ ...rig.proxied, commandTimeout: '30s' }, undefined, {
    lease: '300ms',
  });
  await late.admin.topics();
  await late.admin.topics();
  const hold = proxy.holdReplies(running(claim), { once: true });
  await scheduleJob();
  await hold.hit;
  await until(async () => (await queue.get('jobs', 'job')).state === 'running');
  const other = await startWorker(rig.direct);
  await other.events.completed.next();

  hold.release();
  await late.events.leaseLost.next();
  await sleep(50);

  expect(late.started.items).toEqual([]);
});
