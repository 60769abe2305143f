import { InvalidArgumentError } from 'nestjs-delay-queue';
import { closeApps, startApp } from '../support/app.js';
import { LATER, rejection, TOPIC } from '../support/scripted.js';
import { jest } from '@jest/globals';

const NOW_MS = Date.parse('2030-01-01T00:00:00Z');
const [SECOND, MINUTE, DAY] = [1000, 60_000, 86_400_000];

let queue, admin, duplicates;
beforeEach(async () => {
  // A clock that stands still, so that a due time shows exactly how a delay was read.
  jest.spyOn(Date, 'now').mockReturnValue(NOW_MS);
  ({ queue, admin, duplicates } = await startApp({ store: 'memory' }));
});
afterEach(() => (jest.restoreAllMocks(), closeApps()));

const schedule = (options) => queue.schedule(TOPIC, 'x', options);

async function expectRefusal(call, message) {
  const error = await rejection(call);
  expect(error).toBeInstanceOf(InvalidArgumentError);
  expect(error).toMatchObject({ name: 'InvalidArgumentError', code: 'INVALID_ARGUMENT' });
  expect(error.message).toMatch(message);
  expect(error.message.length).toBeLessThan(600);
  expect((await admin.counts(TOPIC)).pending).toBe(0);
}

describe('a delay', () => {
  it.each([
    [1800000, 30 * MINUTE],
    ['1800000', 30 * MINUTE],
    ['30m', 30 * MINUTE],
    ['30 min', 30 * MINUTE],
    ['30 Minutes', 30 * MINUTE],
    [' 30m\r\n', 30 * MINUTE],
    ['30\u00a0min', 30 * MINUTE],
    ['30\tmin', 30 * MINUTE],
    ['.5h', 30 * MINUTE],
    ['1.5h', 90 * MINUTE],
    ['1h30m', 90 * MINUTE],
    ['1 hour 30 minutes', 90 * MINUTE],
    ['90 seconds', 90 * SECOND],
    ['1.1s', 1100],
    ['250ms', 250],
    ['250MS', 250],
    ['24H', DAY],
    ['2 weeks', 14 * DAY],
    ['100y', 36_525 * DAY],
    [0.2, 1],
    [0, 0],
    ['0', 0],
    [-1, 0],
    ['-5m', 0],
  ])('of %j is %s ms', async (delay, expectedMs) => {
    expect((await schedule({ delay })).dueAt - NOW_MS).toBe(expectedMs);
  });

  it.each(
    [
      '',
      ' ',
      'soon',
      '1h30',
      '-1h30m',
      '1,5h',
      '1,000',
      '1 month',
      '1:30',
      '30分钟',
      'm',
      NaN,
      null,
      true,
      {},
      [5],
      5n,
    ].map((value) => [value]),
  )('of %p is refused, with examples', (delay) =>
    expectRefusal(schedule({ delay }), /`delay` must be milliseconds or text such as '30m'/),
  );

  it.each(
    [
      ['1M', /could mean months/],
      ['101y', /at most 100 years/],
      [Infinity, /at most 100 years/],
      ['1s'.repeat(100_000) + '?', /`delay`/],
    ].map((row, at) => [at, ...row]),
  )('is refused with its reason (%s)', (at, delay, message) =>
    expectRefusal(schedule({ delay }), message),
  );
});

describe('`at`', () => {
  const AT = new Date('2030-01-31T01:00:00Z');

  it.each([
    AT,
    AT.getTime(),
    `${AT.getTime()}`,
    '2030-01-31T01:00:00.000Z',
    '2030-01-31T09:00:00+08:00',
    '2030-01-31T09:00+0800',
    '2030-01-30T20:00:00-05:00',
    '2030-01-31 09:00:00+08',
    '2030-01-31t01:00:00z',
    '2030-01-31T01:00:00.000000Z',
    '20300131T010000Z',
    ' 2030-01-31T01:00:00Z\n',
  ])('may be %p', async (at) => {
    expect((await schedule({ at })).dueAt).toEqual(AT);
  });

  it('keeps a past time as it is', async () => {
    expect((await schedule({ at: '2001-01-01T00:00Z' })).dueAt).toEqual(new Date('2001-01-01'));
  });

  it.each([
    ['2030-01-31T09:00:00', /no offset/],
    ['2030-01-31 09:00:00', /no offset/],
    ['2030-01-31', /no offset/],
    [1896051600, /epoch seconds/],
    [1896051600.5, /epoch seconds/],
    ['1896051600', /epoch seconds/],
    [1896051600_000_000, /100 years/],
    ['9999-12-31T00:00:00Z', /100 years/],
    ['2030-02-30T09:00:00Z', /ISO 8601/],
    ['01/02/2030', /ISO 8601/],
    ['09:00Z', /ISO 8601/],
    ['30m', /ISO 8601/],
    ['', /ISO 8601/],
    [new Date(NaN), /invalid Date/],
    [NaN, /a Date, epoch milliseconds/],
    [null, /a Date, epoch milliseconds/],
  ])('may not be %p', (at, message) => expectRefusal(schedule({ at }), message));
});

