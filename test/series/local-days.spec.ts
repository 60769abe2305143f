import { closeApps, handler } from '../support/app.js';
import { range } from '../support/scripted.js';
import { startVirtualApp } from '../support/virtual-app.js';

afterEach(closeApps);

const [QUARTER_MS, DAY_MS] = [900_000, 86_400_000];
// In 2030 Berlin skips 02:00 to 03:00 on 31 March, and repeats that hour on 27 October.
const BERLIN = 'Europe/Berlin';

/** What a zone's clocks show at an instant, read as UTC. It shares no code with the library. */
function clocksOf(timeZone) {
  const style = { timeZone, dateStyle: 'short', timeStyle: 'medium' };
  const { format } = new Intl.DateTimeFormat('sv-SE', style);
  return (ms) => Date.parse(`${format(ms).replace(' ', 'T')}Z`);
}

/** Searches for the first instant that shows a time. A skipped one is 24 hours after the day before's. */
function firstShowing(wallMs, clocks) {
  const found = range(28 * 4)
    .map((n) => wallMs + (n - 15 * 4) * QUARTER_MS)
    .find((ms) => clocks(ms) === wallMs);
  return found ?? firstShowing(wallMs - DAY_MS, clocks) + DAY_MS;
}

/** `times` holds the time of each call, as ISO text. */
async function startSeries(now, repeat) {
  const times = [];
  const note = (_, { occurrenceAt }) => times.push(occurrenceAt.toISOString());
  return { ...(await startVirtualApp([handler('t', note, { repeat })], { now })), times };
}

const iso = (time) => new Date(time).toISOString();

describe('`every` with `timeZone` keeps the local time', () => {
  it.each([
    ['through a year of fortnights', BERLIN, '2030-01-07T09:00+01:00', 14, 27],
    ['that spring skips', BERLIN, '2030-03-29T02:30+01:00', 1, 5],
    ['that autumn repeats', BERLIN, '2030-10-25T02:30+02:00', 1, 5],
    ['that autumn repeats, from winter', BERLIN, '2030-01-06T02:30+01:00', 21, 16],
    ['of a start just after the skipped hour', BERLIN, '2030-03-31T03:00+02:00', 210, 3],
    ['of a start in the first pass', BERLIN, '2030-10-27T02:30+02:00', 1, 3],
    ['of a start in the second pass', BERLIN, '2030-10-27T02:30+01:00', 1, 3],
    ['from one second pass to a first', BERLIN, '2030-10-27T02:30+01:00', 364, 3],
    ['west of Greenwich', 'America/New_York', '2030-03-03T02:15-05:00', 7, 38],
    ['where midnight is skipped', 'America/Santiago', '2022-09-09T00:00-04:00', 1, 5],
    ['where the clocks move half an hour', 'Australia/Lord_Howe', '2030-03-31T01:45+11:00', 7, 30],
    ['where they never move', 'Asia/Kathmandu', '2030-03-01T23:45+05:45', 30, 4],
  ])('%s', async (_, timeZone, start, days, count) => {
    const [startAt, clocks] = [Date.parse(start), clocksOf(timeZone)];
    const expected = range(count).map((n) =>
      iso(n === 0 ? startAt : firstShowing(clocks(startAt) + n * days * DAY_MS, clocks)),
    );
    const rule = { every: `${days}d`, timeZone, startAt };
    const { tester, times } = await startSeries(startAt - 1000, rule);
    await tester.advanceTo(new Date(expected.at(-1)));
    expect(times).toEqual(expected);
  });

  it('at which it was created, with no `startAt`', async () => {
    const rule = { every: '1d', timeZone: BERLIN };
    const { tester, times } = await startSeries('2030-03-30T09:00:00.123+01:00', rule);
    await tester.advance('2d');
    expect(times).toEqual(['2030-03-31T07:00:00.123Z', '2030-04-01T07:00:00.123Z']);
  });

  it.each([
    ['2030-01-01T09:00+01:00', '2030-07-01T08:30+02:00', '2030-07-01T09:00+02:00'],
    ['2030-01-01T09:00+01:00', '2030-07-01T09:30+02:00', '2030-07-02T09:00+02:00'],
    ['2030-07-01T09:00+02:00', '2030-12-01T08:30+01:00', '2030-12-01T09:00+01:00'],
    ['2030-07-01T09:00+02:00', '2030-12-01T09:30+01:00', '2030-12-02T09:00+01:00'],
  ])('of the start %s, when it is declared at %s', async (start, now, first) => {
    const rule = { every: '1d', timeZone: BERLIN, startAt: new Date(start) };
    const { queue } = await startSeries(new Date(now), rule);
    expect((await queue.get('t', 'repeat')).dueAt).toEqual(new Date(first));
  });

  it.each([
    ['autumn', '2030-10-25T09:00+02:00', ['10-27T07', '10-28T08', '10-29T08']],
    ['spring', '2030-03-29T09:00+01:00', ['03-31T08', '04-01T07', '04-02T07']],
  ])('once a day, of a series that gains its zone in %s', async (_, start, expected) => {
    const { queue, tester, times } = await startSeries(new Date(start));
    await queue.repeat('t', 1, { id: 's', every: '1d' });
    await tester.advance('47h');
    await queue.repeat('t', 1, { id: 's', every: '1d', timeZone: BERLIN });
    await tester.advance('52h');
    expect(times.slice(1)).toEqual(expected.map((hour) => `2030-${hour}:00:00.000Z`));
  });

  it('and fires once where a whole day is skipped', async () => {
    const rule = { every: '1d', timeZone: 'Pacific/Apia' };
    const { tester, times } = await startSeries('2011-12-28T09:00:00-10:00', rule);
    await tester.advance('3d');
    expect(times).toEqual(
      ['2011-12-29T09:00-10:00', '2011-12-31T09:00+14:00', '2012-01-01T09:00+14:00'].map(iso),
    );
  });
});

it.each([
  [36, BERLIN],
  [12, BERLIN],
  [24, 'UTC'],
  [24, undefined],
])('every %i hours in %s is elapsed time', async (hours, timeZone) => {
  const fromMs = Date.parse('2030-03-30T09:00Z');
  const { tester, times } = await startSeries(fromMs, { every: `${hours}h`, timeZone });
  await tester.advance(`${3 * hours}h`);
  expect(times).toEqual([1, 2, 3].map((n) => iso(fromMs + n * hours * 4 * QUARTER_MS)));
});
