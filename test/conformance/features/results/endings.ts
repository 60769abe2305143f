import { batchHandler } from '../../../support/app.js';
import { LATER, range, TOPIC } from '../../../support/scripted.js';
import { sleep, until } from '../../../support/waiting.js';
import { dueItems, starter } from '../support.js';
import { invalid, KEEP_ALL, startKeeping } from './support.js';

const idsOf = async ({ admin }, query?) => (await admin.endings(TOPIC, query)).map(({ id }) => id);

export function endingsSuite(options) {
  const start = async (settings?) => startKeeping(await options(), settings);

  describe('`endings`', () => {
    it("gives each id's last entry with its id, the newest first", async () => {
      const { admin, end } = await start();
      await end(1, 'earlier');
      const other = await end('订单', new Error('boom'), { group: 'g' });
      const last = await end(1, 'later');
      expect(await admin.endings(TOPIC)).toEqual([
        { id: '1', ...last },
        { id: '订单', ...other },
      ]);
    });

    it('chooses by outcome and by group, and then takes the page', async () => {
      const app = await start();
      for (const [name, group] of [['n'], ['g', 'g'], ['s', 7]]) {
        await app.end(`${name}-done`, 1, group && { group });
        await app.end(`${name}-dead`, new Error('boom'), group && { group });
      }
      await app.queue.schedule(TOPIC, 1, { id: 'g-off', group: 'g', ...LATER });
      await app.queue.cancel(TOPIC, 'g-off');
      for (const [query, ids] of [
        [{ outcome: 'completed' }, ['s-done', 'g-done', 'n-done']],
        [{ outcome: 'cancelled' }, ['g-off']],
        [{ outcome: 'dead', offset: 1, limit: 1 }, ['g-dead']],
        [{ group: 'g' }, ['g-off', 'g-dead', 'g-done']],
        [{ group: 7, outcome: 'dead' }, ['s-dead']],
        [{ group: null }, ['n-dead', 'n-done']],
        [{ group: 'other' }, []],
        [{ offset: 6 }, ['n-done']],
        [{ offset: 7 }, []],
      ]) {
        expect([query, await idsOf(app, query)]).toEqual([query, ids]);
      }
    });

    it('pages through thousands that ended together, and shows each once', async () => {
      const provider = batchHandler(TOPIC, () => {}, { ...KEEP_ALL, maxSize: 500 });
      const app = await starter(options)(provider);
      await app.queue.schedule(TOPIC, 1, { id: 'oldest', ...LATER });
      await app.queue.cancel(TOPIC, 'oldest');
      await app.queue.scheduleMany(TOPIC, dueItems(2100));
      await until(async () => (await idsOf(app, { offset: 2100 })).length > 0);

      const all = [];
      for (const offset of [0, 900, 1800])
        all.push(...(await app.admin.endings(TOPIC, { offset, limit: 900 })));
      const ids = all.map(({ id }) => id);
      const times = all.map(({ endedAt }) => +endedAt);
      expect(ids.toSorted()).toEqual([...range(2100).map(String), 'oldest'].sort());
      expect(times).toEqual(times.toSorted((a, b) => b - a));
      expect(await idsOf(app)).toEqual(ids.slice(0, 50));
      expect(await idsOf(app, { offset: 500, limit: 1000 })).toEqual(ids.slice(500, 1500));
      expect(await idsOf(app, { outcome: 'cancelled' })).toEqual(['oldest']);
    });

    it('fills a page with results of megabytes', async () => {
      const { admin, end } = await start();
      for (const id of range(4)) await end(id, 'x'.repeat(600_000 + id));
      const lengths = (await admin.endings(TOPIC)).map(({ result }) => result.length - 600_000);
      expect(lengths).toEqual([3, 2, 1, 0]);
    });

    it('leaves out what is past `max`', async () => {
      const app = await start({ history: { for: '1h', max: 2 } });
      for (const id of ['a', 'b', 'c']) await app.end(id);
      expect(await idsOf(app)).toEqual(['c', 'b']);
    });

    it('leaves out what is past `for`, although no consumer has removed it', async () => {
      const app = await start({ history: { for: 100 } });
      await app.end('a');
      await app.queue.drain();
      await sleep(110);
      expect(await idsOf(app)).toEqual([]);
    });

    it('is empty on a topic with no history, or that does not exist', async () => {
      const { admin, end } = await start({ history: false });
      await end('a');
      expect([await admin.endings(TOPIC), await admin.endings('other')]).toEqual([[], []]);
      expect(await admin.topics()).toEqual([TOPIC]);
    });

    it('names an option that is wrong', async () => {
      const { admin } = await start();
      for (const query of [
        { outcome: 'failed' },
        { group: '' },
        { group: undefined },
        { offset: -1 },
        { limit: 0 },
        { limit: 1001 },
        { state: 'dead' },
      ]) {
        await expect(admin.endings(TOPIC, query)).rejects.toMatchObject(
          invalid(Object.keys(query)[0]),
        );
      }
    });
  });
}
