import { of } from 'rxjs';
import { KEEP_ALL } from '../conformance/features/results/support.js';
import { batchHandler, closeApps, handler } from '../support/app.js';
import { startObserved, startTracing, stopTelemetry } from './support/telemetry.js';

afterEach(() => Promise.all([stopTelemetry(), closeApps()]));

it('a result passes through telemetry and context', async () => {
  const { named } = startTracing();
  const context = { capture: () => ({ tenant: 'a' }), run: (_, next) => next() };
  const { queue } = await startObserved({ store: 'memory', context }, [
    handler('single', async () => 'single', KEEP_ALL),
    handler('observable', () => of('first', 'observable'), KEEP_ALL),
    batchHandler('batch', () => 'batch', { ...KEEP_ALL, maxSize: 2 }),
  ]);
  for (const topic of ['single', 'observable', 'batch']) {
    await queue.schedule(topic, 'given', { id: 'a' });
    expect(await queue.wait(topic, 'a')).toMatchObject({ payload: 'given', result: topic });
    expect(await named(`process ${topic}`)).toHaveLength(1);
  }
});
