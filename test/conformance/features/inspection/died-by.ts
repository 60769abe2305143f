import { until } from '../../../support/waiting.js';
import { startEndings } from '../handling/support.js';
import { dueItems, longAgo } from '../support.js';
import { KINDS } from './support.js';

const CALLS = {
  replayAll: (admin, diedBy) => admin.replayAll('t', { diedBy }),
  purge: (admin, diedBy) => admin.purge('t', { state: 'dead', diedBy }),
};

/** Resolves to the store's time, once its clock has moved on. */
async function lookAndWait(admin) {
  const { readAt } = await admin.describe('t');
  await until(async () => (await admin.describe('t')).readAt - readAt > 1);
  return readAt;
}

export function diedBySuite(options) {
  describe.each(Object.keys(CALLS))('%s with `diedBy`', (name) => {
    const call = CALLS[name];

    it.each(KINDS)('spares the letters of %s that died later', async (_, placement, settings) => {
      const { queue, admin, die } = await startEndings(options, settings);
      for (const id of ['again', 'a', 'b']) await die(id, placement);
      const seenAt = await lookAndWait(admin);
      // Due before the others: it is the time of death that counts.
      for (const id of ['late', 'again']) await die(id, { at: longAgo(), ...placement });
      await queue.drain();

      expect(await call(admin, new Date(longAgo()))).toBe(0);
      expect(await call(admin, seenAt)).toBe(2);
      expect(await admin.listIds('t', { state: 'dead' })).toEqual(['late', 'again']);
      expect(await admin.listIds('t', { state: 'pending' })).toEqual(
        name === 'replayAll' ? ['a', 'b'] : [],
      );
      expect(await call(admin, new Date(Date.now() + 60_000))).toBe(2);
    });

    it('takes more letters than one step does', async () => {
      const { queue, admin, die, deaths } = await startEndings(options, { concurrency: 200 });
      await queue.scheduleMany(
        't',
        dueItems(520).map((item) => ({ ...item, payload: 'die' })),
      );
      for (let left = 520; left > 0; left--) await deaths.next();
      const seenAt = await lookAndWait(admin);
      await die('late');
      await queue.drain();
      expect(await call(admin, seenAt)).toBe(520);
      expect(await admin.listIds('t', { state: 'dead' })).toEqual(['late']);
    });
  });
}
