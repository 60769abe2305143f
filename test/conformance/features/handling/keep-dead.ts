import { sleep } from '../../../support/waiting.js';
import { idsOf, scannedIds } from '../groups/support.js';
import { PLACEMENTS, startEndings } from './support.js';

const deadIds = async (admin) => idsOf(await admin.list('t', { state: 'dead' }));

export function keepDeadSuite(options) {
  describe.each(PLACEMENTS)('keepDead, %s,', (_, placement) => {
    it('keeps the newest `max`', async () => {
      const { queue, admin, die } = await startEndings(options, { keepDead: { max: 2 } });
      for (const id of ['c', 'b', 'a', 'b', 'd']) await die(id, placement);
      expect(await deadIds(admin)).toEqual(['b', 'd']);
      expect(await scannedIds(admin, placement)).toEqual(['b', 'd']);
      expect(await queue.get('t', 'a')).toBeUndefined();
      expect(await admin.replay('t', 'a')).toBe('missing');
    });

    it('keeps none with `false`, and still tells of the death', async () => {
      const { queue, admin, die, deaths } = await startEndings(options, { keepDead: false });
      await die('a', placement);
      expect(deaths.items).toMatchObject([{ id: 'a' }]);
      expect(await queue.get('t', 'a')).toBeUndefined();
      expect(await admin.counts('t')).toMatchObject({ pending: 0, running: 0, dead: 0 });
    });

    it('never returns a letter past `for`, although no consumer has removed it', async () => {
      const { queue, admin, die } = await startEndings(options, { keepDead: { for: 100 } });
      await die('a', placement);
      await die('b', placement);
      await queue.drain();
      await sleep(110);
      expect(await queue.get('t', 'a')).toBeUndefined();
      expect(await deadIds(admin)).toEqual([]);
      expect(await scannedIds(admin)).toEqual([]);
      expect(await admin.counts('t')).toMatchObject({ dead: 0 });
      expect(await admin.replay('t', 'a')).toBe('missing');
      expect(await queue.cancel('t', 'a')).toBe('missing');
      expect(await admin.replayAll('t')).toBe(0);
      expect(await admin.purge('t', { state: 'dead' })).toBe(0);
      expect(await admin.counts('t')).toMatchObject({ pending: 0 });
    });

    it('leaves a letter within its limits to be replayed, and a live message on an old id alone', async () => {
      const { queue, admin, die, deaths } = await startEndings(options, {
        keepDead: { for: '1h', max: 1 },
      });
      await die('a', placement);
      expect(await admin.replay('t', 'a')).toBe('replayed');
      await deaths.next();
      await queue.schedule('t', 'later', { id: 'a', delay: '1h', ...placement });
      await die('b', placement);
      await die('c', placement);
      expect(await queue.get('t', 'a')).toMatchObject({ state: 'pending', payload: 'later' });
      expect(await deadIds(admin)).toEqual(['c']);
    });
  });
}
