import { recordingLogger, startApp } from '../support/app.js';
import { deferred, sleep, until } from '../support/waiting.js';
import { startChild } from './support/child.js';
import {
  cleanUpAfterEach,
  NOT_APPLIED,
  SLACK_MS,
  startRig,
  startWorker,
  timed,
  TIMEOUT_MS,
  UNKNOWN,
} from './support/rig.js';

cleanUpAfterEach();

const isUp = async ({ admin }) => (await admin.health()).status === 'up';

it('keeps every state through a kill and a restart on the append-only file', async () => {
  const { redis, direct } = await startRig(['--appendonly', 'yes', '--appendfsync', 'always']);
  const work = deferred();
  const handle = (payload) => {
    if (payload === 'bad') throw new Error('no');
    return payload === 'slow' && work.promise;
  };
  const { queue, duplicates, events } = await startWorker(direct, handle, { retry: false });
  await queue.schedule('jobs', 'bad', { id: 'dead', delay: 0 });
  await queue.schedule('jobs', 'slow', { id: 'running', delay: 0 });
  await queue.schedule('jobs', 'fine', { id: 'cancelled', delay: '1h' });
  await queue.cancel('jobs', 'cancelled');
  const { dueAt } = await queue.schedule('jobs', 'fine', { id: 'later', delay: '1h' });
  await duplicates.isDuplicate('event');
  await events.dead.next();
  await until(async () => (await queue.get('jobs', 'running')).state === 'running');
  await queue.schedule('jobs', 'fine', { id: 'overdue', delay: 400 });

  await redis.kill();
  work.resolve();
  await sleep(400);
  await redis.start();

  await until(() => events.completed.items.length === 2);
  expect(events.completed.items.map(({ id }) => id).sort()).toEqual(['overdue', 'running']);
  expect(await queue.get('jobs', 'later')).toMatchObject({ state: 'pending', dueAt });
  expect(await queue.get('jobs', 'dead')).toMatchObject({ state: 'dead' });
  expect(await queue.get('jobs', 'cancelled')).toBeUndefined();
  expect(await duplicates.isDuplicate('event')).toBe(true);
});

describe('Redis down at boot', () => {
  it('fails the boot, naming the address and not the password', async () => {
    const { redis, direct } = await startRig();
    await redis.kill();
    const logger = recordingLogger();
    const options = { ...direct, redis: `redis://:hunter2@127.0.0.1:${redis.port}` };

    const { error, tookMs } = await timed(() => startApp(options, [], { logger }));

    expect(error.message).toContain(`127.0.0.1:${redis.port}`);
    expect(JSON.stringify([error.stack, error.cause.stack, logger.lines])).not.toContain('hunter2');
    expect(tookMs).toBeLessThan(TIMEOUT_MS + SLACK_MS);
  });

  it('fails the boot when Redis accepts the connection and says nothing', async () => {
    const { proxy, proxied } = await startRig();
    proxy.goSilent();

    await expect(startApp(proxied)).rejects.toThrow(/no answer for/);
    await until(() => proxy.connections.length === 0);
  });

  it('boots with startWithoutRedis, and recovers when Redis comes', async () => {
    const { proxy, proxied, direct } = await startRig();
    await (await startApp(direct)).queue.schedule('jobs', 'waiting', { delay: 0 });
    proxy.refuse();

    const worker = await startWorker({ ...proxied, startWithoutRedis: true });

    expect(await isUp(worker)).toBe(false);
    await expect(worker.queue.schedule('jobs', 1, { delay: 0 })).rejects.toMatchObject(NOT_APPLIED);
    proxy.heal();
    await worker.events.completed.next();
    await until(() => isUp(worker));
    await until(() => worker.logs.some(({ text }) => text.startsWith('Handling 1 topic')));
    expect(worker.started.items.map(({ payload }) => payload)).toEqual(['waiting']);
  });
});

