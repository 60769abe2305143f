import { boom } from '../conformance/features/support.js';
import { storeOf } from '../redis/tracked.js';
import { closeApps, handler } from '../support/app.js';
import { START, startVirtualApp } from '../support/virtual-app.js';

afterEach(closeApps);

const MINUTE_MS = 60_000;
const minuteOf = (time) => (time - Date.parse(START)) / MINUTE_MS;
const atMinute = (n) => new Date(Date.parse(START) + n * MINUTE_MS);

/** `calls` lists each call as `<minute of its occurrence>@<minute of its start>`. */
async function start(repeat, body?, settings = {}) {
  const calls = [];
  const note = (_, message) => {
    calls.push(`${minuteOf(message.occurrenceAt)}@${minuteOf(app.tester.now())}`);
    return body?.(message);
  };
  const app = await startVirtualApp([handler('t', note, { repeat, ...settings })]);
  const { admin, tester } = app;
  return {
    ...app,
    calls,
    /** Nothing starts from now until that time. */
    async outageUntil(time) {
      await admin.pause('t');
      await tester.advanceTo(time);
      await admin.resume('t');
      await tester.advance(0);
    },
  };
}

describe.each([{ every: '1h' }, { cron: '0 * * * *' }])('%j with skipAfter', (pace) => {
  it.each([
    ['10m', 70, '60@70 120@120 180@180 240@240'],
    ['10m', 71, '120@120 180@180 240@240'],
    ['10m', 185, '180@185 240@240'],
    ['10m', 200, '240@240'],
    ['10m', 180, '180@180 240@240'],
    ['90m', 200, '120@200 240@240'],
    ['90m', 210, '120@210 240@240'],
    ['90m', 211, '180@211 240@240'],
    [undefined, 200, '60@200 240@240'],
  ])('%s, after an outage until minute %i, runs %s', async (skipAfter, minute, expected) => {
    const { tester, calls, outageUntil } = await start({ ...pace, skipAfter });
    await outageUntil(atMinute(minute));
    await tester.advanceTo(atMinute(240));
    expect(calls.join(' ')).toBe(expected);
  });
});

describe('skipAfter', () => {
  const HOURLY = { every: '1h', skipAfter: '10m' };

  it('skips an occurrence that is a millisecond too late', async () => {
    const { calls, outageUntil } = await start(HOURLY);
    await outageUntil(new Date(+atMinute(70) + 1));
    expect(calls).toEqual([]);
  });

  it('does not skip a retry, even a late one', async () => {
    const { tester, calls, outageUntil } = await start(HOURLY, boom, { retry: ['15m', '5m'] });
    await tester.advance('75m');
    await outageUntil(atMinute(110));
    expect(calls).toEqual(['60@60', '60@75', '60@110']);
  });

  it('retries the occurrence that ran in place of an earlier one, under its own time', async () => {
    const { tester, calls, outageUntil } = await start(HOURLY, boom, { retry: ['15m'] });
    await outageUntil(atMinute(185));
    await tester.advanceTo(atMinute(239));
    expect(calls).toEqual(['180@185', '180@200']);
  });

  it('skips after an outage that has carried a retry past later occurrences', async () => {
    const { tester, calls, outageUntil } = await start(HOURLY, boom, { retry: ['15m'] });
    await tester.advance('1h');
    await outageUntil(atMinute(200));
    await tester.advanceTo(atMinute(240));
    expect(calls).toEqual(['60@60', '240@240']);
  });

  it('lets an occurrence snooze, or be put off, for longer', async () => {
    const snoozeOnce = ({ snooze }) => calls.length === 1 && snooze('20m');
    const { queue, tester, calls } = await start(HOURLY, snoozeOnce);
    await tester.advance('90m');
    await queue.reschedule('t', 'repeat', { at: atMinute(150) });
    await tester.advanceTo(atMinute(180));
    expect(calls.map((call) => call.split('@')[1])).toEqual(['60', '80', '150', '180']);
  });

  it.each([
    [185, ['180@185'], 'completed'],
    [245, [], 'cancelled'],
  ])('runs nothing past `endAt`, after an outage until %i', async (minute, expected, outcome) => {
    const rule = { ...HOURLY, endAt: atMinute(180) };
    const app = await start(rule, undefined, { history: { for: '1d' } });
    await app.outageUntil(atMinute(minute));
    await app.tester.advance('5h');
    expect(app.calls).toEqual(expected);
    expect(await app.queue.get('t', 'repeat')).toBeUndefined();
    expect(await app.admin.history('t', 'repeat')).toMatchObject({ outcome });
    expect(app.tester.failures).toEqual([]);
  });

  it.each([
    [5, [60, 120]],
    [20, [120]],
  ])('after a lease of %i minutes is lost, runs %j', async (leaseMinutes, expected) => {
    const app = await startVirtualApp();
    const { queue, tester } = app;
    await queue.repeat('t', 1, { id: 's', ...HOURLY });
    await tester.advance('1h');
    // As a process does that then dies.
    await storeOf(app).claim('t', { max: 1, leaseMs: leaseMinutes * MINUTE_MS });
    const minutes = [];
    await queue.handle('t', (_, { occurrenceAt }) => minutes.push(minuteOf(occurrenceAt)));
    await tester.advance('1h');
    expect(minutes).toEqual(expected);
  });

  it('holds for `take`, which waits for the next occurrence', async () => {
    const { queue, tester } = await startVirtualApp();
    await queue.repeat('t', 1, { id: 's', ...HOURLY });
    await tester.advance('90m');
    const taking = queue.take('t');
    await tester.advance('30m');
    const taken = await taking;
    expect([minuteOf(taken.occurrenceAt), await taken.ack()]).toEqual([120, true]);
  });
});
