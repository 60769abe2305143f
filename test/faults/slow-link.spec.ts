import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { startApp } from '../support/app.js';
import { LATER, range, startScripted } from '../support/scripted.js';
import { sleep } from '../support/waiting.js';
import { afterTest, block, cleanUpAfterEach, startRig, timed, TIMEOUT_MS } from './support/rig.js';

cleanUpAfterEach();

async function startOverLink(roundTripMs) {
  const rig = await startRig();
  const app = await startApp(rig.proxied);
  await app.queue.schedule('jobs', 1, { id: 'first', ...LATER });
  await app.queue.cancel('jobs', 'first');
  rig.proxy.delay(roundTripMs / 2);
  return { ...rig, ...app };
}

const failuresOf = async (calls) =>
  (await Promise.allSettled(calls)).flatMap(({ reason }) => reason?.message ?? []);

describe('over a slow link', () => {
  it('a busy id delays only itself', async () => {
    const { queue } = await startOverLink(100);
    let answered = 0;
    const calls = range(6).flatMap((at) => [
      queue.cancel('jobs', 'busy'),
      queue.schedule('jobs', at, { id: 'busy', ...LATER }),
    ]);
    const busy = failuresOf(calls.map((call) => call.finally(() => answered++)));

    await queue.schedule('jobs', 1, { id: 'other', ...LATER });

    expect(answered).toBeLessThanOrEqual(2);
    expect(await busy).toEqual([]);
    expect(await queue.get('jobs', 'busy')).toMatchObject({ payload: 5 });
  });

  it('a heartbeat on the same ids keeps up', async () => {
    const { queue } = await startOverLink(200);
    const beats = [];

    // Each id beats many times in one round trip.
    for (const round of range(20)) {
      const calls = range(150).map((id) => queue.schedule('jobs', round, { id, ...LATER }));
      beats.push(failuresOf(calls));
      await sleep(10);
    }
    const { value, tookMs } = await timed(() => Promise.all(beats));

    expect(value.flat().slice(0, 1)).toEqual([]);
    // One beat for each round trip would take four seconds.
    expect(tookMs).toBeLessThan(3000);
    expect(await queue.get('jobs', 50)).toMatchObject({ payload: 19 });
  });

  it.each([
    ['small', 5200, 'x'],
    ['large', 26, 'x'.repeat(1_000_000)],
  ])('a flood of %s calls outlasts commandTimeout, and is stored', async (_, count, payload) => {
    const { queue, admin } = await startOverLink(200);
    const startMs = performance.now();

    const calls = range(count).map((id) => queue.schedule('jobs', payload, { id, ...LATER }));
    const behind = queue.cancel('jobs', count - 1);

    expect((await failuresOf([...calls, behind])).slice(0, 1)).toEqual([]);
    expect(performance.now() - startMs).toBeGreaterThan(TIMEOUT_MS);
    expect(await behind).toBe('cancelled');
    expect(await admin.counts('jobs')).toMatchObject({ pending: count - 1 });
  });
});

/** A link to Redis that carries `bytesPerMs` of requests. Resolves to its URL. */
async function startNarrowLink(port, bytesPerMs) {
  const link = createServer(async (client) => {
    const server = connect(port, '127.0.0.1').on('error', () => {});
    server.pipe(client.on('error', () => {}).on('close', () => server.destroy()));
    let freeAtMs = 0;
    client.on('data', async (chunk) => {
      client.pause();
      freeAtMs = Math.max(freeAtMs, performance.now() - 50) + chunk.length / bytesPerMs;
      await sleep(Math.max(0, freeAtMs - performance.now()));
      server.write(chunk);
      client.resume();
    });
  });
  await once(link.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => void link.close());
  return `redis://127.0.0.1:${link.address().port}`;
}

it('a flood of large series on a narrow link is stored, and costs no other topic its lease', async () => {
  const { redis } = await startRig();
  const options = { redis: await startNarrowLink(redis.port, 5000), commandTimeout: '3s' };
  const { queue, admin, run } = await startScripted(options, { lease: '4s' });
  const { message } = await run('held');

  const payload = 'x'.repeat(500_000);
  const calls = range(60).map((id) => queue.repeat('feeds', payload, { id, every: '1h' }));

  expect((await failuresOf(calls)).slice(0, 1)).toEqual([]);
  expect(await admin.counts('feeds')).toMatchObject({ pending: 60 });
  expect(message.signal.aborted).toBe(false);
});

it('a process that blocks for longer than commandTimeout does not blame Redis', async () => {
  const { queue, admin } = await startOverLink(0);
  const outages = [];
  queue.on('storeDown', (event) => outages.push(event));

  // Some leave before the block, and the rest wait in the process.
  const calls = range(1500).map((id) => queue.schedule('jobs', 1, { id, ...LATER }));
  block(1.1 * TIMEOUT_MS);

  expect((await failuresOf(calls)).slice(0, 1)).toEqual([]);
  expect(await admin.counts('jobs')).toMatchObject({ pending: 1500 });
  expect(outages).toEqual([]);
});

it('sends a call again that a block of this process made late', async () => {
  const { queue, proxy, client } = await startOverLink(0);
  await client.config('RESETSTAT');
  const stall = proxy.stallRequests('target');
  const call = queue.schedule('jobs', 1, { id: 'target', ...LATER });
  await stall.hit;

  block(1.1 * TIMEOUT_MS);
  stall.release();

  expect(await call).toMatchObject({ status: 'created' });
  expect(await client.info('commandstats')).toMatch(/cmdstat_evalsha:.*failed_calls=1/);
});
