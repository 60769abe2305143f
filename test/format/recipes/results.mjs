import { FAR, HOUR_MS, PAST, YEAR_MS } from '../times.mjs';
import { boom } from './support.mjs';

const PLACEMENTS = { plain: {}, grouped: { group: 'shop' } };

/** Ends an id in each way, and leaves one running. */
async function fill(build, topic, placement, kept) {
  const handle = (payload) =>
    payload === 'dead' ? boom() : { url: '订单', bytes: Buffer.of(255) };
  const options = { retry: false, history: { for: 90 * YEAR_MS, ...kept } };
  const worker = await build.startHandler(topic, options, handle);
  const add = ({ queue }, id, at = PAST) => queue.schedule(topic, id, { id, at, ...placement });
  for (const id of ['completed', 'dead']) {
    await add(worker, id);
    await worker.shows(topic, id, ({ state = 'dead' }) => state === 'dead');
  }
  await worker.close();

  const app = await build.start();
  await add(app, 'cancelled', FAR);
  await app.queue.cancel(topic, 'cancelled');
  await add(app, 'running');
  // The store itself, since an app would end the attempt as it closes.
  const { backend, codec } = app.queue.context;
  const { token } = await backend.queue.claim(topic, { max: 1, leaseMs: HOUR_MS });
  if (kept) await backend.queue.progress(topic, 'running', token, codec.encode({ done: 3 }));
}

/** The history of 0.2, and what results, progress, a message's `retry` and the newer rules add. */
export async function results(released, build) {
  const { queue } = await build.start();
  for (const [name, placement] of Object.entries(PLACEMENTS)) {
    await fill(released, `${name}-0.2`, placement);
    await fill(build, name, placement, { result: true, payload: true });
  }
  const retries = { none: false, ladder: [1, 1], backoff: { attempts: 4, delay: 1, maxDelay: 2 } };
  for (const [id, retry] of Object.entries(retries))
    await queue.schedule('retries', id, { id, retry });
  const rule = { every: '2w', timeZone: 'Europe/Berlin', skipAfter: '1h' };
  await queue.repeat('series', 1, { id: 's', startAt: '2031-03-20T08:00Z', ...rule });
}
