// Cases that the random search may not reach, and wrong stores that it must catch.
import fc from 'fast-check';
import { occurrenceMsOf } from '../../libs/delay-queue/src/consumer/running/series.js';
import { seriesMessage } from '../../libs/delay-queue/src/store/series-message.js';
import { adminOf, storeSettings } from '../support/store.js';
import { permitScenarios, playPermits } from './permit-player.js';
import { STORES } from './stores.js';
import { trackingScenarios } from './tracking-steps.js';
import { WaitPlayer } from './wait-player.js';
import { WRONG_STORES } from './wrong-stores.js';

const HOUR_MS = 3_600_000;
const body = { bytes: Buffer.from('payload') };
const now = { body, keep: false, due: { kind: 'delay', ms: 0 } };

describe.each(STORES)('the %s store', (_name, open) => {
  let store;
  let queue;
  beforeAll(async () => {
    store = await open();
    queue = store.backend.queue;
  });
  afterAll(() => store.close());

  async function claim(topic, max = 1) {
    await store.pass(5);
    return queue.claim(topic, { max, leaseMs: HOUR_MS });
  }

  it('keeps the call order of debounced messages with one delay', async () => {
    // Enough for one to fall on a whole millisecond. A tie would put them in the order of their ids.
    const ids = Array.from({ length: 4000 }, (_, at) => `${9999 - at}`);
    await queue.scheduleMany(
      'order',
      ids.map((id) => ({ ...now, id, maxWaitMs: HOUR_MS })),
    );
    const claimed = [];
    while (claimed.length < ids.length) claimed.push(...(await claim('order', 500)).messages);
    expect(claimed.map(({ id }) => id).filter((id, at) => id !== ids[at])).toEqual([]);
  });

  it('remembers the occurrence of a retry that is handed back after its rule changed', async () => {
    const repeat = (rule) =>
      queue.repeat('series', { id: 's', build: (nowMs) => seriesMessage('s', rule, body, nowMs) });
    const occurrenceMs = store.clock.epochMs() - 1;
    const first = seriesMessage(
      's',
      { everyMs: HOUR_MS, startAtMs: occurrenceMs },
      body,
      occurrenceMs,
    );
    await queue.repeat('series', { id: 's', build: () => first });
    const retry = { kind: 'retry', delayMs: 1, error: 'failed', occurrenceMs };
    await queue.settle('series', 's', (await claim('series')).token, retry);

    const { token } = await claim('series');
    await repeat({ everyMs: 2 * HOUR_MS });
    await queue.settle('series', 's', token, { kind: 'release' });
    expect(occurrenceMsOf((await claim('series')).messages[0])).toBe(occurrenceMs);
  });

  it.each([20, 300])(
    'keeps a digest of %i whole, however often it loses its lease',
    async (size) => {
      const topic = `digest-${size}`;
      const ids = Array.from({ length: size }, (_, at) => `${999 - at}`);
      const placement = { group: 'shop', priority: 3 };
      await storeSettings(store.backend, topic, { digest: true });
      await queue.scheduleMany(
        topic,
        ids.map((id) => ({ ...now, id, placement })),
      );
      await store.pass(5);

      for (let losses = 0; losses < 4; losses++) {
        let messages = [];
        while (messages.length === 0) {
          await store.pass(2);
          ({ messages } = await queue.claim(topic, { max: 500, leaseMs: 100, digest: true }));
        }
        const found = messages.map(({ id }) => id);
        // Recovery takes a hundred at a time, and keeps the order within those.
        expect(size > 100 ? found.sort().reverse() : found).toEqual(ids);
      }
    },
  );

  it('does not bring back an expired dead letter when keepDead is lifted', async () => {
    const boot = (settings) => storeSettings(store.backend, 'letters', settings);
    await boot({ keepDead: { forMs: HOUR_MS } });
    await queue.schedule('letters', { ...now, id: 'a' });
    const { token } = await claim('letters');
    await queue.settle('letters', 'a', token, { kind: 'dead', error: 'failed' });
    await store.age('letters', HOUR_MS);
    expect(await adminOf(store.backend).get('letters', 'a')).toBeUndefined();

    await boot({});
    expect(await adminOf(store.backend).get('letters', 'a')).toBeUndefined();
  });

  it('lists each ending once, when more end together than one step reads', async () => {
    const ids = Array.from({ length: 1100 }, (_, at) => `${at}`);
    await storeSettings(store.backend, 'many', { history: { forMs: HOUR_MS, max: 2000 } });
    await queue.scheduleMany(
      'many',
      ids.map((id) => ({ ...now, id })),
    );
    for (let left = ids.length; left > 0;) {
      const { messages, token } = await claim('many', 120);
      await Promise.all(
        messages.map(({ id }) => queue.settle('many', id, token, { kind: 'done' })),
      );
      left -= messages.length;
    }
    const listed = await store.backend.admin.endings('many', { offset: 0, limit: 2000 });
    expect(listed.map(({ id }) => id).sort()).toEqual(ids.sort());
  });
});

describe('the model notices a store that', () => {
  const [[, openMemory]] = STORES;
  const TOPICS = [
    trackingScenarios,
    (store, name, steps) => new WaitPlayer(store, name).play(steps),
  ];
  const POOLS = [permitScenarios, playPermits];

  it.each(WRONG_STORES)('%s', async (_fault, method, wrong, complaint) => {
    const store = await openMemory();
    const [part, name] = method.split('.');
    const target = store.backend[part];
    const right = target[name].bind(target);
    target[name] = (...args) => wrong(right, args, store.backend);

    let runs = 0;
    const [inputs, play] = part === 'permits' ? POOLS : TOPICS;
    const property = fc.asyncProperty(inputs, (input) => play(store, `name${++runs}`, input));
    const { errorInstance } = await fc.check(property, { seed: 1, endOnFailure: true });
    await store.close();
    expect(errorInstance?.message).toMatch(complaint);
  });
});
