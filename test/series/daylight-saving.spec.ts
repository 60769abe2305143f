import { DateTime } from 'luxon';
import { closeApps, handler } from '../support/app.js';
import { startVirtualApp } from '../support/virtual-app.js';

afterEach(closeApps);

// In 2030 Berlin skips 02:00 to 03:00 on 31 March, and repeats that hour on 27 October.
const BERLIN = 'Europe/Berlin';
const SPRING = '2030-03-31T00:10:00+01:00';
const AUTUMN = '2030-10-27T00:10:00+02:00';

/** `starts` holds the local day, time and offset of each call. */
async function startSeries(now, cron, { timeZone = BERLIN, handle, retry } = {}) {
  const starts = [];
  const note = (_, message) => {
    starts.push(DateTime.fromJSDate(app.tester.now(), { zone: timeZone }).toFormat('dd HH:mmZ'));
    handle?.(message);
  };
  const app = await startVirtualApp([handler('t', note, { repeat: { cron, timeZone }, retry })], {
    now,
  });
  return { ...app, starts };
}

describe('when the clocks change', () => {
  it.each([
    ['a skipped time fires an hour later', SPRING, '30 2 * * *', '30h', '31 03:30+2, 01 02:30+2'],
    ['a repeated time fires once', AUTUMN, '30 2 * * *', '30h', '27 02:30+2, 28 02:30+1'],
    [
      '09:00 stays 09:00 in spring',
      '2030-03-30T00:00:00Z',
      '0 9 * * *',
      '2d',
      '30 09:00+1, 31 09:00+2',
    ],
    [
      '09:00 stays 09:00 in autumn',
      '2030-10-26T00:00:00Z',
      '0 9 * * *',
      '2d',
      '26 09:00+2, 27 09:00+1',
    ],
    ['hourly skips nothing', SPRING, '0 * * * *', '3h', '31 01:00+1, 31 03:00+2, 31 04:00+2'],
    [
      'hourly fires in both passes',
      AUTUMN,
      '0 * * * *',
      '4h',
      '27 01:00+2, 27 02:00+2, 27 02:00+1, 27 03:00+1',
    ],
    ['a skipped time joins the one it lands on', SPRING, '0 2,3 * * *', '9h', '31 03:00+2'],
    [
      'a range fires in the first pass',
      AUTUMN,
      '*/30 2-3 * * *',
      '9h',
      '27 02:00+2, 27 02:30+2, 27 03:00+1, 27 03:30+1',
    ],
  ])('%s', async (_, now, cron, span, expected) => {
    const { tester, starts } = await startSeries(now, cron);
    await tester.advance(span);
    expect(starts.join(', ')).toBe(expected);
  });

  it.each([
    ['America/Santiago', '2030-09-07T12:00:00Z', '0 0 * * *', '08 01:00-3, 09 00:00-3'],
    ['America/Santiago', '2030-04-06T12:00:00Z', '30 23 * * *', '06 23:30-3, 07 23:30-4'],
    ['Australia/Lord_Howe', '2030-04-06T00:00:00Z', '0 2 * * *', '07 02:00+10:30, 08 02:00+10:30'],
    ['Australia/Lord_Howe', '2030-10-05T00:00:00Z', '0 2 * * *', '06 02:30+11, 07 02:00+11'],
  ])('at midnight or by half an hour: %s from %s', async (timeZone, now, cron, expected) => {
    const { tester, starts } = await startSeries(now, cron, { timeZone });
    await tester.advance('2d');
    expect(starts.join(', ')).toBe(expected);
  });

  it('a retry in the second pass does not bring the occurrence back', async () => {
    const handle = ({ attempt }) => expect(attempt).toBe(2);
    const { tester, starts } = await startSeries(AUTUMN, '30 2 * * *', { handle, retry: ['40m'] });
    await tester.advanceTo('2030-10-28T02:30:00+01:00');
    expect(starts.join(', ')).toBe('27 02:30+2, 27 02:10+1, 28 02:30+1');
  });

  it('a retry just after the jump does not hide the skipped time', async () => {
    const handle = ({ attempt }) => expect(starts.length > 1 || attempt > 1).toBe(true);
    const { tester, starts } = await startSeries(SPRING, '30 1,2 * * *', {
      handle,
      retry: ['40m'],
    });
    await tester.advance('9h');
    expect(starts.join(', ')).toBe('31 01:30+1, 31 03:10+2, 31 03:30+2');
  });

  it.each([
    ['in the second pass', AUTUMN, '30 2 * * *', '2030-10-27T02:10:00+01:00', '27 02:10+1'],
    [
      'just after the jump',
      SPRING,
      '30 1,2 * * *',
      '2030-03-31T03:10:00+02:00',
      '31 03:10+2, 31 03:30+2',
    ],
    ['after the skipped time', SPRING, '30 1,2 * * *', '2030-03-31T03:40:00+02:00', '31 03:40+2'],
  ])('an outage ends %s', async (_, now, cron, end, expected) => {
    const { tester, admin, starts } = await startSeries(now, cron);
    await admin.pause('t');
    await tester.advanceTo(end);
    await admin.resume('t');
    await tester.advance('9h');
    expect(starts.join(', ')).toBe(expected);
  });

  it.each([
    ['the second pass', '2030-10-27T02:10:00+01:00', '2030-10-28T02:30:00+01:00'],
    ['the shifted hour', '2030-03-31T03:10:00+02:00', '2030-03-31T03:30:00+02:00'],
  ])('a series is declared in %s', async (_, now, expected) => {
    const { tester } = await startSeries(now, '30 2 * * *');
    expect(await tester.pending('t')).toMatchObject([{ dueAt: new Date(expected) }]);
  });
});
