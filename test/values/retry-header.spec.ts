import { RetryAfterError } from 'nestjs-delay-queue';
import { closeApps, handler } from '../support/app.js';
import { START, startVirtualApp } from '../support/virtual-app.js';

afterEach(closeApps);

const POLICY_MS = 777;

/** The pause after a failure with this header, on the first day of 2030. */
async function pauseAfter(header) {
  const fail = () => Promise.reject(RetryAfterError.fromHeader(header));
  const { queue, tester } = await startVirtualApp([handler('t', fail, { retry: [POLICY_MS] })]);
  await queue.schedule('t', 1, { id: 'a' });
  await tester.advance(0);
  expect(tester.failures).toMatchObject([{ error: { code: 'RETRY_AFTER' } }]);
  return (await queue.get('t', 'a')).dueAt - Date.parse(START);
}

describe('RetryAfterError.fromHeader', () => {
  it.each([
    ['120', 120_000],
    [' 007 ', 7000],
    ['1.5', 1500],
    ['1.001', 1001],
    ['2.007', 2007],
    [120, 120_000],
    [['120'], 120_000],
    ['999999999', 999_999_999_000],
    ['Tue, 01 Jan 2030 00:02:00 GMT', 120_000],
    ['Tuesday, 01-Jan-30 00:02:00 GMT', 120_000],
    ['Tue Jan  1 00:02:00 2030', 120_000],
  ])('reads %j as %i ms', async (header, ms) => expect(await pauseAfter(header)).toBe(ms));

  it.each(
    [
      ...[undefined, null, '', ' ', [], NaN, Infinity, -1],
      ...['-5', '+5', '5s', '1e3', '0x10', '1,5', '5, 5', '1000000000', '9'.repeat(400)],
      ...['2030-01-02', 'Tue, 32 Jan 2030 00:02:00 GMT', 'Fri, 31 Dec 9999 23:59:59 GMT'],
    ].map((header) => [header]),
  )("leaves the policy's pause for malformed header %#", async (header) =>
    expect(await pauseAfter(header)).toBe(POLICY_MS),
  );

  it('keeps its cause', () => {
    const cause = new Error('429');
    for (const header of ['5', null]) {
      const error = RetryAfterError.fromHeader(header, { cause });
      expect(error).toBeInstanceOf(RetryAfterError);
      expect(error.cause).toBe(cause);
    }
  });
});
