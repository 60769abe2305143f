// Real processes and real time. test/redis has each option's cases, with the waits cut short.
import { handler, startApp } from '../support/app.js';
import { range } from '../support/scripted.js';
import { sleep, until } from '../support/waiting.js';
import { startChild } from './support/child.js';
import { cleanUpAfterEach, startRig } from './support/rig.js';

cleanUpAfterEach();

const DECLARED = { history: { for: '1h' }, perGroup: { ordered: true } };

it("a replica's options hold while it is frozen, and lapse within 10 s of its end", async () => {
  const { direct } = await startRig();
  const started = [];
  const hold = (payload) => (started.push(payload), payload !== 'quick' && new Promise(() => {}));
  const options = { ...direct, recheck: false, shutdownTimeout: 40 };
  const { queue, admin } = await startApp(options, [handler('jobs', hold)]);
  const newer = await startChild({ ...direct, handlers: { jobs: DECLARED } });
  newer.signal('SIGSTOP');
  await queue.schedule('jobs', 'quick', { id: 'recorded' });
  await queue.scheduleMany(
    'jobs',
    range(5).map((payload) => ({ payload, group: 'shop' })),
  );

  await until(() => started.length === 2);
  // Another of the older replicas comes and goes meanwhile.
  await (await startApp(options, [handler('jobs', () => {})])).close();
  await sleep(9000);
  expect(started).toEqual(['quick', 0]);
  expect(await admin.describe('jobs')).toMatchObject({ keepsHistory: true });

  await newer.kill();
  await until(() => started.length === 6, 10_000);
  expect(await admin.describe('jobs')).toMatchObject({ keepsHistory: false, perGroup: {} });
  expect(await admin.history('jobs', 'recorded')).toMatchObject({ outcome: 'completed' });
}, 60_000);
