import { context, propagation, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { AlwaysOffSampler, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { Redis } from 'ioredis';
import { batchHandler, closeApps, deadHandler, handler, startApp } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { inbox, until } from '../support/waiting.js';
import { startObserved, startTracing, stopTelemetry } from './support/telemetry.js';

let redis;
let prefixes = 0;
const onRedis = () => ({ redis: redis.url, prefix: `traces${prefixes++}` });

beforeAll(async () => void (redis = await startRedis()));
afterEach(() => Promise.all([stopTelemetry(), closeApps()]));
afterAll(() => redis.stop());

const linksOf = (span) => span.links.map((link) => link.context.spanId);
const idOf = (span) => span.spanContext().spanId;
const inSpan = (tracer, name, work) =>
  tracer.startActiveSpan(name, async (span) => {
    await work();
    span.end();
  });

describe.each([
  ['Redis', onRedis],
  ['memory', () => ({ store: 'memory' })],
])('spans on %s', (_name, options) => {
  test('neither `repeat` nor a notice makes a span', async () => {
    const { named } = startTracing();
    const notices = inbox();
    const { queue } = await startObserved(options(), [
      handler('orders', (fails) => fails && Promise.reject(new Error('no')), { retry: false }),
      deadHandler('orders', notices.push),
    ]);
    await queue.repeat('orders', false, { id: 's', every: '1h' });
    await queue.schedule('orders', true);
    await notices.next();
    await queue.drain();
    expect(await named('send orders')).toHaveLength(1);
    expect(await named('process orders')).toHaveLength(1);
    expect(await named('process orders notices', 0)).toEqual([]);
  });

  test("a handler's span starts a trace, links to the request, and is active inside", async () => {
    const { tracer, named } = startTracing();
    const query = () => inSpan(tracer, 'query', async () => {});
    const { queue } = await startObserved(options(), [handler('orders', query)]);
    await inSpan(tracer, 'request', () => queue.schedule('orders', 1, { id: 123, delay: 0 }));

    const [[request], [send], [process], [inner]] = await Promise.all(
      ['request', 'send orders', 'process orders', 'query'].map((name) => named(name)),
    );
    expect(send.parentSpanContext.spanId).toBe(idOf(request));
    expect(process.parentSpanContext).toBeUndefined();
    expect(linksOf(process)).toEqual([idOf(send)]);
    expect(inner.parentSpanContext.spanId).toBe(idOf(process));
    expect([send.kind, process.kind]).toEqual([SpanKind.PRODUCER, SpanKind.CONSUMER]);
    const shared = {
      'messaging.system': 'nestjs-delay-queue',
      'messaging.destination.name': 'orders',
      'messaging.message.id': '123',
    };
    expect(send.attributes).toMatchObject({ ...shared, 'messaging.operation.type': 'send' });
    expect(process.attributes).toMatchObject({ ...shared, 'messaging.operation.type': 'process' });
  });

  test('a retry and a replay keep the link, and no span holds a payload or quotes one', async () => {
    const { named, all } = startTracing();
    const fail = (card) => Promise.reject(new RangeError(`Bad card ${card}`));
    const { queue, admin } = await startObserved(options(), [handler('t', fail, { retry: [1] })]);
    await queue.schedule('t', 'secret-4242', { id: 1, delay: 0 });
    await until(async () => (await admin.replay('t', 1)) === 'replayed');

    const [send] = await named('send t');
    const attempts = await named('process t', 4);
    expect(attempts.map((span) => span.attributes['delay_queue.attempt'])).toEqual([1, 2, 1, 2]);
    for (const span of attempts) {
      expect(linksOf(span)).toEqual([idOf(send)]);
      expect(span.status.code).toBe(SpanStatusCode.ERROR);
      expect(span.attributes['error.type']).toBe('RangeError');
    }
    const recorded = all().map((s) => [s.name, s.attributes, s.events, s.links, s.status]);
    expect(JSON.stringify(recorded)).not.toContain('secret');
  });

  test('a batch links to the sender of each message', async () => {
    const { named } = startTracing();
    const batch = batchHandler('t', () => {}, { maxSize: 10 });
    const { queue, admin } = await startObserved(options(), [batch]);
    await admin.pause('t');
    await queue.schedule('t', 0, { delay: -1 });
    await queue.scheduleMany(
      't',
      [1, 2].map((payload) => ({ payload, delay: 0 })),
    );
    await admin.resume('t');

    const [one, many] = await named('send t', 2);
    const [process] = await named('process t');
    expect(many.attributes['messaging.batch.message_count']).toBe(2);
    expect(process.attributes['messaging.batch.message_count']).toBe(3);
    expect(linksOf(process)).toEqual([one, many, many].map(idOf));
  });

  test('take makes a receive span with the link', async () => {
    const { named } = startTracing();
    const { queue } = await startObserved(options());
    await queue.schedule('t', 1, { delay: 0 });
    await (await queue.take('t')).ack();
    const [[send], [receive]] = await Promise.all([named('send t'), named('receive t')]);
    expect(linksOf(receive)).toEqual([idOf(send)]);
  });

  test('a cancel that follows an unawaited schedule still comes after it', async () => {
    startTracing();
    const { queue } = await startObserved(options());
    const results = await Promise.all([
      queue.schedule('t', 1, { id: 1, delay: '1h' }),
      queue.cancel('t', 1),
      queue.scheduleMany('t', [{ payload: 2, id: 2, delay: '1h' }]),
      queue.cancel('t', 2),
    ]);
    expect([results[1], results[3]]).toEqual(['cancelled', 'cancelled']);
  });

  test("a request's baggage does not reach the handler", async () => {
    startTracing();
    const seen = inbox();
    const look = () => seen.push({ baggage: propagation.getActiveBaggage() });
    const { queue } = await startObserved(options(), [handler('t', look)]);
    await withBaggage(() => queue.schedule('t', 1, { delay: 0 }));
    expect(await seen.next()).toEqual({ baggage: undefined });
  });
});

function withBaggage(work) {
  const baggage = propagation.createBaggage({ email: { value: 'private' } });
  return context.with(propagation.setBaggage(context.active(), baggage), work);
}

async function storedValues({ prefix }) {
  const client = new Redis(redis.url);
  try {
    const values = [];
    for (const key of await client.keys(`${prefix}:*`)) {
      if ((await client.type(key)) === 'hash') values.push(...(await client.hvals(key)));
    }
    return values.join();
  } finally {
    client.disconnect();
  }
}

test('Redis gets the trace context and no baggage', async () => {
  const { named } = startTracing();
  const options = onRedis();
  const { queue } = await startObserved(options);
  await withBaggage(() => queue.schedule('t', 1, { delay: '1h' }));
  const stored = await storedValues(options);
  expect(stored).toContain(idOf((await named('send t'))[0]));
  expect(stored).not.toMatch(/baggage|private/);
});

test('with no SDK, nothing more is stored and messages are delivered', async () => {
  const options = onRedis();
  const { queue } = await startObserved(options);
  await queue.schedule('t', 'hello', { delay: 0 });
  expect(await storedValues(options)).toContain('hello');
  expect(await storedValues(options)).not.toContain('{');
  expect(await (await queue.take('t')).ack()).toBe(true);
});

test('a message from an app without telemetry gets a span with no link', async () => {
  const { named } = startTracing();
  const options = onRedis();
  await startObserved(options, [handler('t', () => {})]);
  await (await startApp(options)).queue.schedule('t', 1, { delay: 0 });
  expect((await named('process t'))[0].links).toEqual([]);
});

test('a failed schedule marks its span, and rejects as it would without one', async () => {
  const { named } = startTracing();
  const own = await startRedis();
  const { queue } = await startObserved({ redis: own.url, commandTimeout: '1s' }).finally(() =>
    own.stop(),
  );
  await expect(queue.schedule('t', 1, { delay: 0 })).rejects.toMatchObject({
    code: 'STORE_UNAVAILABLE',
  });
  expect((await named('send t'))[0].attributes['error.type']).toBe('StoreUnavailableError');
});

const broken = () => {
  throw new Error('Broken on purpose');
};
const done = async () => {};
const processor = { onStart() {}, onEnd() {}, forceFlush: done, shutdown: done };

test.each([
  ['an exporter that throws', () => [new SimpleSpanProcessor({ export: broken, shutdown: done })]],
  ['a processor that throws at the start', () => [{ ...processor, onStart: broken }]],
  ['a processor that throws at the end', () => [{ ...processor, onEnd: broken }]],
  ['a sampler that throws', () => [], { sampler: { shouldSample: broken } }],
  ['a sampler that drops all', () => [], { sampler: new AlwaysOffSampler() }],
  ['a propagator that throws', () => [], { propagator: { inject: broken, extract: broken } }],
])('%s changes no result', async (...[, processors, config]) => {
  startTracing({ spanProcessors: processors(), ...config });
  const [seen, completed] = [inbox(), inbox()];
  const { queue } = await startObserved(onRedis(), [handler('t', seen.push)]);
  queue.on('completed', completed.push);
  expect((await queue.schedule('t', 'once', { delay: 0 })).status).toBe('created');
  expect(await completed.next()).toMatchObject({ attempt: 1 });
  expect(seen.items).toEqual(['once']);
  await queue.schedule('taken', 1, { delay: 0 });
  expect(await (await queue.take('taken')).ack()).toBe(true);
});
