import { jest } from '@jest/globals';
import { WakeUps } from '../../libs/delay-queue/src/integrations/outbox/wake-ups.js';
import { range } from '../support/scripted.js';

afterEach(() => jest.restoreAllMocks());

/** How many of the writes notify, each of which comes so many milliseconds after the last. */
function notifying(gapsMs) {
  let nowMs = 1000;
  jest.spyOn(performance, 'now').mockImplementation(() => nowMs);
  const wakeUps = new WakeUps(async () => {});
  return gapsMs.filter((gapMs) => ((nowMs += gapMs), wakeUps.noteWrite(true))).length;
}

it('every write notifies at 200 a second, though they come in bunches', () => {
  expect(notifying(range(1000).map((n) => (n % 20 ? 2 : 62)))).toBe(1000);
});

it('only the first few notify under load, and the next after a lull', () => {
  expect(notifying(Array(1000).fill(0))).toBe(15);
  expect(notifying([...Array(1000).fill(0), 100])).toBe(16);
});