describe('an id', () => {
  it.each([
    [0, '0'],
    [-0, '0'],
    [-7, '-7'],
    [Number.MAX_SAFE_INTEGER, '9007199254740991'],
    [2n ** 64n, '18446744073709551616'],
    [' 007 ', ' 007 '],
    ['订'.repeat(170), '订'.repeat(170)],
  ])('of %p comes back as text', async (id, expected) => {
    expect((await schedule({ id, ...LATER })).id).toBe(expected);
    expect(await queue.cancel(TOPIC, expected)).toBe('cancelled');
  });

  it.each([
    ['unsafe', 2 ** 53, /safe integer.*lost its digits/],
    ['a fraction', 1.5, /safe integer/],
    ['NaN', NaN, /safe integer/],
    ['an object', { id: 1 }, /non-empty string.*an object/],
    ['a list', ['a'], /non-empty string.*an array/],
    ['half an emoji', '😀'.slice(0, 1), /well-formed Unicode/],
    ['513 bytes', '订'.repeat(171), /513 bytes.*512/],
  ])('that is %s is refused by every call', async (name, id, message) => {
    await expectRefusal(schedule({ id, ...LATER }), message);
    await expectRefusal(queue.cancel(TOPIC, id), message);
    await expectRefusal(queue.reschedule(TOPIC, id, LATER), message);
    await expectRefusal(queue.get(TOPIC, id), message);
    await expectRefusal(duplicates.isDuplicate(id), message);
    await expectRefusal(duplicates.forget(id), message);
    await expectRefusal(
      duplicates.once(id, () => 1),
      message,
    );
  });

  it.each([[''], [null]])('of %j is refused, since it could not be cancelled', (id) =>
    expectRefusal(schedule({ id, ...LATER }), /`id` must be a non-empty string/),
  );
});

describe('a topic', () => {
  it.each(['a', 'order.expire:v2/eu-1', '😀'.repeat(200)])('may be %s', async (topic) => {
    await queue.schedule(topic, 'x', { id: 1, ...LATER });
    expect((await queue.get(topic, 1)).topic).toBe(topic);
  });

  it.each(
    [
      '',
      'a b',
      'a\n',
      'a\u00a0',
      '\ufeffa',
      'a\0',
      '{a}',
      '\ud83d',
      'x'.repeat(201),
      5,
      undefined,
      null,
      {},
    ].map((value) => [value]),
  )('may not be %j', (topic) =>
    expectRefusal(queue.schedule(topic, 'x', LATER), /`topic` must be 1 to 200 characters/),
  );
});

it.each([
  [() => schedule({ delay: undefined }), /exactly one of `delay` and `at`/],
  [() => schedule({ delay: 1, at: new Date() }), /exactly one of `delay` and `at`/],
  [() => schedule(new Date()), /\{ at: date \}, and not a Date/],
  [() => queue.scheduleMany(TOPIC, [Promise.resolve({})]), /items\[0\].*not a Promise/],
  [() => queue.scheduleMany(TOPIC, [undefined]), /items\[0\].*must be an object/],
  [() => schedule('30m'), /`options` must be an object/],
  [() => schedule({ delay: 1, jobId: 1 }), /Unknown option "jobId".*id/],
  [() => schedule({ delay: 1, ifExists: 'ignore' }), /'replace' or 'keep'/],
  [() => queue.scheduleMany(TOPIC, { payload: 1, delay: 1 }), /`items` must be an array/],
  [() => queue.scheduleMany(TOPIC, [null]), /items\[0\]/],
  [() => queue.scheduleMany(TOPIC, [{ data: 1, delay: 1 }]), /items\[0\].*"data"/],
  [() => queue.cancel(TOPIC), /`id`/],
  [() => queue.reschedule(TOPIC, 1), /exactly one of `delay` and `at`/],
  [() => queue.take(TOPIC, { wait: 'a bit' }), /`wait`/],
  [() => queue.take(TOPIC, { signal: new AbortController() }), /`signal` must be an AbortSignal/],
  [() => queue.take(TOPIC, { timeout: 0 }), /`timeout`/],
  [() => duplicates.isDuplicate('a', { ttl: 0 }), /`ttl`/],
  [() => duplicates.isDuplicate('a', 20_000), /`options` must be an object/],
  [() => duplicates.isDuplicate('a', { scope: {} }), /`scope`/],
  [() => duplicates.once('a', Promise.resolve()), /`work` must be a function/],
])('a mistaken call rejects, and never throws (%#)', (call, message) =>
  expectRefusal(call(), message),
);