describe('Redis down during a call', () => {
  it('rejects as unknown if the call had been sent', async () => {
    const { redis, proxy, proxied } = await startRig();
    const { queue } = await startApp(proxied);
    void proxy.holdReplies('target').hit.then(redis.kill).then(proxy.heal);
    process.kill(redis.pid, 'SIGSTOP');

    await expect(queue.schedule('jobs', 1, { id: 'target', delay: 0 })).rejects.toMatchObject(
      UNKNOWN,
    );
  });

  it('rejects as not applied if it had not, and the write never appears', async () => {
    const { redis, direct } = await startRig();
    const { queue, events } = await startWorker(direct);
    await redis.kill();
    await events.storeDown.next();

    const { error, tookMs } = await timed(() => queue.schedule('jobs', 1, { id: 1, delay: '1h' }));

    expect(error).toMatchObject(NOT_APPLIED);
    expect(tookMs).toBeLessThan(TIMEOUT_MS + SLACK_MS);
    await redis.start();
    await events.storeUp.next();
    expect(await queue.get('jobs', 1)).toBeUndefined();
  });

  it('succeeds if Redis is back within commandTimeout', async () => {
    const { redis, direct } = await startRig();
    const { queue, events } = await startWorker({ ...direct, commandTimeout: '20s' });
    await redis.kill();
    await events.storeDown.next();

    const scheduling = queue.schedule('jobs', 1, { delay: 0 });
    await redis.start();

    expect(await scheduling).toMatchObject({ status: 'created' });
    await events.completed.next();
  });
});

describe('health', () => {
  it('is down while Redis is, with the reason', async () => {
    const { redis, direct } = await startRig();
    const worker = await startWorker(direct);
    expect(await worker.admin.health()).toEqual({ status: 'up', reasons: [] });

    await redis.kill();
    expect((await worker.events.storeDown.next()).error).toBeInstanceOf(Error);
    const { status, reasons } = await worker.admin.health();
    expect(status).toBe('down');
    expect(reasons[0]).toContain(`127.0.0.1:${redis.port}`);

    await redis.start();
    expect((await worker.events.storeUp.next()).downMs).toBeGreaterThan(0);
    await until(() => isUp(worker));
  });

  it('is down within commandTimeout when Redis is silent', async () => {
    const { proxy, proxied } = await startRig();
    const { admin } = await startWorker(proxied);
    proxy.goSilent();

    const { value, tookMs } = await timed(() => admin.health());

    expect(value.status).toBe('down');
    expect(tookMs).toBeLessThan(TIMEOUT_MS + SLACK_MS);
  });

  it('is down while only the wake-up connection is', async () => {
    const { proxy, proxied } = await startRig();
    const worker = await startWorker(proxied);
    proxy.refuse();
    proxy.cut(({ isSubscriber }) => isSubscriber);
    await worker.events.storeDown.next();

    expect(await isUp(worker)).toBe(false);
  });
});

describe('a long outage', () => {
  it('logs a few lines and raises one pair of events, however many retries it takes', async () => {
    const { proxy, proxied } = await startRig();
    const { queue, logs, events } = await startWorker({ ...proxied, commandTimeout: 500 });
    await queue.schedule('jobs', 1, { delay: 300 });
    const [lines, accepted] = [logs.length, proxy.accepted];

    proxy.refuse();
    proxy.cut();
    while (proxy.accepted < accepted + 10) await queue.cancel('jobs', 1).catch(() => {});
    proxy.heal();

    await events.completed.next();
    await events.storeUp.next();
    expect(logs.length - lines).toBeLessThanOrEqual(3);
    expect(logs.slice(lines).map(({ text }) => text)).toEqual(
      expect.arrayContaining([
        expect.stringContaining('is unavailable'),
        expect.stringContaining('is back after'),
      ]),
    );
    expect([events.storeDown.items.length, events.storeUp.items.length]).toEqual([1, 1]);
  });

  it.each(['refuse', 'goSilent'])('keeps nothing of the calls that failed (%s)', async (fault) => {
    const { proxy, proxied } = await startRig();
    const child = await startChild({ ...proxied, commandTimeout: 200, startWithoutRedis: true });
    await until(() =>
      child.call('isDuplicate', 'event').then(
        () => true,
        () => false,
      ),
    );
    proxy[fault]();
    if (fault === 'refuse') proxy.cut();

    const rounds = [];
    while (rounds.length < 5) rounds.push(await child.call('flood', 5000));

    for (const { outcomes } of rounds) expect(outcomes).toEqual(['STORE_UNAVAILABLE']);
    // The payloads alone of each round come to 2.5 MB.
    expect(Math.min(rounds[3].bytes, rounds[4].bytes) - rounds[0].bytes).toBeLessThan(2_000_000);
  });
});
