import * as today from 'nestjs-delay-queue';
import { takeDump } from '../format/dump.mjs';
import { mourner } from '../redis/tracked.js';
import { LATER, NOW, rejection, TOPIC } from '../support/scripted.js';
import { RELEASED, useApps } from './support.js';

const { redis, start, startConsumer, formatOf } = useApps();

const OTHER = 'others';
const HOURLY = { id: 's', every: '1h' };
const FAR = '2100-01-01T00:00:00Z';
const OVER = { every: '1h', endAt: '2020-01-01T00:00:00Z' };
const RATE = { max: 5, per: '1s' };

/** Each use boots an app of today's code with the given module options. */
const call = (act) => async (options) => act(await start(today, options));
const boot = (handlerOptions) => (options) => startConsumer(today, handlerOptions, options);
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
  '`schedule` that replaces a message with a grouped one': schedule({ id: 'a', group: 'shop' }),
  '`scheduleMany` with a group': scheduleMany({ group: 'shop' }),
  '`scheduleMany` with a priority': scheduleMany({ priority: 5 }),
  '`repeat` with a group': repeat({ id: 'new', group: 'shop' }),
  '`repeat` that keeps a series and gives it a priority': repeat({ priority: 2 }),
  '`repeat` with `endAt`': repeat({ id: 'new', endAt: FAR }),
  '`repeat` that gives a series an `endAt`': repeat({ endAt: FAR }),
  "a handler's `repeat` with `endAt`": boot({ repeat: { every: '1h', endAt: FAR } }),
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
  'a handler with the released options': boot({
    concurrency: 2,
    rateLimit: RATE,
    repeat: { every: '1h' },
  }),
  '`schedule` with `maxWait`': schedule({ id: 'a', maxWait: '2h' }),
  '`repeat` with `startAt`': repeat({ startAt: FAR }),
  '`repeat` with a rule that has nothing left': call(({ queue }) =>
    expect(queue.repeat(TOPIC, 1, { id: 's', ...OVER })).rejects.toThrow(
      today.InvalidArgumentError,
    ),
  ),
  "a handler's `repeat` that has nothing left": boot({ repeat: OVER }),
  'a handler with `history` and `keepDead`': boot({ history: { for: '1h' }, keepDead: false }),
  'an `@OnDead`': (options) => start(today, options, [mourner().provider]),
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

async function createTopics({ queue }) {
  for (const topic of [TOPIC, OTHER]) {
    await queue.schedule(topic, 1, { id: 'a', ...LATER });
    await queue.repeat(topic, 1, HOURLY);
  }
}

describe.each(RELEASED)('beside %s', (_name, release) => {
  async function expectToWorkOn({ queue }, topic) {
    await queue.schedule(topic, 'old', { id: 'old', ...LATER });
    expect(await queue.cancel(topic, 'old')).toBe('cancelled');
  }

  async function expectOneTopicMoved(old) {
    expect([await formatOf(TOPIC), await formatOf(OTHER)]).toEqual(['2', '1']);
    await expect(old.queue.cancel(TOPIC, 'a')).rejects.toThrow(release.UnsupportedFormatError);
    await expectToWorkOn(old, OTHER);
  }

  describe.each(NEED_FORMAT_2)('%s', (_feature, use) => {
    it("is refused on the release's topic, and moves it alone once `upgradeFormat` is set", async () => {
      const old = await start(release);
      await createTopics(old);
      const before = await takeDump(redis.client);
      const error = await rejection(use());
      expect(error).toBeInstanceOf(today.UnsupportedFormatError);
      expect(error.message).toContain('upgradeFormat: true');
      expect(error.message).toContain(TOPIC);
      expect(await takeDump(redis.client)).toEqual(before);
      await expectToWorkOn(old, TOPIC);

      await use({ upgradeFormat: true });
      await expectOneTopicMoved(old);
    });

    it("needs no setting on a topic that today's code created, though the release has used it", async () => {
      await createTopics(await start(today));
      const old = await start(release);
      await expectToWorkOn(old, TOPIC);
      await use();
      await expectOneTopicMoved(old);
    });

    it('needs no setting on a topic that does not exist', async () => {
      await use();
      expect(await formatOf()).toBe('2');
    });
  });

  it.each(STAY_IN_FORMAT_1)(
    '%s moves no topic, with `upgradeFormat` or without',
    async (_feature, use) => {
      const old = await start(release);
      await createTopics(old);
      await use();
      await use({ upgradeFormat: true });
      expect(await formatOf()).toBe('1');
      await expectToWorkOn(old, TOPIC);
    },
  );

  it.each([
    ['a series', ({ queue }) => queue.repeat(TOPIC, 1, HOURLY)],
    ['a pause', ({ admin }) => admin.pause(TOPIC)],
    ['a message that is gone', (old) => expectToWorkOn(old, TOPIC)],
  ])(
    "a topic that the release created by %s stays the release's when today's code uses it",
    async (_how, create) => {
      await create(await start(release));
      const app = await startConsumer(today, { repeat: { every: '1h' } });
      await expectToWorkOn(app, TOPIC);
      await app.queue.repeat(TOPIC, 1, { id: 'another', every: '1h' });
      await app.admin.pause(TOPIC);
      await expect(app.queue.schedule(TOPIC, 1, { group: 'shop', ...NOW })).rejects.toThrow(
        'upgradeFormat: true',
      );
      expect(await formatOf()).toBe('1');
    },
  );

  it('a boot that is refused its `endAt` has not removed dead letters by its `keepDead`', async () => {
    const old = await startConsumer(release, { retry: false });
    await old.queue.schedule(TOPIC, 1, { id: 'a', ...NOW });
    (await old.calls.next()).reject(new Error('broken'));
    await old.reaches('a', 'dead');

    const refused = boot({ keepDead: false, repeat: { every: '1h', endAt: FAR } })();
    await expect(refused).rejects.toThrow('Nothing was changed');
    expect(await old.admin.counts(TOPIC)).toMatchObject({ dead: 1 });
  });

  it('a refused call does not take the plain calls of its tick with it', async () => {
    await createTopics(await start(release));
    const { queue, admin } = await start(today);
    const results = await Promise.allSettled(
      [undefined, 'shop', undefined].map((group) => queue.schedule(TOPIC, 1, { group, ...LATER })),
    );
    expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
    expect(await admin.counts(TOPIC)).toMatchObject({ pending: 4 });
  });

  it('once a topic has moved, no process needs the setting', async () => {
    await createTopics(await start(release));
    await schedule({ group: 'shop' })({ upgradeFormat: true });
    const { queue, calls } = await startConsumer(today, { perGroup: { concurrency: 1 } });
    await queue.schedule(TOPIC, 1, { group: 'other', ...NOW });
    expect((await calls.next()).message.group).toBe('other');
  });

  it('there is no way back, even for a topic that is emptied and has no settings', async () => {
    const { queue } = await startConsumer(today, { perGroup: { concurrency: 1 } });
    await queue.schedule(TOPIC, 1, { id: 'a', group: 'shop', ...LATER });
    await queue.cancel(TOPIC, 'a');
    await queue.drain();
    await startConsumer(today);
    await expect(expectToWorkOn(await start(release), TOPIC)).rejects.toThrow(
      release.UnsupportedFormatError,
    );
  });
});
