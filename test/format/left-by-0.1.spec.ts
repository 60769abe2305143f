import { partsOf } from '../redis/tracked.js';
import { handler } from '../support/app.js';
import { NOW, range, scripted } from '../support/scripted.js';
import { inbox, until } from '../support/waiting.js';
import { HOUR_MS } from './times.mjs';
import { useDumps } from './use-dump.js';

const { redis, open, useDump, passMinutes, formatOf } = useDumps();

const FIELDS = { tenant: '店/"1' };
const context = { capture() {}, run: (_, next) => next() };

async function consume(topic, options?) {
  const seen = inbox();
  return { seen, ...(await open([handler(topic, (_, message) => seen.push(message), options)])) };
}

/** Resolves to the `occurrenceAt` of two attempts in a row. */
async function occurrencesOf(topic) {
  const { calls, provider } = scripted({ retry: [0, 0, 0] }, topic);
  await open([provider]);
  const first = await calls.next();
  first.reject(new Error('broken'));
  const second = await calls.next();
  second.resolve();
  return [first, second].map(({ message }) => message.occurrenceAt);
}

describe.each([
  ['in format 1', 'left-by-0.1', {}, '1', []],
  ['that a handler moves to format 2', 'left-by-0.1', { perGroup: { concurrency: 1 } }, '2', []],
  ['that 0.2 moved to format 2', 'left-by-0.1-and-0.2', {}, '2', ['grouped']],
])("0.1's topic %s", (_, name, options, format, grouped) => {
  const storedDueAt = useDump(name);

  it('serves its backlog in call order, and carries on its retry, dead letter and series', async () => {
    const { seen, queue, admin } = await consume('orders', options);
    const payloads = [];
    while (payloads.length < 10 + grouped.length) payloads.push((await seen.next()).payload);
    expect(payloads.filter((payload) => payload !== 'grouped')).toEqual(range(10));
    expect(payloads.slice(0, 2)).toEqual(expect.arrayContaining(grouped));
    expect(await formatOf('orders')).toBe(format);

    await queue.reschedule('orders', 'retrying', NOW);
    expect(await seen.next()).toMatchObject({ id: 'retrying', payload: 'retrying', attempt: 2 });
    await admin.replay('orders', 'dead');
    expect(await seen.next()).toMatchObject({ id: 'dead', payload: 'dead', attempt: 1 });
    await queue.reschedule('orders', 'series', NOW);
    expect(await seen.next()).toMatchObject({ id: 'series', payload: 'series', attempt: 1 });
    await queue.drain();
    expect((await queue.get('orders', 'series')).dueAt).toEqual(storedDueAt('orders', 'series'));

    await queue.cancel('orders', 'series');
    expect(await partsOf(redis.client, 'orders')).toEqual(['meta']);
  });
});

describe('a series that 0.1 declared', () => {
  const storedDueAt = useDump('left-by-0.1');

  it('keeps its time under the same rule', async () => {
    const { queue } = await consume('declared', { repeat: { every: '1h' } });
    expect((await queue.get('declared', 'repeat')).dueAt).toEqual(
      storedDueAt('declared', 'repeat'),
    );
  });

  it('takes another rule', async () => {
    const { queue } = await consume('declared', { repeat: { cron: '0 5 1 1 *' } });
    expect((await queue.get('declared', 'repeat')).dueAt.toISOString()).toMatch(/-01-01T05:00/);
  });

  it('gives every attempt its `occurrenceAt`, which 0.1 did not store', async () => {
    passMinutes(70);
    const dueAt = storedDueAt('declared', 'repeat');
    expect(await occurrencesOf('declared')).toEqual([dueAt, dueAt]);
  });
});

describe('what 0.2 stored and 0.1 then changed', () => {
  const storedDueAt = useDump('left-by-0.1-and-0.2');

  it('a series that was moved on has the `occurrenceAt` of its due time, not of its header', async () => {
    passMinutes(70);
    const dueAt = storedDueAt('moved-on', 'series');
    expect(await occurrencesOf('moved-on')).toEqual([dueAt, dueAt]);
  });

  it('a series that waits for a retry has the `occurrenceAt` of its first attempt', async () => {
    passMinutes(20);
    const { startAt } = (await (await open()).queue.get('retried', 'series')).repeat;
    expect(await occurrencesOf('retried')).toEqual([startAt, startAt]);
  });

  it('a series and a dead letter keep their context', async () => {
    const { queue, admin } = await open([], { context });
    await queue.reschedule('moved-on', 'series', NOW);
    await admin.replay('letters', 'm4');
    for (const topic of ['moved-on', 'letters']) {
      const taken = await queue.take(topic);
      await taken.ack();
      expect(taken.context).toEqual(FIELDS);
    }
  });

  it.each([
    ['kept', 0],
    ['moved', 2],
    ['moved-in-place', 2],
  ])('a debounced message that was %s can be put off by %i hours', async (id, hours) => {
    const { queue } = await open();
    const { dueAt } = await queue.schedule('capped', 2, { id, delay: '3h', maxWait: '3h' });
    expect(Math.round((dueAt - storedDueAt('capped', id)) / HOUR_MS)).toBe(hours);
  });

  describe('dead letters beyond `keepDead`', () => {
    const idsIn = async (admin) =>
      (await admin.list('letters', { state: 'dead' })).map(({ id }) => id);

    it.each([
      ['purged', ({ admin }) => admin.purge('letters', { state: 'dead' })],
      ['replayed', ({ admin }) => admin.replayAll('letters')],
      [
        'cancelled',
        ({ queue }) => Promise.all(['m3', 'm4'].map((id) => queue.cancel('letters', id))),
      ],
    ])('stay expired once the newest are %s', async (_, remove) => {
      const app = await open();
      expect(await idsIn(app.admin)).toEqual(['m3', 'm4']);
      await remove(app);
      expect(await idsIn(app.admin)).toEqual([]);
    });

    it('are removed by a consumer', async () => {
      await consume('letters', { keepDead: { for: '1d', max: 2 } });
      const storedIds = async () => (await redis.client.hkeys('dq:{letters}:data')).sort();
      await until(async () => (await storedIds()).length < 5);
      expect(await storedIds()).toEqual(['m3', 'm4']);
    });
  });
});
