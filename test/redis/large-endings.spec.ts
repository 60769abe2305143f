// Under `history.payload` an ending copies its record, so a script takes on only a few large ones.
import { startKeeping } from '../conformance/features/results/support.js';
import { PLACEMENTS } from '../conformance/features/handling/support.js';
import { LATER, range, TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { mostRecordsRead } from './records-read.js';

const redis = useRedis();
const IDS = range(20).map((n) => `id${n}`);
const payloadOf = (id) => id.padEnd(400_000);

describe.each(PLACEMENTS)('large payloads, %s, are kept a few at a time', (_, placement) => {
  async function start(when) {
    const app = await startKeeping(redis.options(), { concurrency: IDS.length });
    await app.queue.scheduleMany(
      TOPIC,
      IDS.map((id) => ({ id, payload: payloadOf(id), ...when, ...placement })),
    );
    return app;
  }

  async function expectEndings({ admin }, outcome) {
    const endings = await admin.endings(TOPIC, { outcome });
    expect(endings.filter(({ id, payload }) => payload === payloadOf(id))).toHaveLength(IDS.length);
    expect(await admin.counts(TOPIC)).toMatchObject({ pending: 0, running: 0 });
  }

  it.each([
    [
      '`cancel`',
      ({ queue }) => Promise.all(IDS.map((id) => queue.cancel(TOPIC, id))),
      IDS.map(() => 'cancelled'),
    ],
    [
      '`cancelAll`',
      ({ queue }) => queue.cancelAll(TOPIC, { idPrefix: 'id' }),
      { cancelled: 20, running: 0 },
    ],
    [
      '`cancelAll` of a group',
      ({ queue }) => queue.cancelAll(TOPIC, { group: placement.group ?? null }),
      { cancelled: 20, running: 0 },
    ],
    ['a purge', ({ admin }) => admin.purge(TOPIC, { state: 'pending' }), 20],
  ])('by %s', async (_, remove, result) => {
    const app = await start(LATER);
    const work = async () => expect(await remove(app)).toEqual(result);
    // A step of a walk takes two megabytes, and the rest of the page that it is on.
    expect(await mostRecordsRead(redis, work)).toBeLessThan(16);
    await expectEndings(app, 'cancelled');
  });

  it.each([
    ['completed', 'resolve'],
    ['dead', 'reject'],
  ])('when they end together as %s', async (outcome, how) => {
    const app = await start({});
    const calls = await Promise.all(IDS.map(() => app.calls.next()));
    const work = () => (calls.forEach((call) => call[how]('done')), app.settled());
    expect(await mostRecordsRead(redis, work)).toBeLessThanOrEqual(3);
    await expectEndings(app, outcome);
  });
});
