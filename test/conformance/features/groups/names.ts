import { groupsOf, scannedIds, startBatches, startSteps } from './support.js';

/** Text that a pattern, a separator or a decoder could mistake. Several begin with another. */
export const NAMES = [
  ...['a', 'aa', 'ab', 'A', 'a ', ' ', '\n', 'a\0', 'a\0b', '\0', '\0\0', '\x01', 'a\x01'],
  ...['*', 'a*', '?', '[a]', '[', '\\', 'a\\', '%', '%a', '.', '^a', '(', '-', '+', '{t}', ':'],
  ...['|', 'a|', 'a|3', '1|a', '"', 'null', 'undefined', '__proto__', '0', '00', '1e3', '1000'],
  ...['\uFEFF', '\uFEFFa', 'a\x7F', 'a\xFF', 'é', 'e\u0301', '店', '店铺', '\uFFFF', '😀', '😁'],
  ...['50%', 'a%2Fb', '..', 'x'.repeat(511), 'x'.repeat(512), '😀'.repeat(128)],
];

export function namesSuite(options) {
  /** Two due messages in each group and in none. Their ids hold the name's place in `groups`. */
  const groups = [null, ...NAMES];
  const items = ['first', 'second'].flatMap((which) =>
    groups.map((group, n) => ({ id: `${which}${n}`, payload: null, group, delay: 0 })),
  );

  describe('a name that holds any characters', () => {
    it('is a group of its own, with its own turn, limit and hold', async () => {
      const settings = { perGroup: { ordered: true, rateLimit: { max: 5, per: '1h' } } };
      const { queue, next, started, end } = await startSteps(options, { settings });
      await queue.scheduleMany('t', items);
      for (const [n, group] of groups.entries()) {
        const message = await next();
        expect([message.id, message.group ?? null]).toEqual([`first${n}`, group]);
      }
      await Promise.all(groups.map((_, n) => end(`first${n}`, n % 2 ? new Error('a|b') : null)));
      const freed = groups.flatMap((_, n) => (n % 2 ? [] : `second${n}`));
      expect(await started()).toBe(freed.join(' '));
    });

    it('is counted, scanned and cancelled apart from every other', async () => {
      const { queue, admin, next } = await startSteps(options);
      await queue.scheduleMany('t', items);
      await Promise.all(groups.map(() => next()));
      const counts = groups.map((group) => ({ group, pending: 1, running: 1 }));
      expect(new Set(await groupsOf(admin))).toEqual(new Set(counts));
      for (const [n, group] of groups.entries()) {
        expect(await scannedIds(admin, { group })).toEqual([`first${n}`, `second${n}`]);
        expect(await queue.cancelAll('t', { group })).toEqual({ cancelled: 1, running: 1 });
      }
    });

    it('is limited apart from every other', async () => {
      const { queue, admin, started } = await startSteps(options);
      await Promise.all(
        groups.map((group, n) => admin.limitGroup('t', group, { concurrency: n % 2 })),
      );
      await queue.scheduleMany('t', items);
      expect(await started()).toBe(groups.flatMap((_, n) => (n % 2 ? `first${n}` : [])).join(' '));
    });

    it('has a digest of its own', async () => {
      const { queue, batches } = await startBatches(options, { digest: true });
      const itemsAt = (delay) => NAMES.map((group) => ({ payload: group, group, delay }));
      await queue.scheduleMany('t', [...itemsAt('1h'), ...itemsAt(0)]);
      for (const name of NAMES) {
        const { messages, end } = await batches.next();
        expect(messages.flatMap(({ payload, group }) => [payload, group])).toEqual(
          Array(4).fill(name),
        );
        end();
      }
    });

    it.each([[null], ['a']])('is an id and a plain prefix in the group %s', async (group) => {
      const { queue, admin } = await startSteps(options);
      await queue.scheduleMany(
        't',
        NAMES.map((id) => ({ id, payload: null, group, delay: 0 })),
      );
      const startingWith = (ids, idPrefix) => ids.filter((id) => id.startsWith(idPrefix)).sort();
      for (const idPrefix of NAMES) {
        expect(await scannedIds(admin, { idPrefix })).toEqual(startingWith(NAMES, idPrefix));
      }
      // The longest go first, so that each prefix is left with the one id that equals it.
      for (const idPrefix of [...NAMES].sort((a, b) => b.length - a.length)) {
        const { cancelled } = await queue.cancelAll('t', { idPrefix });
        expect([idPrefix, cancelled]).toEqual([idPrefix, 1]);
      }
    });

    it('comes back whole as the id of a holder', async () => {
      const settings = { perGroup: { ordered: true } };
      const handlerDefaults = { retry: [0] };
      const { queue, next, end } = await startSteps(options, { settings, handlerDefaults });
      await queue.scheduleMany(
        't',
        NAMES.map((id) => ({ id, payload: null, group: id, delay: 0 })),
      );
      for (const attempt of [1, 2]) {
        const messages = await Promise.all(NAMES.map(() => next()));
        expect(messages).toMatchObject(NAMES.map((id) => ({ id, group: id, attempt })));
        await Promise.all(NAMES.map((id) => end(id, new Error('again'))));
      }
    });
  });
}
