import { defineTopic, InvalidArgumentError } from 'nestjs-delay-queue';
import { z } from 'zod';
import { rejection } from '../../../support/scripted.js';
import { idle, startPool } from './support.js';

const STORED = { history: { for: '1h' }, perGroup: { concurrency: 1 }, repeat: { every: '1h' } };
const strings = defineTopic('t', { schema: z.string() });

export function refusalSuite(options) {
  const start = () => startPool(options, { concurrency: 2 }, { a: {} });

  describe('a wrong argument is named, and changes nothing', () => {
    it('of `handle`', async () => {
      const { queue, admin } = await start();
      const withOptions = (wrong) => ['t', idle, { ...STORED, ...wrong }];
      for (const [args, message] of [
        [['', idle], /`topic` must be/],
        [['t', undefined], /`handler` must be a function/],
        [['t', STORED, idle], /`handler` must be a function/],
        [['t', idle, 5], /`options` must be/],
        [withOptions({ pool: 'q' }), /`handle\("t"\)`: `pool` must be one of .*\("p"\)/],
        [withOptions({ pool: 5 }), /`pool` must be/],
        [withOptions({ concurrency: 0 }), /`concurrency` must be/],
        [withOptions({ concurency: 1 }), /Unknown option "concurency"/],
        [withOptions({ maxSize: 5 }), /Unknown option "maxSize"/],
        [withOptions({ repeat: { every: '1h', skipAfter: 30 } }), /`skipAfter` must be/],
        [[strings, idle, { repeat: { every: '1h', payload: 5 } }], /`handle\("t"\)`/],
      ]) {
        const error = await rejection(queue.handle(...args));
        expect(error.message).toMatch(message);
        expect(error.code).toMatch(/^INVALID_/);
      }
      expect(await admin.topics()).not.toContain('t');
      expect(await admin.describe('t')).toMatchObject({ consumers: 0 });
      expect(await queue.get('t', 'repeat')).toBeUndefined();
      await queue.handle('t', idle);
    });

    it('of `setConcurrency`', async () => {
      const { queue, fill, stopsAt } = await start();
      for (const [target, count, message] of [
        [{ pool: 'q' }, 1, /`pool` must be one of .*\("p"\)/],
        [{ pool: undefined }, 1, /`pool` must be/],
        [{ pool: 'p', topic: 'a' }, 1, /Unknown option "topic"/],
        ['p', 1, /no handler for the topic "p".*write \{ pool: "p" \}/],
        ...[-1, 1.5, NaN, null, undefined].map((n) => [{ pool: 'p' }, n, /`concurrency` must be/]),
      ]) {
        expect(() => queue.setConcurrency(target, count)).toThrow(message);
        expect(() => queue.setConcurrency(target, count)).toThrow(InvalidArgumentError);
      }
      await fill(5);
      await stopsAt(2);
    });
  });
}
