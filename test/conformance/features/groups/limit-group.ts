import { CONSUMERS, SLACK_MS, startSteps } from './support.js';

const hourly = (max) => ({ max, per: '1h' });

export function limitGroupSuite(options) {
  async function start(perGroup?, consumer?) {
    const app = await startSteps(options, { consumer, settings: perGroup && { perGroup } });
    return { ...app, limit: (group, limits) => app.admin.limitGroup('t', group, limits) };
  }

  describe('`limitGroup`', () => {
    it('raises or lowers the limit of one group, `null` included', async () => {
      const { add, started, limit } = await start({ concurrency: 2 });
      await limit('a', { concurrency: 3 });
      await limit(null, { concurrency: 1 });
      await add('a1 a2 a3 a4 b1 b2 b3 _1 _2');
      expect(await started()).toBe('a1 b1 _1 a2 b2 a3');
    });

    it('needs no `perGroup`, and counts the attempts that already run', async () => {
      const { add, started, end, limit } = await start();
      await add('_1 _2');
      await started();
      await limit(null, { concurrency: 1 });
      await add('_3 b1 b2');
      await end('_1');
      expect(await started()).toBe('b1 b2');
      await end('_2');
      expect(await started()).toBe('_3');
    });

    it('overrides field by field', async () => {
      const { add, started, end, limit } = await start({ concurrency: 1, rateLimit: hourly(2) });
      await limit('a', { concurrency: 5 });
      await limit('b', { rateLimit: hourly(3) });
      await add('a1 a2 a3 b1 b2 b3 b4');
      expect(await started()).toBe('a1 b1 a2');
      for (const [id, following] of [
        ['b1', 'b2'],
        ['b2', 'b3'],
        ['b3', ''],
      ]) {
        await end(id);
        expect(await started()).toBe(following);
      }
    });

    it('replaces the whole override', async () => {
      const { add, started, limit } = await start();
      await limit('a', { concurrency: 1 });
      await limit('a', { rateLimit: hourly(2) });
      await add('a1 a2 a3');
      expect(await started()).toBe('a1 a2');
    });

    it.each([[null], [{}]])('returns a group to `perGroup` with %j', async (none) => {
      const { add, started, limit } = await start({ concurrency: 2 });
      await limit('a', { concurrency: 1 });
      await add('a1 a2 a3');
      expect(await started()).toBe('a1');
      await limit('a', none);
      await limit('never-limited', none);
      expect(await started()).toBe('a2');
    });

    it.each(CONSUMERS)('holds a group at 0, and wakes %s when that is lifted', async (consumer) => {
      const { add, started, next, end, limit } = await start(undefined, consumer);
      await add('a1');
      expect(await started()).toBe('a1');
      await limit('a', { concurrency: 0 });
      await add('a2 b1');
      await end('a1');
      expect(await started()).toBe('b1');
      const waiting = next();
      await limit('a', null);
      expect((await waiting).id).toBe('a2');
    });

    it('holds a group that is already in line', async () => {
      const { add, started, limit } = await start();
      await add('a1 b1');
      await limit('a', { concurrency: 0 });
      expect(await started()).toBe('b1');
    });

    it('never lets an ordered group run more than 1, and can hold it', async () => {
      const { add, started, limit } = await start({ ordered: true });
      await limit('a', { concurrency: 5 });
      await limit('b', { concurrency: 0 });
      await add('a1 a2 b1');
      expect(await started()).toBe('a1');
    });

    it("outlasts the group's messages, `cancelAll` and a purge", async () => {
      const { queue, admin, add, started, end, limit } = await start();
      await limit('a', { concurrency: 1 });
      await add('a1 a2');
      await end(await started());
      await queue.cancelAll('t', { group: 'a' });
      await add('a3');
      await admin.purge('t', { state: 'pending' });
      await add('a4 a5');
      expect(await started()).toBe('a4');
    });

    it('keeps the starts so far under a new `max`, and not under a new `per`', async () => {
      const { add, started, next, limit } = await start({ rateLimit: hourly(2) });
      await add('a1 a2 a3 a4 a5');
      expect(await started()).toBe('a1 a2');
      await limit('a', { rateLimit: hourly(3) });
      expect(await started()).toBe('a3');
      const fromMs = performance.now();
      await limit('a', { rateLimit: { max: 1, per: 40 } });
      expect([(await next()).id, (await next()).id]).toEqual(['a4', 'a5']);
      expect(performance.now() - fromMs + SLACK_MS).toBeGreaterThanOrEqual(40);
    });
  });
}
