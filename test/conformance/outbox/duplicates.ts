import { DelayQueueTester, withTestQueue } from 'nestjs-delay-queue/testing';
import { tablesOf } from '../../outbox/support/databases.js';
import { range, rejection } from '../../support/scripted.js';
import { START } from '../../support/virtual-app.js';
import { sleep, until } from '../../support/waiting.js';

const DAY = { ttl: '1d' };

async function startChecking(database, options, more?) {
  const app = await database.startApp(options, [], more);
  const check = (id, given = DAY) => database.commit((tx) => app.outbox.isDuplicate(tx, id, given));
  return { ...app, check };
}

const remembered = async ({ rows, table }) =>
  Number((await rows(`SELECT count(*) AS n FROM ${table}_seen`))[0].n);

/** The duplicate check in a transaction. */
export function duplicatesSuite(database, options) {
  const start = (more?, outbox?) => startChecking(database, options(more), { outbox });
  const { untilWaiting } = tablesOf(database);

  describe('isDuplicate', () => {
    it('remembers an id if and only if its transaction commits', async () => {
      const { outbox, check, duplicates } = await start();
      await database.rollBack(async (tx) => {
        expect(await outbox.isDuplicate(tx, 7, DAY)).toBe(false);
        expect(await outbox.isDuplicate(tx, 7, DAY)).toBe(true);
      });
      expect([await check(7), await check('7'), await check(7n)]).toEqual([false, true, true]);

      await database.rollBack((tx) => outbox.isDuplicate(tx, 7, DAY));
      expect(await (await start()).check(7)).toBe(true);
      expect(await duplicates.isDuplicate(7)).toBe(false);
    });

    it.each([
      ['commit', true],
      ['rollBack', false],
    ])('has a repeat wait for the first to %s, and then answer %p', async (end, answer) => {
      const { outbox, check } = await start();
      let repeat;
      await database[end](async (tx) => {
        expect(await outbox.isDuplicate(tx, 'a', DAY)).toBe(false);
        repeat = check('a');
        await untilWaiting(1);
        expect(await check('b')).toBe(false);
      });
      expect([await repeat, await check('a')]).toEqual([answer, true]);
    });

    it('lets one of several repeats through when the first rolls back', async () => {
      const { outbox, check } = await start();
      // InnoDB ends all but one of those that waited for an insert which is rolled back.
      const retrying = () =>
        check('a').catch((error) =>
          error.code === 'ER_LOCK_DEADLOCK' ? retrying() : Promise.reject(error),
        );
      let repeats;
      await database.rollBack(async (tx) => {
        await outbox.isDuplicate(tx, 'a', DAY);
        repeats = Promise.all(range(4).map(retrying));
        await untilWaiting(4);
      });
      expect((await repeats).sort()).toEqual([false, true, true, true]);
    });

    it('lets exactly one of a crowd through, for a new id and for one that has expired', async () => {
      const { check } = await start();
      await check('expired', { ttl: 1 });
      await sleep(5);
      for (const id of ['new', 'expired']) {
        const answers = await Promise.all(range(20).map(() => check(id)));
        expect(answers.filter((isDuplicate) => !isDuplicate)).toHaveLength(1);
      }
    });

    it('sees a commit that came after its own transaction had first read', async () => {
      const { outbox, check } = await start();
      await database.commit(async (tx) => {
        await tx.query(`SELECT * FROM ${database.table}_seen`);
        await check('a');
        expect(await outbox.isDuplicate(tx, 'a', DAY)).toBe(true);
      });
    });

    it('never takes an empty id for a duplicate', async () => {
      const { check } = await start();
      for (const id of ['', '', null, null, undefined, undefined]) {
        expect(await check(id)).toBe(false);
      }
      expect(await remembered(database)).toBe(0);
    });

    it('is checked at the call, and needs a `ttl` whatever the module has', async () => {
      const { outbox, check } = await start();
      await database.commit(async (tx) => {
        for (const [args, cause] of [
          [['a'], 'ttl'],
          [['a', { scope: 's' }], 'ttl'],
          [['', {}], 'ttl'],
          [['a', { ttl: 0 }], 'ttl'],
          [['a', { ...DAY, scoep: 's' }], 'scoep'],
          [['a', { ...DAY, scope: {} }], 'scope'],
          [['x'.repeat(513), DAY], '512'],
          [['\ud800', DAY], 'Unicode'],
        ]) {
          const message = expect.stringContaining(cause);
          const error = await rejection(outbox.isDuplicate(tx, ...args));
          expect(error).toMatchObject({ code: 'INVALID_ARGUMENT', message });
        }
        await outbox.isDuplicate(tx, 'b', DAY);
      });
      expect([await check('a'), await check('b')]).toEqual([false, true]);
    });

    it('is refused outside a transaction, for a new id and a known one', async () => {
      const { outbox, check } = await start();
      await check('known');
      for (const id of ['new', 'known']) {
        expect(await rejection(outbox.isDuplicate(database.pool, id, DAY))).toMatchObject({
          code: 'INVALID_ARGUMENT',
          message: expect.stringContaining('no open transaction'),
        });
      }
      expect(await check('new')).toBe(false);
    });

    it('keeps scopes and prefixes apart', async () => {
      const [{ check }, ...others] = [
        await start(),
        await start({ prefix: 'other' }),
        await start({ prefix: 'DQ' }),
      ];
      const checks = [
        ...[undefined, 's', 'S', 's '].map((scope) => () => check('a', { ...DAY, scope })),
        () => check('b:c', { ...DAY, scope: 'a' }),
        () => check('c', { ...DAY, scope: 'a:b' }),
        () => check('1:s:a'),
        ...others.map((other) => () => other.check('a')),
      ];
      for (const answer of [false, true]) {
        for (const one of checks) expect(await one()).toBe(answer);
      }
      expect(await check('a', { ...DAY, scope: '' })).toBe(true);
    });

    it('compares ids exactly', async () => {
      const { outbox } = await start();
      const ids = [
        ...['a', 'A', 'á', 'a\u0301', 'ａ', 'a ', 'a  ', ' a', 'a\t', 'a\u200b', 'ss', 'ß'],
        ...['a\0', 'a\0b', 'a\0c', 'a\\0', '\0', '\\', "'", '?', '$1', '%', '_'],
        ...['😀', '😁', '\ufffd', '1', '01', '1.0', '\0'.repeat(512), '\\'.repeat(512)],
        ...['x', 'y'].map((last) => 'x'.repeat(511) + last),
      ];
      for (const answer of [false, true]) {
        await database.commit(async (tx) => {
          for (const scope of [undefined, '\0'.repeat(512)]) {
            for (const id of ids) {
              expect([id, await outbox.isDuplicate(tx, id, { ...DAY, scope })]).toEqual([
                id,
                answer,
              ]);
            }
          }
        });
      }
    });

    it('forgets an id after its `ttl`, which a repeat does not extend', async () => {
      const { check } = await start();
      const fromMs = Date.now();
      await check('a', { ttl: 300 });
      await until(async () => !(await check('a')));
      expect(Date.now() - fromMs).toBeGreaterThanOrEqual(299);
      expect(await check('a')).toBe(true);
    });

    it('has the relay remove expired ids, however many, and no others', async () => {
      const { outbox, check } = await start({}, { relay: false });
      await check('fresh');
      await database.commit(async (tx) => {
        for (const id of range(1200)) await outbox.isDuplicate(tx, id, { ttl: 1 });
      });
      expect(await remembered(database)).toBe(1201);

      await start();

      await until(async () => (await remembered(database)) === 1);
      expect(await check('fresh')).toBe(true);
    });
  });
}

export function duplicatesUnderTestSuite(database) {
  const start = (now = START) =>
    startChecking(
      database,
      { redis: 'redis://unused' },
      { override: (builder) => withTestQueue(builder, { now }) },
    );

  describe('isDuplicate under withTestQueue', () => {
    it.each(['2001-01-01T00:00Z', '2101-01-01T00:00Z'])(
      'goes by the virtual clock, from %s',
      async (now) => {
        const { app, check } = await start(now);
        const tester = app.get(DelayQueueTester);
        expect(await check('a', { ttl: '1h' })).toBe(false);
        await tester.advance(3_600_000 - 1);
        expect(await check('a')).toBe(true);
        await tester.advance(1);
        expect([await check('a'), await check('a')]).toEqual([false, true]);
      },
    );

    it('shares no id with another app, and leaves none behind', async () => {
      const real = await startChecking(database, { store: 'memory' });
      const tests = [await start(), await start()];
      for (const { check } of [real, ...tests]) expect(await check('a')).toBe(false);
      for (const { close } of tests) await close();
      expect([await remembered(database), await real.check('a')]).toEqual([1, true]);
    });
  });
}
