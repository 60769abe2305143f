import { NonRetryableError } from 'nestjs-delay-queue';
import { mourner } from '../redis/tracked.js';
import { handler } from '../support/app.js';
import { NOW, scripted } from '../support/scripted.js';
import { until } from '../support/waiting.js';
import { FAR, HOUR_MS } from './times.mjs';
import { useDumps } from './use-dump.js';

const { open, useDump, passMinutes } = useDumps();
const storedDueAt = useDump('left-by-0.2');

const HOURLY = { every: '1h' };
const YEARLY = { id: 'yearly', cron: '0 3 1 1 *', timeZone: 'Asia/Shanghai' };

const boot = (topic, options) => open([handler(topic, () => {}, options)]);

async function bury(queue, topic, id) {
  await queue.schedule(topic, id, { id, ...NOW });
  await (await queue.take(topic)).fail(new NonRetryableError('never'));
}

describe('a series that 0.2 declared', () => {
  it.each([
    ['declared', HOURLY],
    ['named', YEARLY],
    ['ending', { ...HOURLY, endAt: FAR }],
    ['asked', { every: '2h' }],
    ['answered', { every: '2h' }],
  ])('on topic %s keeps its time under the same rule', async (topic, repeat) => {
    const { queue, admin } = await boot(topic, { repeat });
    const id = repeat.id ?? 'repeat';
    expect((await queue.get(topic, id)).dueAt).toEqual(storedDueAt(topic, id));
    expect(await admin.counts(topic)).toMatchObject({ pending: 1 });
  });

  it.each(['declared', 'cancelled', 'overruled', 'ending', 'asked', 'answered'])(
    'on topic %s takes the rule of the next boot',
    async (topic) => {
      const { queue } = await boot(topic, { repeat: { every: '3h' } });
      expect((await queue.get(topic, 'repeat')).repeat).toEqual({ every: 3 * HOUR_MS });
    },
  );

  it('runs at its time, and goes on', async () => {
    passMinutes(70);
    const { calls, provider } = scripted({ repeat: HOURLY }, 'declared');
    const { queue } = await open([provider]);
    const { message, resolve } = await calls.next();
    resolve();
    await queue.drain();
    expect(message.occurrenceAt).toEqual(storedDueAt('declared', 'repeat'));
    expect((await queue.get('declared', 'repeat')).dueAt - message.occurrenceAt).toBe(HOUR_MS);
  });

  it('is as a call left it, until a handler boots', async () => {
    const { queue } = await open();
    expect(await queue.get('cancelled', 'repeat')).toBeUndefined();
    expect(await queue.get('overruled', 'repeat')).toMatchObject({
      payload: 'by a call',
      repeat: { every: 2 * HOUR_MS },
    });
  });
});

it('a series that 0.2 stored in format 2 for its `endAt` ends there', async () => {
  const { queue, admin } = await open();
  const firstMs = storedDueAt('twice', 'series').getTime();
  for (const dueMs of [firstMs, firstMs + HOUR_MS]) {
    passMinutes(60);
    const taken = await queue.take('twice', { wait: 0 });
    await taken.ack();
    expect(taken.occurrenceAt).toEqual(new Date(dueMs));
  }
  expect(await admin.counts('twice')).toMatchObject({ pending: 0, running: 0, dead: 0 });
});

describe('settings that replicas of 0.2 disagreed over', () => {
  it('bind `take`, with the question open', async () => {
    const { queue, admin } = await open();
    for (const id of ['a', 'b']) await queue.schedule('asked', id, { id, group: 'shop', ...NOW });
    const first = await queue.take('asked');
    expect(await queue.take('asked', { wait: 0 })).toBeUndefined();
    await first.ack();
    expect(await admin.history('asked', 'a')).toMatchObject({ outcome: 'completed' });
  });

  it('bind `take`, with the question answered', async () => {
    const { queue, admin } = await open();
    for (const id of ['a', 'b']) await bury(queue, 'answered', id);
    expect(await admin.list('answered', { state: 'dead' })).toMatchObject([{ id: 'b' }]);
  });

  it.each(['asked', 'answered'])('give way to the next boot on topic %s', async (topic) => {
    const options = { perGroup: { concurrency: 2 }, keepDead: { max: 5 } };
    const { calls, provider } = scripted(options, topic);
    const { queue, admin } = await open([provider]);
    for (const id of ['a', 'b']) await queue.schedule(topic, id, { id, group: 'shop', ...NOW });
    await until(() => calls.items.length === 2);
    for (const { reject } of calls.items) reject(new NonRetryableError('never'));
    await queue.drain();
    expect(await admin.counts(topic)).toMatchObject({ dead: 2 });
  });
});

it.each(['apart', 'apart-asked'])(
  "a death on topic %s waits for the `@OnDead` of 0.2's other app",
  async (topic) => {
    await bury((await open()).queue, topic, 'a');
    const { notices, provider } = mourner(topic);
    await open([provider]);
    expect(await notices.next()).toMatchObject({ id: 'a', payload: 'a', attempt: 1 });
  },
);
