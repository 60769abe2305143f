import { startApp } from '../support/app.js';
import { startChild } from './support/child.js';
import { cleanUpAfterEach, SLACK_MS, startRig, startWorker, timed } from './support/rig.js';

cleanUpAfterEach();

const SHUTDOWN_MS = 500;
const FAULTS = {
  down: ({ redis }) => redis.kill(),
  silent: ({ proxy }) => proxy.goSilent(),
};

it('leaves no socket or timer after an ordinary close', async () => {
  const { direct } = await startRig();
  const child = await startChild(direct);
  await child.call('schedule', 'work', { delay: 0 });
  await child.call('isDuplicate', 'event');
  await child.reported('finished');

  expect((await child.call('close')).left).toEqual([]);
});

describe.each(Object.keys(FAULTS))('with Redis %s', (fault) => {
  it('closes within shutdownTimeout, answers every call, and leaves nothing', async () => {
    const rig = await startRig();
    const limits = { commandTimeout: '60s', shutdownTimeout: SHUTDOWN_MS };
    const child = await startChild({ ...rig.proxied, ...limits });
    await child.call('schedule', 'hold', { id: 'stuck', delay: 0 });
    await child.reported('started');
    await FAULTS[fault](rig);
    const calls = Promise.allSettled([
      child.call('schedule', 'work', { delay: 0 }),
      child.call('isDuplicate', 'event'),
    ]);

    const { tookMs, left } = await child.call('close');

    expect(tookMs).toBeLessThan(SHUTDOWN_MS + SLACK_MS);
    expect(left).toEqual([]);
    for (const { reason } of await calls) {
      expect(['QUEUE_CLOSED', 'STORE_UNAVAILABLE']).toContain(reason.code);
    }
    expect(await child.reported('aborted')).toMatchObject({ code: 'SHUTTING_DOWN' });
  });

  it('closes an app that never reached it', async () => {
    const rig = await startRig();
    await FAULTS[fault](rig);
    const limits = { commandTimeout: '60s', shutdownTimeout: SHUTDOWN_MS };
    const child = await startChild({ ...rig.proxied, ...limits, startWithoutRedis: true });

    const { tookMs, left } = await child.call('close');

    expect(tookMs).toBeLessThan(SHUTDOWN_MS + SLACK_MS);
    expect(left).toEqual([]);
  });
});

it('closes in time when Redis goes in the middle of it, and the message comes back', async () => {
  const { proxy, proxied, direct } = await startRig();
  const options = { ...proxied, commandTimeout: '60s', shutdownTimeout: SHUTDOWN_MS };
  const stuck = await startWorker(options, () => new Promise(() => {}), { lease: '1500ms' });
  await (await startApp(direct)).queue.schedule('jobs', 1, { delay: 0 });
  const { signal } = await stuck.started.next();
  signal.addEventListener('abort', () => proxy.goSilent());

  const { tookMs } = await timed(stuck.close);

  expect(tookMs).toBeLessThan(SHUTDOWN_MS + SLACK_MS);
  const next = await startWorker(direct);
  expect(await next.started.next()).toMatchObject({ attempt: 1 });
});
