import { jest } from '@jest/globals';
import { systemClock } from '../../libs/delay-queue/src/timers/clock.js';
import { closeApps, handler, startApp } from '../support/app.js';
import { NOW, TOPIC } from '../support/scripted.js';
import { until } from '../support/waiting.js';

afterEach(closeApps);
afterEach(() => jest.restoreAllMocks());

// Node may fire two timers for the same millisecond in either order, with other work between them.
it.each([0, 1])(
  'keeps a slot from a hanging message if timer %i of two fires late',
  async (late) => {
    let calls = 0;
    const hang = () => (calls++, new Promise(() => {}));
    const { queue } = await startApp({ store: 'memory', shutdownTimeout: 40 }, [
      handler(TOPIC, hang, { timeout: 50, retry: [0], concurrency: 2 }),
    ]);
    const { callAt } = systemClock;
    let timers = 0;
    jest.spyOn(systemClock, 'callAt').mockImplementation((atMs, callback) => {
      const isLate = atMs - performance.now() <= 50 && timers++ % 2 === late;
      return callAt(atMs + (isLate ? 30 : 0), callback);
    });

    await queue.schedule(TOPIC, null, { id: 'a', ...NOW });
    await until(async () => (await queue.get(TOPIC, 'a')).state === 'dead');
    expect(calls).toBe(1);
  },
);
