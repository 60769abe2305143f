import { DelayQueueModule, DelayQueueService, InvalidArgumentError } from 'nestjs-delay-queue';
import { DURING_BOOT } from '../conformance/features/pools/handle.js';
import { gate, idle } from '../conformance/features/pools/support.js';
import { dueItems } from '../conformance/features/support.js';
import { batchHandler, bootApp, closeApps, handler, startApp } from '../support/app.js';
import { rejection } from '../support/scripted.js';
import { startVirtualApp } from '../support/virtual-app.js';

afterEach(closeApps);

const pools = { db: { concurrency: 2 } };

async function expectFailedBoot(options, provider, message) {
  const error = await rejection(startApp({ store: 'memory', ...options }, [provider]));
  expect(error).toBeInstanceOf(InvalidArgumentError);
  expect(error.message).toMatch(message);
}

describe('the boot fails, and names the fault, on', () => {
  it.each([
    [[], /`pools` must be a plain object/],
    [new Map(), /`pools` must be a plain object/],
    [null, /`pools` must be a plain object/],
    [{ '': { concurrency: 1 } }, /each key of pools/],
    [{ 'a{b}': { concurrency: 1 } }, /each key of pools/],
    [{ db: 10 }, /`pools.db` must be an object/],
    [{ db: {} }, /`pools.db` limits nothing/],
    [{ db: { concurrency: undefined } }, /`pools.db` limits nothing/],
    [{ db: { concurency: 1 } }, /"concurency" in `pools.db`/],
    [{ db: { concurrency: 0 } }, /`pools.db.concurrency` must be/],
    [{ db: { concurrency: 1.5 } }, /`pools.db.concurrency` must be/],
    [{ db: { rateLimit: { max: 0, per: '1s' } } }, /`pools.db.rateLimit.max` must be/],
    [{ db: { rateLimit: { max: 1 } } }, /`pools.db.rateLimit.per` must be/],
  ])('`pools: %j`', (wrong, message) =>
    expectFailedBoot({ pools: wrong }, handler('t', idle), message),
  );

  it.each([
    [{ pools }, /Handler.handle: `pool` must be one of the module's `pools` \("db"\).*"bd"/],
    [{ pools, consume: false }, /`pool` must be one of/],
    [{}, /`pools` \(it has none\)/],
  ])('an unknown pool under %j', async (options, message) => {
    await expectFailedBoot(options, handler('t', idle, { pool: 'bd' }), message);
    await expectFailedBoot(options, batchHandler('t', idle, { pool: 'bd', maxSize: 2 }), message);
  });

  it.each(['bd', 'constructor'])('the unknown pool %p in `handlers`', (pool) =>
    expectFailedBoot(
      { pools, handlers: { t: { pool } } },
      handler('t', idle, { pool: 'db' }),
      /`handlers\["t"\]`: `pool` must be one of/,
    ),
  );

  it('`pool` in `handlerDefaults`', () =>
    expectFailedBoot(
      { pools, handlerDefaults: { pool: 'db' } },
      handler('t', idle),
      /Unknown option "pool"/,
    ));
});

describe('a pool', () => {
  it("in `handlers` overrides the decorator's, and takes numbers as text", async () => {
    const { hold, calls, open } = gate();
    const useFactory = () => ({
      store: 'memory',
      pools: { db: { concurrency: '12' } },
      handlers: { t: { pool: 'db' } },
    });
    const { app } = await bootApp({
      imports: [DelayQueueModule.forRootAsync({ useFactory })],
      providers: [handler('t', hold, { pool: 'unknown' })],
    });
    const queue = app.get(DelayQueueService);
    await queue.scheduleMany('t', dueItems(13));
    for (let n = 0; n < 12; n++) await calls.next();
    expect(await queue.get('t', 12)).toMatchObject({ state: 'pending' });
    open();
  });

  it.each([{ pool: 'db' }, 't'])('can be stopped by %j before the boot', async (target) => {
    const calls = [];
    const { queue, tester } = await startVirtualApp(
      [
        handler('t', (payload) => calls.push(payload), { pool: 'db' }),
        DURING_BOOT['a factory']((queue) => queue.setConcurrency(target, 0)),
      ],
      { options: { pools } },
    );
    await queue.schedule('t', 'a');
    await tester.advance('1h');
    expect(calls).toEqual([]);
    queue.setConcurrency(target, 1);
    await tester.advance(0);
    expect(calls).toEqual(['a']);
  });
});
