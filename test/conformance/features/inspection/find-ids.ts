import { handler } from '../../../support/app.js';
import { range } from '../../../support/scripted.js';
import { NAMES } from '../groups/names.js';
import { PLACEMENTS } from '../handling/support.js';
import { starter } from '../support.js';
import { findSteps, foundIds, LATER, startTaking, stepsOf } from './support.js';

const itemsOf = (ids, more?) => ids.map((id) => ({ id, payload: null, ...LATER, ...more }));
const numbered = (prefix, count) => range(count).map((n) => `${prefix}${n}`);

export function findIdsSuite(options) {
  const start = starter(options);

  describe('findIds', () => {
    it('finds ids in every state, by group and by prefix, those from before groups too', async () => {
      const { queue, admin, run, kill } = await startTaking(options);
      expect(await admin.findIds('t')).toStrictEqual({ ids: [] });
      await kill('old-dead');
      await run('old-running');
      await queue.scheduleMany('t', itemsOf(['old-pending']));
      const old = ['old-dead', 'old-pending', 'old-running'];
      expect(await foundIds(admin, { group: null })).toEqual(old);
      expect(await foundIds(admin, { group: 'g' })).toEqual([]);

      await kill('g-dead', { group: 'g' });
      await run('g-running', { group: 'g' });
      await queue.scheduleMany('t', itemsOf(['g-pending'], { group: 'g', priority: 1 }));
      const grouped = ['g-dead', 'g-pending', 'g-running'];
      expect(await foundIds(admin)).toEqual([...grouped, ...old]);
      expect(await foundIds(admin, { idPrefix: '' })).toHaveLength(6);
      expect(await foundIds(admin, { group: null })).toEqual(old);
      expect(await foundIds(admin, { group: 'g' })).toEqual(grouped);
      expect(await foundIds(admin, { group: 'g', idPrefix: 'g-d' })).toEqual(['g-dead']);
      expect(await foundIds(admin, { group: 'g', idPrefix: 'old' })).toEqual([]);

      await queue.scheduleMany('t', itemsOf(['g-running'], { group: 'h' }));
      expect(await foundIds(admin, { group: 'g' })).toEqual(['g-dead', 'g-pending']);
      expect(await foundIds(admin, { group: 'h' })).toEqual(['g-running']);
    });

    it.each([1, 3000])(
      'takes any prefix or group as plain text, with payloads of %i bytes',
      async (size) => {
        const { queue, admin } = await start();
        await queue.scheduleMany(
          't',
          NAMES.flatMap((id) => itemsOf([id], { group: id, payload: 'x'.repeat(size) })),
        );
        const forEachName = (key) =>
          Promise.all(NAMES.map((name) => foundIds(admin, { [key]: name })));
        expect(await forEachName('idPrefix')).toEqual(
          NAMES.map((prefix) => NAMES.filter((id) => id.startsWith(prefix)).sort()),
        );
        expect(await forEachName('group')).toEqual(NAMES.map((id) => [id]));
      },
    );

    it.each(PLACEMENTS)('misses none in a topic that changes between steps, %s', async (_, at) => {
      const { queue, admin } = await start();
      const staying = numbered('\uFEFF😀', 2100);
      await queue.scheduleMany('t', itemsOf(staying, at));
      let passing = [];
      const steps = await stepsOf(async (cursor) => {
        await Promise.all(passing.map((id) => queue.cancel('t', id)));
        passing = numbered(`${cursor}-`, 20);
        await queue.scheduleMany('t', itemsOf([...passing, ...staying.slice(0, 20)], at));
        return admin.findIds('t', { ...at, cursor });
      });

      const found = new Set(steps.flatMap(({ ids }) => ids));
      expect(staying.filter((id) => !found.has(id))).toEqual([]);
      expect(steps.length).toBeGreaterThan(1);
      for (const { cursor } of steps.slice(0, -1)) expect(cursor).toMatch(/^[\w-]+$/);
    });

    it.each(PLACEMENTS)('finds only series, declared or called, %s', async (_, placement) => {
      const every = '1h';
      const { queue, admin } = await start(handler('t', () => {}, { repeat: { every } }));
      await queue.repeat('t', 1, { id: 'called', every, ...placement });
      await queue.repeat('t', 1, { id: 'replaced', every, ...placement });
      await queue.cancel('t', 'replaced');
      await queue.schedule('t', '"repeat":', { id: 'replaced', ...LATER, ...placement });
      const series = (search?) => foundIds(admin, { onlySeries: true, ...search });

      expect(await series()).toEqual(['called', 'repeat']);
      expect(await series({ idPrefix: 'rep' })).toEqual(['repeat']);
      expect(await series({ idPrefix: 'c' })).toEqual(['called']);
      expect(await series({ group: 'g' })).toEqual(placement.group ? ['called'] : []);
      expect(await series({ group: null, idPrefix: 'r' })).toEqual(['repeat']);
      await queue.cancel('t', 'repeat');
      expect(await series()).toEqual(['called']);
    });

    it('gives a declared series in the first step, however many others there are', async () => {
      const every = '1h';
      const { queue, admin } = await start(handler('t', () => {}, { repeat: { every } }));
      const called = numbered('a', 1250);
      await Promise.all(called.map((id) => queue.repeat('t', 1, { id, every })));
      const steps = await findSteps(admin, { onlySeries: true });
      expect(steps.length).toBeGreaterThan(1);
      expect(steps[0].ids).toContain('repeat');
      expect(steps.flatMap(({ ids }) => ids).sort()).toEqual([...called, 'repeat'].sort());
    });
  });
}
