import { claim } from '../../libs/delay-queue/src/store/redis/operations/claiming.js';
import { handler, startApp } from '../support/app.js';
import { inbox, sleep, until } from '../support/waiting.js';
import {
  cleanUpAfterEach,
  running,
  SLACK_MS,
  startRig,
  startWorker,
  TIMEOUT_MS,
} from './support/rig.js';

cleanUpAfterEach();

let rig, proxy, queue;
beforeEach(async () => {
  rig = await startRig();
  ({ proxy } = rig);
  ({ queue } = await startApp(rig.direct));
});

const isSubscriber = (connection) => connection.isSubscriber;
const arrival = (started) => until(() => started.items[0], 10_000);

/** Resolves once the claims that an app has begun are answered. */
async function settled({ admin }) {
  await admin.topics();
  await admin.topics();
}

it("keeps a wake-up that overtakes a claim's reply", async () => {
  const worker = await startWorker({ ...rig.proxied, commandTimeout: '30s', recheck: false });
  await settled(worker);
  const hold = proxy.holdReplies(running(claim), { once: true });
  await queue.schedule('jobs', 'decoy', { id: 'decoy', delay: 300 });
  await queue.cancel('jobs', 'decoy');
  // The held reply says that the topic is empty, so the worker could sleep for ever.
  const connection = await hold.hit;
  await until(() => connection.replies.length > 0);

  await queue.schedule('jobs', 'real', { delay: 0 });
  await sleep(100);
  hold.release();

  await until(() => worker.started.items.some(({ payload }) => payload === 'real'), 10_000);
});

it('looks again after a resubscribe', async () => {
  const worker = await startWorker({ ...rig.proxied, recheck: false });
  await settled(worker);
  const refusal = proxy.refuse();
  proxy.cut(isSubscriber);
  await worker.events.storeDown.next();

  await queue.schedule('jobs', 'unheard', { delay: 0 });
  refusal.release();

  expect(await arrival(worker.started)).toMatchObject({ payload: 'unheard' });
});

it('looks at each topic once its own channel is heard again, not before', async () => {
  const started = inbox();
  const app = await startApp({ ...rig.proxied, commandTimeout: '30s', recheck: false }, [
    handler('one', started.push),
    handler('two', started.push),
  ]);
  await settled(app);
  const late = proxy.stallRequests(
    (connection, request) => isSubscriber(connection) && request.includes('{two}'),
  );
  proxy.cut(isSubscriber);
  await late.hit;
  await settled(app);

  await queue.schedule('two', 'unheard', { delay: 0 });
  late.release();

  expect(await arrival(started)).toBe('unheard');
});

it('finds a silently dead wake-up connection by its heartbeat', async () => {
  const worker = await startWorker({ ...rig.proxied, heartbeat: 300, recheck: false });
  await settled(worker);
  proxy.goSilent(isSubscriber, { once: true });
  const diedAtMs = performance.now();

  await queue.schedule('jobs', 'unheard', { delay: 0 });

  await arrival(worker.started);
  expect(performance.now() - diedAtMs).toBeLessThan(300 + TIMEOUT_MS + SLACK_MS);
  expect(worker.events.storeDown.items).toHaveLength(1);
  await worker.events.storeUp.next();
  expect(proxy.connections).toHaveLength(2);
});

it('replaces a silently dead command connection before any call needs it', async () => {
  const worker = await startWorker({ ...rig.proxied, heartbeat: 300 });
  await settled(worker);
  proxy.goSilent((connection) => !isSubscriber(connection), { once: true });

  await worker.events.storeUp.next();

  expect(await worker.queue.cancel('jobs', 'none')).toBe('missing');
});

it('falls back on recheck when a wake-up is lost and there is no heartbeat', async () => {
  const worker = await startWorker({ ...rig.proxied, heartbeat: false, recheck: 500 });
  await settled(worker);
  proxy.dropReplies(isSubscriber);

  await queue.schedule('jobs', 'unheard', { delay: 0 });

  expect(await arrival(worker.started)).toMatchObject({ payload: 'unheard' });
});
