import { boom } from '../conformance/features/support.js';
import { handler } from '../support/app.js';
import { until } from '../support/waiting.js';
import { readDump } from './dump.mjs';
import { DAY_MS, FAR, HOUR_MS, PAST } from './times.mjs';
import { useDumps } from './use-dump.js';

const { open, useDump, passMinutes, formatOf } = useDumps();
const storedDueAt = useDump('results');
const dump = readDump('results');

const endedAt = (topic, id) => new Date(Math.floor(dump[`dq:{${topic}}:ended`].value[id] / 1000));
/** What 0.2 kept too, the newest first. */
const endingsOf = (topic) =>
  [
    { outcome: 'cancelled', attempt: 0, dueAt: FAR },
    { outcome: 'dead', attempt: 1, dueAt: PAST },
    { outcome: 'completed', attempt: 1, dueAt: PAST },
  ].map((one) => ({ ...one, id: one.outcome, endedAt: endedAt(topic, one.outcome) }));

describe.each([
  ['1', 'plain', {}],
  ['2', 'grouped', { group: 'shop' }],
])('in format %s', (format, topic, placement) => {
  const old = `${topic}-0.2`;

  it('the entries of 0.2 are listed and waited for, with none of the newer fields', async () => {
    const { queue, admin } = await open();
    expect(await admin.endings(old)).toEqual(endingsOf(old));
    expect(await admin.endings(old, { outcome: 'dead' })).toMatchObject([{ id: 'dead' }]);
    for (const { id, ...entry } of endingsOf(old)) expect(await queue.wait(old, id)).toEqual(entry);
  });

  it('an attempt that 0.2 started ends a wait, with no `startedAt`', async () => {
    const { queue } = await open();
    const [entry] = await Promise.all([queue.wait(old, 'running'), queue.cancel(old, 'running')]);
    expect(entry).toEqual({
      outcome: 'cancelled',
      attempt: 1,
      dueAt: PAST,
      endedAt: expect.any(Date),
      ...placement,
    });
  });

  it('an entry has its start, group, error, result and payload', async () => {
    const endings = await (await open()).admin.endings(topic);
    const startedAt = expect.any(Date);
    const details = [
      {},
      { startedAt, error: 'broken' },
      { startedAt, result: { url: '订单', bytes: Buffer.of(255) } },
    ];
    expect(endings).toEqual(
      endingsOf(topic).map((one, at) => ({
        ...one,
        ...placement,
        payload: one.id,
        ...details[at],
      })),
    );
    expect(
      endings[1].startedAt >= endings[2].endedAt && endings[1].startedAt <= endings[1].endedAt,
    ).toBe(true);
    expect(await formatOf(topic)).toBe(format);
  });

  it('a running attempt has its progress and its start', async () => {
    const { queue } = await open();
    expect(await queue.get(topic, 'running')).toMatchObject({
      state: 'running',
      progress: { done: 3 },
    });
    await queue.cancel(topic, 'running');
    expect(await queue.wait(topic, 'running')).toMatchObject({
      startedAt: expect.any(Date),
      payload: 'running',
    });
  });
});

it("a stored `retry` takes the place of the handler's", async () => {
  const { queue, admin } = await open([handler('retries', boom, { retry: ['1h'] })]);
  await until(async () => (await admin.counts('retries')).dead === 3);
  const letters = await Promise.all(
    ['none', 'ladder', 'backoff'].map((id) => queue.get('retries', id)),
  );
  expect(letters.map(({ attempt }) => attempt)).toEqual([1, 3, 4]);
});

it('a stored rule is the same rule, skips a late occurrence, and keeps its local time', async () => {
  const { queue } = await open();
  const startAt = storedDueAt('series', 's');
  const { repeat } = await queue.get('series', 's');
  expect(repeat).toEqual({
    every: 14 * DAY_MS,
    timeZone: 'Europe/Berlin',
    skipAfter: HOUR_MS,
    startAt,
  });
  expect((await queue.repeat('series', 1, { id: 's', ...repeat })).status).toBe('kept');

  passMinutes(Math.round((startAt - endedAt('plain', 'dead')) / 60_000) + 120);
  const runs = [];
  await open([handler('series', () => runs.push('ran'))]);
  await until(async () => (await queue.get('series', 's')).dueAt > startAt);
  expect([runs, (await queue.get('series', 's')).dueAt]).toEqual([
    [],
    new Date('2031-04-03T07:00Z'),
  ]);
});
