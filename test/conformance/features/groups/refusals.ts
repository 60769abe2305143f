import { InvalidArgumentError } from 'nestjs-delay-queue';
import { batchHandler, handler, startApp } from '../../../support/app.js';
import { rejection } from '../../../support/scripted.js';
import { collect, scannedIds, startSteps } from './support.js';

const BAD_NAMES = [
  '',
  'x'.repeat(513),
  '店'.repeat(171),
  '\uD800',
  1.5,
  NaN,
  2 ** 53,
  true,
  {},
  [],
];
const BAD_PRIORITIES = [0, 6, -1, 1.5, NaN, Infinity, 'high', '', null, true, {}];

async function expectRefusal(call, name) {
  const error = await rejection(Promise.resolve().then(call));
  expect(error).toBeInstanceOf(InvalidArgumentError);
  expect(error.message).toMatch(name);
}

export function refusalsSuite(options) {
  const start = () => startSteps(options);

  describe('an error names the mistake, and nothing is written,', () => {
    it.each([
      ['group', BAD_NAMES],
      ['priority', BAD_PRIORITIES],
    ])('for a bad `%s` of a message', async (name, values) => {
      const { queue, admin } = await start();
      const good = { payload: null, delay: 0, group: 'a' };
      for (const value of values) {
        const bad = { id: 'x', [name]: value };
        await expectRefusal(() => queue.schedule('t', null, { delay: 0, ...bad }), `\`${name}\``);
        await expectRefusal(() => queue.repeat('t', null, { every: '1h', ...bad }), `\`${name}\``);
        await expectRefusal(
          () => queue.scheduleMany('t', [good, { ...good, ...bad }]),
          new RegExp(`\\b1\\b.*\`${name}\``),
        );
      }
      expect(await admin.topics()).toEqual([]);
    });

    it('for a group or a priority given to `reschedule`', async () => {
      const { queue, add } = await start();
      const [{ dueAt }] = await add('a1', { delay: '1h' });
      for (const name of ['group', 'priority']) {
        await expectRefusal(() => queue.reschedule('t', 'a1', { delay: 0, [name]: 1 }), name);
      }
      expect(await queue.get('t', 'a1')).toMatchObject({ dueAt, group: 'a', priority: 3 });
    });

    it('for a bad filter of `cancelAll` or `scan`', async () => {
      const { queue, admin, add } = await start();
      await add('a1 _1');
      for (const [filter, name] of [
        ...[undefined, ...BAD_NAMES].map((group) => [{ group }, '`group`']),
        ...[{}, true, '\uD800'].map((idPrefix) => [{ idPrefix }, '`idPrefix`']),
        [{ group: undefined, idPrefix: 'a' }, '`group`'],
        [{ group: 'a', prefix: 'b' }, '"prefix"'],
        ['a', /group.*idPrefix/],
      ]) {
        await expectRefusal(() => queue.cancelAll('t', filter), name);
        await expectRefusal(() => collect(admin.scan('t', filter)), name);
      }
      for (const filter of [undefined, {}, { idPrefix: undefined }, { idPrefix: '' }]) {
        await expectRefusal(() => queue.cancelAll('t', filter), 'idPrefix');
      }
      for (const idPrefix of ['', undefined]) {
        await expectRefusal(() => queue.cancelAll('t', { group: 'a', idPrefix }), 'idPrefix');
      }
      expect(await scannedIds(admin)).toEqual(['_1', 'a1']);
    });

    it('for a bad topic', async () => {
      const { queue, admin } = await start();
      for (const call of [
        () => queue.cancelAll('two words', { group: 'a' }),
        () => collect(admin.scan('two words')),
        () => collect(admin.groups('two words')),
        () => admin.limitGroup('two words', 'a', { concurrency: 1 }),
      ]) {
        await expectRefusal(call, /topic/i);
      }
      expect(await admin.topics()).toEqual([]);
    });

    it('for a bad argument of `limitGroup`', async () => {
      const { admin, add, started } = await start();
      await admin.limitGroup('t', 'a', { concurrency: 1 });
      for (const group of [undefined, ...BAD_NAMES]) {
        await expectRefusal(() => admin.limitGroup('t', group, { concurrency: 0 }), '`group`');
      }
      for (const [limits, name] of [
        ...[-1, 1.5, 'many', null].map((concurrency) => [{ concurrency }, 'concurrency`']),
        [{ concurrency: 2, rateLimit: { max: 0, per: '1s' } }, 'rateLimit.max`'],
        [{ concurrency: 2, rateLimit: { max: 1 } }, 'rateLimit.per`'],
        [{ rateLimit: 5 }, 'rateLimit`'],
        [{ ordered: true }, '"ordered"'],
        [2, 'limits'],
        [undefined, 'limits'],
      ]) {
        await expectRefusal(() => admin.limitGroup('t', 'a', limits), name);
      }
      await add('a1 a2 _1');
      expect(await started()).toBe('a1 _1');
    });
  });

  describe('the boot fails, naming the mistake,', () => {
    const single = (settings) => () => handler('t', () => {}, settings);
    const batch = (settings) => () => batchHandler('t', () => {}, { maxSize: 5, ...settings });
    const perGroup = (value) => single({ perGroup: value });

    it.each([
      ['`perGroup`', perGroup(2)],
      ['"limit"', perGroup({ limit: 2 })],
      ['`perGroup.concurrency`', perGroup({ concurrency: 0 })],
      ['`perGroup.rateLimit.max`', perGroup({ rateLimit: { max: 0, per: '1s' } })],
      ['`perGroup.rateLimit.per`', perGroup({ rateLimit: { max: 1, per: 'often' } })],
      ['`perGroup.ordered`', perGroup({ ordered: 'yes' })],
      ['ordered', perGroup({ ordered: true, concurrency: 2 })],
      ['batch', batch({ perGroup: { ordered: true } })],
      ['`digest`', batch({ digest: 'yes' })],
      ['"digest"', single({ digest: true })],
      ['"group"', single({ repeat: { every: '1h', group: 'a' } })],
      ['"priority"', single({ repeat: { every: '1h', priority: 1 } })],
    ])('for %s on a handler', async (name, provider) => {
      await expectRefusal(async () => startApp(await options(), [provider()]), name);
    });

    it('for `perGroup` in `handlerDefaults`', async () => {
      const handlerDefaults = { perGroup: { concurrency: 1 } };
      const boot = async () => startApp({ ...(await options()), handlerDefaults });
      await expectRefusal(boot, '"perGroup"');
    });
  });
}
