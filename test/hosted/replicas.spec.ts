import { cleanUpAfterEach, UNKNOWN } from '../faults/support/rig.js';
import { startApp } from '../support/app.js';
import { LATER, rejection } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { holds, startReplicated, watch } from '../topologies/support/replicas.js';
import { startService } from './support/service.js';

cleanUpAfterEach();

const schedule = ({ queue }, id) => queue.schedule('jobs', 1, { id, ...LATER });

describe('`waitForReplicas` with shards behind one address', () => {
  it('fails the boot, and says why', async () => {
    const { redis, impatient } = await startReplicated();
    const { url } = await startService(redis.port, { shards: 4 });

    await expect(startApp({ ...impatient, redis: url })).rejects.toThrow(
      /shards behind one address.*waitForReplicas/,
    );
  });

  it('confirms nothing once they have been found in a running app', async () => {
    const { redis, impatient } = await startReplicated();
    const service = await startService(redis.port);
    const app = await startApp({ ...impatient, redis: service.url });
    await until(() => schedule(app, 'before').catch(() => false));

    service.shards = 4;
    await Promise.all([1, 2, 3].map((id) => app.duplicates.isDuplicate(id)));

    const error = await rejection(schedule(app, 'a'));
    expect(error).toMatchObject(UNKNOWN);
    expect(error.message).toContain('shards behind one address');
    expect(`${(await app.admin.health()).reasons}`).toContain('shards behind one address');
  });
});

it('`waitForReplicas` fails the boot on a service that has no WAIT', async () => {
  const { redis, impatient } = await startReplicated();
  const checkRequest = ([name]) => name === 'wait' && "ERR unknown command 'wait'";
  const { url } = await startService(redis.port, { checkRequest });

  await expect(startApp({ ...impatient, redis: url })).rejects.toThrow("unknown command 'wait'");
});

describe('the connection that waits for replicas', () => {
  /** An app whose write awaits a lagging replica, and whose password has changed since. */
  async function startRotated(lifeMs?) {
    const rig = await startReplicated();
    let password;
    const issue = async (token) => {
      const rights = ['~*', '&*', '+@all'];
      await rig.client.call('ACL', 'SETUSER', 'app', 'on', 'resetpass', `>${token}`, ...rights);
      password = token;
    };
    await issue('first');
    await rig.client.call('ACL', 'SETUSER', 'default', 'resetpass', '>unknown');
    const service = await startService(rig.redis.port);
    const credentials = () => ({
      username: 'app',
      password,
      expiresAt: lifeMs && new Date(Date.now() + lifeMs),
    });
    const app = await startApp({ ...rig.patient, redis: service.url, credentials });
    const lag = rig.replica.lag();
    const call = watch(schedule(app, 'a'));
    const waiterId = await rig.waiter();
    await issue('second');
    const logins = () => service.requests.filter((words) => words.includes('second')).length;
    return { ...rig, app, lag, call, waiterId, logins };
  }

  it('reconnects with the password of the moment', async () => {
    const { client, replica, lag, call, waiter, waiterId } = await startRotated();

    await client.client('KILL', 'ID', waiterId);

    expect(await waiter()).not.toBe(waiterId);
    lag.release();
    await call.result;
    expect(await holds(replica, 'a')).toBe(true);
  });

  it('logs in anew before `expiresAt`, behind a WAIT, and stays', async () => {
    const { app, replica, lag, call, waiter, waiterId, logins } = await startRotated(1000);

    // Each of the two connections first tries the password on one of its own.
    await until(() => logins() === 4);
    expect(call.isSettled).toBe(false);
    lag.release();
    await call.result;

    const next = replica.lag();
    const later = schedule(app, 'b');
    expect(await waiter()).toBe(waiterId);
    next.release();
    await later;
    expect(app.logs.filter(({ level }) => level !== 'log')).toEqual([]);
  });
});
