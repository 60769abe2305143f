import { startApp } from '../support/app.js';
import { LATER } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { unregister } from '../../libs/delay-queue/src/store/redis/operations/registry.js';
import {
  describe as describing,
  removeIfEmpty,
  setPaused,
} from '../../libs/delay-queue/src/store/redis/operations/admin.js';
import { cleanUpAfterEach, running, startRig, UNKNOWN } from './support/rig.js';

cleanUpAfterEach();

/** Two apps that have both listed the empty topic. `far` goes through the proxy. */
async function start(farOptions = { commandTimeout: '20s' }) {
  const { proxy, client, direct, proxied } = await startRig();
  const near = await startApp({ ...direct, commandTimeout: '20s' });
  const far = await startApp({ ...proxied, ...farOptions });
  for (const { queue, admin } of [near, far]) {
    await queue.schedule('jobs', 1, { id: 'a', ...LATER });
    await queue.cancel('jobs', 'a');
    await admin.topics();
  }
  return { proxy, near, far, isListed: () => client.sismember('dq:topics', 'jobs') };
}

it.each([
  ['removes the keys', removeIfEmpty, 'not-empty'],
  ['unlists the topic', unregister, 'removed'],
  ['looks again', describing, 'removed'],
])('a message that arrives before a removal %s stays listed', async (_, step, result) => {
  const { proxy, near, far, isListed } = await start();
  // A removal also describes the topic before it begins.
  let isUnlisted = step !== describing;
  const stall = proxy.stallRequests((...request) => {
    const wasUnlisted = isUnlisted;
    isUnlisted ||= running(unregister)(...request);
    return wasUnlisted && running(step)(...request);
  });
  const removal = far.admin.removeTopic('jobs');
  await stall.hit;
  await near.queue.schedule('jobs', 'kept', { id: 'b', ...LATER });
  await near.admin.topics();
  stall.release();

  expect(await removal).toBe(result);
  expect(await isListed()).toBe(1);
  expect(await far.queue.get('jobs', 'b')).toMatchObject({ payload: 'kept' });
});

it('a pause that lands just after a removal lists the topic', async () => {
  const { proxy, near, far, isListed } = await start();
  await near.admin.limitGroup('jobs', 'g', { concurrency: 0 });
  const stall = proxy.stallRequests(running(setPaused));
  const pausing = far.admin.pause('jobs');
  await stall.hit;
  expect(await near.admin.removeTopic('jobs')).toBe('removed');
  stall.release();
  await pausing;

  await until(isListed, 5000);
  expect(await near.admin.counts('jobs')).toMatchObject({ paused: true });
});

it('a topic is listed again although the reply to its first new message is lost', async () => {
  const { proxy, near, far, isListed } = await start({});
  await near.admin.removeTopic('jobs');
  proxy.cutAtReply('unanswered', { once: true });
  const scheduling = far.queue.schedule('jobs', 1, { id: 'unanswered', ...LATER });
  await expect(scheduling).rejects.toMatchObject(UNKNOWN);

  expect(await near.admin.counts('jobs')).toMatchObject({ pending: 1 });
  await far.queue.schedule('jobs', 1, LATER);
  await until(isListed, 5000);
});

it('a removal whose reply is lost can be repeated', async () => {
  const { proxy, far, isListed } = await start({});
  proxy.cutAtReply(running(removeIfEmpty), { once: true });
  await expect(far.admin.removeTopic('jobs')).rejects.toMatchObject(UNKNOWN);
  expect(await far.admin.removeTopic('jobs')).toBe('removed');
  expect(await isListed()).toBe(0);
});
