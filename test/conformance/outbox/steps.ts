import { Runtime } from '../../../libs/delay-queue/src/module/runtime.js';
import { startApp } from '../../support/app.js';
import { HOUR_MS, TOPIC } from '../../support/scripted.js';
import { until } from '../../support/waiting.js';

const WRITES = {
  schedule: { kind: 'schedule', due: { kind: 'delay', ms: HOUR_MS }, body: {}, keep: false },
  reschedule: { kind: 'reschedule', due: { kind: 'at', ms: Date.UTC(2100, 0, 1) } },
  cancel: { kind: 'cancel' },
};

/** The store's side of relaying, without a database: what it remembers, and whom it refuses. */
export function stepSuite(options) {
  async function start() {
    const { app, admin } = await startApp(options());
    const store = app.get(Runtime, { strict: false }).backend.queue;
    /** Each row is on the id that is its key. */
    const step = (kind, keys, fields, row?) =>
      store.relay(TOPIC, {
        ...{ source: 's', epoch: 5, mark: 'm1', after: '', forgets: false, ...fields },
        rows: keys.map((key) => ({
          ...{ key, bytes: 0, write: { ...WRITES[kind], id: key } },
          ...{ calledAtMs: performance.now(), calledAtUs: 1, ...row },
        })),
      });
    return { step, store, admin, pending: () => admin.list(TOPIC, { state: 'pending' }) };
  }

  describe.each(Object.keys(WRITES))('a step that would %s', (kind) => {
    it.each([
      ['a lower epoch', { epoch: 4, after: 'm1' }, { kind: 'deposed' }],
      [
        'a relay that missed the last',
        { epoch: 6 },
        { kind: 'unaware', mark: 'm1', keys: ['a', 'b'] },
      ],
    ])('changes nothing for %s', async (_, fields, result) => {
      const { step, pending } = await start();
      expect(await step('schedule', ['a', 'b'])).toEqual({ kind: 'applied', count: 2 });
      const before = await pending();
      expect(await step(kind, ['a', 'c'], { mark: 'm2', forgets: true, ...fields })).toEqual(
        result,
      );
      expect(await pending()).toEqual(before);
      expect(await step(kind, ['a'], { mark: 'm3', after: 'm1' })).toEqual({
        kind: 'applied',
        count: 1,
      });
    });

    it('is remembered, with those before it until they are forgotten', async () => {
      const { step } = await start();
      await step(kind, ['a']);
      await step(kind, ['b'], { mark: 'm2', after: 'm1' });
      expect(await step(kind, ['x'])).toEqual({ kind: 'unaware', mark: 'm2', keys: ['a', 'b'] });
      await step(kind, ['c'], { epoch: 6, mark: 'm3', after: 'm2', forgets: true });
      expect(await step(kind, ['x'], { epoch: 6 })).toEqual({
        kind: 'unaware',
        mark: 'm3',
        keys: ['c'],
      });
      expect(await step(kind, ['x'], { after: 'm3' })).toEqual({ kind: 'deposed' });
    });
  });

  describe('a reschedule that a claim has overtaken', () => {
    const claim = (store, leaseMs) =>
      until(async () => {
        const { messages, token } = await store.claim(TOPIC, { max: 1, leaseMs });
        return messages.length > 0 && token;
      });
    async function overtaken(leaseMs, losses = 0) {
      const scene = await start();
      const { step, store } = scene;
      const now = { ...WRITES.schedule, id: 'a', due: { kind: 'delay', ms: 0 } };
      await step('schedule', ['a'], {}, { write: now });
      if (losses) await claim(store, 1);
      const token = await claim(store, leaseMs);
      await step('reschedule', ['a'], { mark: 'm2', after: 'm1' });
      return { ...scene, token };
    }
    const MOVED = [{ id: 'a', dueAt: new Date(WRITES.reschedule.due.ms) }];

    it('counts if the message is handed back', async () => {
      const { store, token, pending } = await overtaken(HOUR_MS);
      await store.settle(TOPIC, 'a', token, { kind: 'release' });
      expect(await pending()).toMatchObject(MOVED);
    });

    it.each([0, 1])('counts if the lease is lost, as %i were before', async (losses) => {
      const { store, pending } = await overtaken(1, losses);
      await until(async () => {
        expect((await store.claim(TOPIC, { max: 1, leaseMs: 1 })).messages).toEqual([]);
        return (await pending()).length > 0;
      });
      expect(await pending()).toMatchObject(MOVED);
    });

    it('does not bring back a message that was handled', async () => {
      const { store, token, pending } = await overtaken(HOUR_MS);
      expect(await store.settle(TOPIC, 'a', token, { kind: 'done' })).toBe('applied');
      expect(await pending()).toEqual([]);
    });
  });

  it('a step that is sent again after its topic was removed does not apply twice', async () => {
    const { step, admin, pending } = await start();
    await step('schedule', ['a']);
    await admin.purge(TOPIC, { state: 'pending' });
    expect(await admin.removeTopic(TOPIC)).toBe('removed');
    expect(await admin.removeTopic(TOPIC)).toBe('removed');
    expect(await admin.topics()).toEqual([]);

    expect(await step('schedule', ['a'])).toEqual({ kind: 'unaware', mark: 'm1', keys: ['a'] });
    expect(await pending()).toEqual([]);
    expect(await step('schedule', ['b'], { mark: 'm2', after: 'm1' })).toEqual({
      kind: 'applied',
      count: 1,
    });
    expect(await pending()).toMatchObject([{ id: 'b' }]);
    expect(await admin.topics()).toEqual([TOPIC]);
  });

  it('a step with no mark applies, and is not remembered', async () => {
    const { step, pending } = await start();
    await step('schedule', ['a', 'b']);
    await step('cancel', ['a'], { mark: undefined, after: 'm1' });
    expect(await pending()).toMatchObject([{ id: 'b' }]);
    expect(await step('cancel', ['b'])).toEqual({ kind: 'unaware', mark: 'm1', keys: ['a', 'b'] });
  });

  describe.each([undefined, 'g'])('a move with no mark, in the group %s,', (group) => {
    const placement = group && { group, priority: 3 };
    const to = (year) => ({ kind: 'at', ms: Date.UTC(year, 0, 1) });

    it.each([
      [2099, 2100],
      [2101, 2101],
    ])('to %i leaves a message of 2100 due in %i', async (year, dueYear) => {
      const { step, pending } = await start();
      const write = { ...WRITES.schedule, id: 'a', placement, due: to(2100) };
      await step('schedule', ['a'], {}, { write });
      const move = { ...WRITES.reschedule, id: 'a', due: to(year) };
      await step('reschedule', ['a'], { mark: undefined, after: 'm1' }, { write: move });
      expect(await pending()).toMatchObject([{ id: 'a', dueAt: new Date(to(dueYear).ms) }]);
    });

    it('does not bring forward the successor of a running message', async () => {
      const { step, store, pending } = await start();
      const write = (due) => ({ write: { ...WRITES.schedule, id: 'a', placement, due } });
      await step('schedule', ['a'], {}, write(to(2000)));
      const { token } = await store.claim(TOPIC, { max: 1, leaseMs: HOUR_MS });
      await step('schedule', ['a'], { mark: 'm2', after: 'm1' }, write(to(2101)));
      await step('reschedule', ['a'], { mark: undefined, after: 'm2' });
      expect(await store.settle(TOPIC, 'a', token, { kind: 'done' })).toBe('discarded');
      expect(await pending()).toMatchObject([{ id: 'a', dueAt: new Date(to(2101).ms) }]);
    });
  });

  it('a store that has lost the last step says so, and applies nothing', async () => {
    const { step, pending } = await start();
    const result = await step('schedule', ['b'], { mark: 'm2', after: 'm1' });
    expect(result).toEqual({ kind: 'unaware', mark: '', keys: [] });
    expect(await pending()).toEqual([]);
  });

  it('two outboxes feed one topic, each with its own epoch', async () => {
    const { step, pending } = await start();
    await step('schedule', ['a']);
    expect(await step('schedule', ['b'], { source: 'other', epoch: 1 })).toEqual({
      kind: 'applied',
      count: 1,
    });
    expect(await pending()).toHaveLength(2);
  });

  it("the database's clock orders calls, whatever the estimates of their times say", async () => {
    const { step, pending } = await start();
    const called = (agoMs, calledAtUs) => ({ calledAtMs: performance.now() - agoMs, calledAtUs });
    await step('schedule', ['z'], {}, called(10_000, 100));
    await step('schedule', ['y'], { mark: 'm2', after: 'm1' }, called(20_000, 101));
    await step('schedule', ['older'], { mark: 'm3', after: 'm2' }, called(30_000, 50));
    expect((await pending()).map(({ id }) => id)).toEqual(['older', 'z', 'y']);
  });

  it('so it does for calls that commit after a later one was relayed', async () => {
    const { step, pending } = await start();
    const called = (agoMs, calledAtUs) => ({ calledAtMs: performance.now() - agoMs, calledAtUs });
    await step('schedule', ['later'], {}, called(0, 100));
    await step('schedule', ['z', 'y', 'x'], { mark: 'm2', after: 'm1' }, called(10_000, 50));
    await step('schedule', ['w'], { mark: 'm3', after: 'm2' }, called(20_000, 51));
    expect((await pending()).map(({ id }) => id)).toEqual(['z', 'y', 'x', 'w', 'later']);
  });
}
