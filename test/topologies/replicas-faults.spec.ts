import { startChild } from '../faults/support/child.js';
import {
  afterTest,
  block,
  cleanUpAfterEach,
  connectTo,
  SLACK_MS,
  TIMEOUT_MS,
  UNKNOWN,
} from '../faults/support/rig.js';
import { startApp } from '../support/app.js';
import { LATER, rejection } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { holds, startReplicated, WAITS, watch } from './support/replicas.js';
import { startSwitch } from './support/switch.js';

cleanUpAfterEach();

const schedule = ({ queue }, id) => queue.schedule('jobs', 1, { id, ...LATER });

/** An app whose write of 'a' has landed on the master, and awaits a lagging replica. */
async function startWaiting(more?) {
  const rig = await startReplicated();
  const app = await startApp({ ...rig.patient, ...more });
  const lag = rig.replica.lag();
  const call = watch(schedule(app, 'a'));
  return { ...rig, app, lag, call, waiterId: await rig.waiter() };
}

describe('the connection that waits', () => {
  it('is replaced if it is killed, and the write is still confirmed only in due course', async () => {
    const { client, replica, lag, call, waiter, waiterId } = await startWaiting();

    await client.client('KILL', 'ID', waiterId);

    expect(await waiter()).not.toBe(waiterId);
    expect(call.isSettled).toBe(false);
    lag.release();
    await call.result;
    expect(await holds(replica, 'a')).toBe(true);
  });

  it('is replaced if it falls silent', async () => {
    const { impatient, proxy } = await startReplicated();
    const app = await startApp(impatient);
    proxy.goSilent(WAITS, { once: true });

    await expect(schedule(app, 'a')).rejects.toMatchObject(UNKNOWN);

    await until(() => schedule(app, 'a').catch(() => false));
  });

  it('confirms nothing that came on a command connection which has ended', async () => {
    const { client, call, lag, app, waiterId } = await startWaiting();
    const [, id] = /^id=(\d+) .* cmd=eval/m.exec(await client.client('LIST'));
    expect(id).not.toBe(waiterId);

    await client.client('KILL', 'ID', id);

    await expect(call.result).rejects.toMatchObject(UNKNOWN);
    lag.release();
    expect(await schedule(app, 'a')).toMatchObject({ status: 'replaced' });
  });

  it('confirms nothing for a master that has been a replica meanwhile', async () => {
    const { client, call, lag, replica } = await startWaiting();

    await Promise.all([
      client.replicaof('127.0.0.1', replica.server.port),
      client.replicaof('NO', 'ONE'),
    ]);
    lag.release();

    await expect(call.result).rejects.toMatchObject(UNKNOWN);
  });
});

describe('two connections that lead to', () => {
  it('different servers confirm nothing, until they meet again', async () => {
    const [first, second] = await Promise.all([startReplicated(), startReplicated()]);
    const address = await startSwitch(first.redis.port);
    const app = await startApp({ ...first.impatient, redis: address.url });
    await until(() => schedule(app, 'before').catch(() => false));
    const lag = first.replica.lag();

    address.targetPort = second.redis.port;
    address.connections[1].cut();

    await expect(schedule(app, 'a')).rejects.toMatchObject(UNKNOWN);
    await until(async () => /different servers/.test((await app.admin.health()).reasons));
    address.targetPort = first.redis.port;
    lag.release();
    await until(() => schedule(app, 'a').catch(() => false));
    expect(await holds(first.replica, 'a')).toBe(true);
    for (const marker of await first.client.keys('*marker*')) {
      await until(async () => (await first.client.pttl(marker)) > 0);
    }
  });

  it('a master and its promoted replica confirm nothing, though both have the marker', async () => {
    const { redis, replicas, impatient } = await startReplicated(2);
    const [promoted, follower] = replicas;
    const address = await startSwitch(redis.port);
    const app = await startApp({ ...impatient, redis: address.url, waitForReplicas: 1 });
    await until(() => schedule(app, 'before').catch(() => false));
    await until(() => holds(promoted, 'before'));
    await until(async () => (await promoted.client.keys('*marker*')).length > 0);
    await promoted.client.replicaof('NO', 'ONE');
    await follower.client.replicaof('127.0.0.1', promoted.server.port);
    await until(async () => /state=online/.test(await promoted.client.info('replication')));

    address.targetPort = promoted.server.port;
    address.connections[1].cut();

    await expect(schedule(app, 'a')).rejects.toMatchObject(UNKNOWN);
    expect(await holds(promoted, 'a')).toBe(false);
  });

  it('different runs of one server confirm nothing, though both have the marker', async () => {
    const { redis, client, proxy, replica, patient, waiter } = await startReplicated();
    const app = await startApp(patient);
    await schedule(app, 'before');
    await client.save();
    const lag = replica.lag();
    const call = watch(schedule(app, 'a'));
    await waiter();
    // The app does not learn that its command connection has ended.
    const silence = proxy.goSilent((connection) => connection === proxy.connections[0], {
      once: true,
    });

    await redis.kill();
    lag.release();
    await redis.start();

    const restarted = connectTo(redis.port);
    expect(await restarted.keys('*marker*')).toHaveLength(1);
    await until(async () => /state=online/.test(await restarted.info('replication')));
    // It has reconnected, and asks the first run for a new marker.
    await until(async () => call.isSettled || (await silence.hit).requests.length > 0);
    expect([call.isSettled, await holds({ client: restarted }, 'a')]).toEqual([false, false]);
    silence.release();
    await expect(call.result).rejects.toMatchObject(UNKNOWN);
  });
});

