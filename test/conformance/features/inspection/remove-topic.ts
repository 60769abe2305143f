import { Runtime } from '../../../../libs/delay-queue/src/module/runtime.js';
import { deadHandler, handler } from '../../../support/app.js';
import { configure, DEAD, storeOf } from '../../../redis/tracked.js';
import { sleep, until } from '../../../support/waiting.js';
import { PLACEMENTS } from '../handling/support.js';
import { starter } from '../support.js';
import { LATER, listedGroups } from './support.js';

export function removeTopicSuite(options) {
  /** It takes messages through the store, since a consumer would keep the topic in use. */
  async function start(settings?, onDead = false) {
    const app = await starter(options)();
    const store = storeOf(app);
    if (settings) await configure(app, settings, onDead, 't');
    async function run(id, more?, leaseMs = 60_000) {
      await app.queue.schedule('t', 1, { id, delay: 0, ...more });
      const { token } = await store.claim('t', { max: 1, leaseMs });
      return (outcome) => store.settle('t', id, token, outcome);
    }
    return { ...app, run };
  }

  async function expectRefusal({ admin, app }, result) {
    expect(await admin.describe('t')).toMatchObject({ canRemove: false });
    expect(await admin.removeTopic('t')).toBe(result);
    // The store looks again, for a message that arrives after the service has looked.
    if (result === 'not-empty') {
      expect(await app.get(Runtime).backend.admin.removeIfEmpty('t')).toBe(false);
    }
    expect(await admin.topics()).toContain('t');
  }

  describe('removeTopic', () => {
    it.each(PLACEMENTS)(
      'takes an attempt whose lease has expired only once it is cancelled, %s',
      async (_, placement) => {
        const app = await start();
        const { queue, admin, run } = app;
        await run('a', placement, 1);
        await until(async () => (await admin.describe('t')).hasExpiredLease);
        await expectRefusal(app, 'not-empty');
        await queue.cancel('t', 'a');
        expect(await admin.removeTopic('t')).toBe('removed');
        expect(await admin.describe('t')).toMatchObject({ running: 0, hasExpiredLease: false });
      },
    );

    it.each(PLACEMENTS)('refuses with a message in any state, %s', async (_, placement) => {
      const app = await start();
      const { queue, admin, run } = app;
      await queue.schedule('t', 1, { id: 'a', ...LATER, ...placement });
      await expectRefusal(app, 'not-empty');
      const end = await run('a', placement);
      await expectRefusal(app, 'not-empty');
      await end(DEAD);
      await expectRefusal(app, 'not-empty');
      const endCancelled = await run('a', placement);
      await queue.cancel('t', 'a');
      await expectRefusal(app, 'not-empty');
      await endCancelled({ kind: 'done' });

      expect(await admin.describe('t')).toMatchObject({ canRemove: true });
      expect(await admin.removeTopic('t')).toBe('removed');
      expect(await admin.topics()).toEqual([]);
    });

    it('refuses while a notice of a death waits', async () => {
      const app = await start({}, true);
      await (
        await app.run('a')
      )(DEAD);
      expect(await app.admin.purge('t', { state: 'dead' })).toBe(1);
      await expectRefusal(app, 'not-empty');
    });

    it.each([
      ['a handler', handler],
      ['an @OnDead', deadHandler],
    ])('refuses while %s runs', async (_, provide) => {
      const app = await starter(options)(provide('t', () => {}));
      await app.admin.pause('t');
      await expectRefusal(app, 'in-use');
      expect(await app.admin.counts('t')).toMatchObject({ paused: true });
    });

    it('refuses while `take` waits', async () => {
      const app = await start();
      const taking = app.queue.take('t');
      await expectRefusal(app, 'in-use');
      await app.queue.schedule('t', 1, { delay: 0 });
      await (await taking).ack();
    });

    it('takes the history, expired letters, pause, settings and limits with it', async () => {
      const settings = {
        history: { max: 9 },
        keepDead: { forMs: 1 },
        perGroup: { concurrency: 1 },
      };
      const { queue, admin, run } = await start(settings);
      await (
        await run('a', { group: 'g' })
      )(DEAD);
      await admin.limitGroup('t', 'g', { concurrency: 0 });
      await admin.pause('t');
      await queue.schedule('other', 1, LATER);
      await sleep(5);
      expect(await admin.history('t', 'a')).toMatchObject({ outcome: 'dead' });

      expect(await admin.removeTopic('t')).toBe('removed');

      const [removed, unused] = [await admin.describe('t'), await admin.describe('unused')];
      expect(removed).toEqual({ ...unused, readAt: removed.readAt });
      expect(await admin.history('t', 'a')).toBeUndefined();
      expect(await queue.get('t', 'a')).toBeUndefined();
      expect(await listedGroups(admin)).toEqual([]);
      expect(await admin.topics()).toEqual(['other']);
      await queue.schedule('t', 'anew', { group: 'g', delay: 0 });
      const message = await queue.take('t', { wait: 0 });
      await message.ack();
      expect(message.payload).toBe('anew');
    });

    it.each([
      ['schedule', ({ queue }) => queue.schedule('t', 1, LATER)],
      ['repeat', ({ queue }) => queue.repeat('t', 1, { id: 's', every: '1h' })],
      ['take', ({ queue }) => queue.take('t', { wait: 0 })],
      ['pause', ({ admin }) => admin.pause('t')],
      ['limitGroup', ({ admin }) => admin.limitGroup('t', 'g', { concurrency: 0 })],
    ])('can be repeated, and `%s` lists the topic again', async (_, use) => {
      const app = await start();
      const { admin } = app;
      await admin.pause('t');
      expect(await admin.removeTopic('t')).toBe('removed');
      expect(await admin.removeTopic('t')).toBe('removed');
      expect(await admin.topics()).toEqual([]);
      await use(app);
      expect(await admin.topics()).toEqual(['t']);
    });
  });
}
