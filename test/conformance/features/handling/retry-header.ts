import { RetryAfterError } from 'nestjs-delay-queue';
import { handler } from '../../../support/app.js';
import { listen, starter } from '../support.js';
import { HOUR_MS } from './support.js';

const fail = ({ header }) => Promise.reject(RetryAfterError.fromHeader(header));

export function retryHeaderSuite(options) {
  const start = (retry) => starter(options)(handler('t', fail, { retry }));

  /** Resolves to when a message that failed with this header is due again. */
  async function dueAfter(header) {
    const { queue } = await start(['1h']);
    const retries = listen(queue, 'retrying');
    await queue.schedule('t', { header }, { id: 'a' });
    await retries.next();
    return (await queue.get('t', 'a')).dueAt;
  }

  describe('RetryAfterError.fromHeader', () => {
    it.each([
      ['7200', 2 * HOUR_MS],
      [null, HOUR_MS],
      ['soon', HOUR_MS],
    ])('with %p pauses for %i ms', async (header, pauseMs) => {
      const fromMs = Date.now();
      const failedAtMs = (await dueAfter(header)) - pauseMs;
      expect(failedAtMs).toBeGreaterThanOrEqual(fromMs - 2);
      expect(failedAtMs).toBeLessThanOrEqual(Date.now() + 2);
    });

    it('with a date pauses until then', async () => {
      expect(await dueAfter('Fri, 01 Jan 2100 00:00:00 GMT')).toEqual(new Date('2100-01-01Z'));
    });

    it.each(['0', 'Sun, 06 Nov 1994 08:49:37 GMT'])(
      'with %p retries at once, and uses an attempt',
      async (header) => {
        const { queue } = await start(['1h']);
        const deaths = listen(queue, 'dead');
        await queue.schedule('t', { header });
        expect(await deaths.next()).toMatchObject({ attempt: 2 });
      },
    );
  });
}