it.each([
  ['FLUSHALL', (client) => client.flushall()],
  ["the marker's expiry", async (client) => client.pexpire((await client.keys('*marker*'))[0], 0)],
])('still waits after %s, on the same connections', async (_, remove) => {
  const { patient, client, replica, proxy, waiter } = await startReplicated();
  const app = await startApp(patient);
  await schedule(app, 'before');
  await remove(client);
  await client.wait(1, 0);
  const lag = replica.lag();

  const call = watch(schedule(app, 'a'));
  await waiter();
  await app.queue.get('jobs', 'a');

  expect(call.isSettled).toBe(false);
  lag.release();
  await call.result;
  expect(await holds(replica, 'a')).toBe(true);
  expect(proxy.accepted).toBe(2);
});

it('does not count the time for which the process is blocked', async () => {
  const timeoutMs = 2 * TIMEOUT_MS;
  const { call, lag, replica } = await startWaiting({ commandTimeout: timeoutMs });

  // The WAIT runs out meanwhile.
  block(timeoutMs + 200);
  lag.release();

  expect(await call.result).toMatchObject({ status: 'created' });
  expect(await holds(replica, 'a')).toBe(true);
});

it('is down in `health` while writes would not be confirmed', async () => {
  const { impatient, replica } = await startReplicated();
  const { admin } = await startApp(impatient);
  const isUp = async () => (await admin.health()).status === 'up';
  await until(isUp);

  const lag = replica.lag();
  expect(await admin.health()).toEqual({
    status: 'down',
    reasons: [expect.stringMatching(/cannot confirm writes.*`waitForReplicas` is 1/)],
  });

  lag.release();
  await until(isUp);
});

describe('close()', () => {
  it('awaits a confirmation', async () => {
    const { app, call, lag, waiter } = await startWaiting({ shutdownTimeout: '60s' });

    const closing = watch(app.close());
    await until(async () => (await app.queue.get('jobs', 'a').catch(Boolean)) === true);
    await waiter();

    expect([closing.isSettled, call.isSettled]).toEqual([false, false]);
    lag.release();
    expect(await call.result).toMatchObject({ status: 'created' });
    await closing.result;
  });

  it('gives a write up as unknown at `shutdownTimeout`', async () => {
    const { app, call } = await startWaiting();

    await app.close();

    expect(await rejection(call.result)).toMatchObject(UNKNOWN);
  });

  it('leaves no socket or timer, whether it is idle, waiting or reconnecting', async () => {
    const { patient, replica, waiter, client, proxy } = await startReplicated();
    const children = await Promise.all([1, 2, 3].map(() => startChild(patient)));
    const expectCleanClose = async (child) => {
      const { tookMs, left } = await child.call('close');
      expect(left).toEqual([]);
      expect(tookMs).toBeLessThan(patient.shutdownTimeout + SLACK_MS);
    };
    for (const child of children) await child.call('schedule', 1, LATER);
    await expectCleanClose(children[0]);

    replica.lag();
    for (const child of children.slice(1)) {
      await until(async () => !/ flags=b /.test(await client.client('LIST')));
      const call = rejection(child.call('schedule', 1, LATER));
      const id = await waiter();
      if (child === children[2]) {
        afterTest(proxy.refuse().release);
        await client.client('KILL', 'ID', id);
      }
      await expectCleanClose(child);
      expect(await call).toMatchObject({ code: UNKNOWN.code });
    }
  });
});
