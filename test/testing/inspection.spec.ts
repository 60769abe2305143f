import { boom } from '../conformance/features/support.js';
import { closeApps, handler } from '../support/app.js';
import { HOUR_MS } from '../support/scripted.js';
import { START, startVirtualApp } from '../support/virtual-app.js';

const hoursIn = (hours) => new Date(Date.parse(START) + hours * HOUR_MS);

afterEach(closeApps);

describe('under the test clock', () => {
  it('`describe` and `timeline` count from its time, and a bound includes its moment', async () => {
    const { queue, admin, tester } = await startVirtualApp();
    for (const hours of [1, 2, 3]) await queue.schedule('t', 1, { at: hoursIn(hours) });
    await tester.advance('2h');
    expect(await admin.describe('t')).toMatchObject({
      ...{ readAt: hoursIn(2), due: 2, oldestDueAgeMs: HOUR_MS, consumers: 0 },
    });
    const bounds = [-HOUR_MS - 1, -HOUR_MS, -1, 0, HOUR_MS - 1];
    expect(await admin.timeline('t', bounds)).toEqual([0, 1, 0, 1, 0, 1]);
  });

  it('letters die and expire by its time', async () => {
    const settings = { retry: false, keepDead: { for: '1d' }, history: { for: '1d' } };
    const { queue, admin, tester } = await startVirtualApp([handler('t', boom, settings)]);
    for (const id of [1, 2, 3]) await queue.schedule('t', 1, { id, at: hoursIn(id) });
    await tester.advance('3h');
    expect(await admin.inspect('t', 2)).toMatchObject({
      readAt: hoursIn(3),
      lastEnding: { outcome: 'dead', endedAt: hoursIn(2) },
    });
    expect(await admin.purge('t', { state: 'dead', diedBy: new Date(hoursIn(2) - 1) })).toBe(1);
    expect(await admin.replayAll('t', { diedBy: hoursIn(2) })).toBe(1);

    await tester.advance('2d');
    expect(await admin.inspect('t', 3)).toEqual({ topic: 't', id: '3', readAt: hoursIn(51) });
    expect(await admin.findIds('t')).toEqual({ ids: [] });
  });

  it('a `take` keeps its topic in use for a few seconds', async () => {
    const { queue, admin, tester } = await startVirtualApp();
    await queue.take('t', { wait: 0 });
    expect(await admin.removeTopic('t')).toBe('in-use');
    await tester.advance('5s');
    expect(await admin.describe('t')).toMatchObject({ consumers: 0, canRemove: true });
    expect(await admin.removeTopic('t')).toBe('removed');
    expect(await admin.topics()).toEqual([]);
  });
});
