import { InvalidArgumentError } from 'nestjs-delay-queue';
import { mourner } from '../redis/tracked.js';
import { batchHandler, handler } from '../support/app.js';
import { LATER, TOPIC } from '../support/scripted.js';
import { FAR } from './times.mjs';
import { useDumps } from './use-dump.js';

const { open, useDump, formatOf } = useDumps();

const HOURLY = { id: 'series', every: '1h' };
const OVER = { every: '1h', endAt: '2020-01-01T00:00:00Z' };
const RATE = { max: 5, per: '1s' };

const call = (act) => async () => act(await open());
const boot = (options) => () =>
  open([(options.maxSize ? batchHandler : handler)(TOPIC, () => {}, options)]);
const schedule = (more) => call(({ queue }) => queue.schedule(TOPIC, 1, { ...LATER, ...more }));
const repeat = (more) => call(({ queue }) => queue.repeat(TOPIC, 1, { ...HOURLY, ...more }));
const scheduleMany = (more) =>
  call(({ queue }) => queue.scheduleMany(TOPIC, [{ payload: 1, ...LATER, ...more }]));
const limitGroup = (limits) => call(({ admin }) => admin.limitGroup(TOPIC, 'shop', limits));
const drain = async (iterable) => {
  for await (const item of iterable) expect(item).toBeDefined();
};

const NEED_FORMAT_2 = Object.entries({
  '`schedule` with a group': schedule({ group: 'shop' }),
  '`schedule` with a priority': schedule({ priority: 1 }),
  '`schedule` that replaces a message with a grouped one': schedule({
    id: 'retrying',
    group: 'shop',
  }),
  '`scheduleMany` with a group': scheduleMany({ group: 'shop' }),
  '`scheduleMany` with a priority': scheduleMany({ priority: 5 }),
  '`repeat` with a group': repeat({ id: 'new', group: 'shop' }),
  '`repeat` that keeps a series and gives it a priority': repeat({ priority: 2 }),
  '`perGroup.concurrency`': boot({ perGroup: { concurrency: 2 } }),
  '`perGroup.rateLimit`': boot({ perGroup: { rateLimit: RATE } }),
  '`perGroup.ordered`': boot({ perGroup: { ordered: true } }),
  '`digest`': boot({ maxSize: 10, digest: true }),
  '`limitGroup` with a concurrency': limitGroup({ concurrency: 0 }),
  '`limitGroup` with a rate limit': limitGroup({ rateLimit: RATE }),
});

const STAY_IN_FORMAT_1 = Object.entries({
  '`schedule` with no group and priority 3': schedule({ group: null, priority: 3 }),
  '`scheduleMany` with no group and priority 3': scheduleMany({ group: null, priority: 3 }),
  '`repeat` with no group and priority 3': repeat({ group: null, priority: 3 }),
  'a handler with `concurrency`, `rateLimit` and `repeat`': boot({
    concurrency: 2,
    rateLimit: RATE,
    repeat: { every: '1h' },
  }),
  '`schedule` with `maxWait`': schedule({ id: 'retrying', maxWait: '2h' }),
  '`repeat` with `startAt`': repeat({ startAt: FAR }),
  '`repeat` with `endAt`': repeat({ id: 'new', endAt: FAR }),
  '`repeat` that gives a series an `endAt`': repeat({ endAt: FAR }),
  "a handler's `repeat` with `endAt`": boot({ repeat: { every: '1h', endAt: FAR } }),
  '`repeat` with a rule that has nothing left': call(({ queue }) =>
    expect(queue.repeat(TOPIC, 1, { id: 'series', ...OVER })).rejects.toThrow(InvalidArgumentError),
  ),
  "a handler's `repeat` that has nothing left": boot({ repeat: OVER }),
  'a handler with `history` and `keepDead`': boot({ history: { for: '1h' }, keepDead: false }),
  'an `@OnDead`': () => open([mourner().provider]),
  'a batch handler with `digest: false`': boot({ maxSize: 10, digest: false }),
  'a handler with an empty `perGroup`': boot({ perGroup: {} }),
  '`limitGroup` with `null`': limitGroup(null),
  '`limitGroup` with no field': limitGroup({}),
  '`scan`': call(({ admin }) => drain(admin.scan(TOPIC))),
  '`scan` of a group': call(({ admin }) => drain(admin.scan(TOPIC, { group: null }))),
  '`groups`': call(({ admin }) => drain(admin.groups(TOPIC))),
  '`cancelAll` of a group': call(({ queue }) => queue.cancelAll(TOPIC, { group: 'shop' })),
  '`cancelAll` by prefix': call(({ queue }) => queue.cancelAll(TOPIC, { idPrefix: 's' })),
});

describe("0.1's topic", () => {
  useDump('left-by-0.1');

  it.each(NEED_FORMAT_2)('is moved to format 2, alone, by %s', async (_, use) => {
    await use();
    expect([await formatOf(TOPIC), await formatOf('declared')]).toEqual(['2', '1']);
  });

  it.each(STAY_IN_FORMAT_1)('stays in format 1 after %s', async (_, use) => {
    await use();
    expect(await formatOf(TOPIC)).toBe('1');
  });
});

it.each(NEED_FORMAT_2)('a topic is created in format 2 by %s', async (_, use) => {
  await use();
  expect(await formatOf(TOPIC)).toBe('2');
});

it('a topic stays in format 2 when it is emptied and has no settings', async () => {
  const { queue, close } = await boot({ perGroup: { concurrency: 1 } })();
  await queue.schedule(TOPIC, 1, { id: 'a', group: 'shop', ...LATER });
  await queue.cancel(TOPIC, 'a');
  await close();
  await boot({})();
  expect(await formatOf(TOPIC)).toBe('2');
});
