// The gauges with many topics, at the real SDK's default limit on series, and with topics unread.
import { NonRetryableError } from 'nestjs-delay-queue';
import { startRedis } from '../support/redis-server.js';
import { HOUR_MS, LATER, NOW, range } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { until } from '../support/waiting.js';
import { bury } from './support/bury.js';
import { startMetrics, startObserved, stopTelemetry } from './support/telemetry.js';

const redis = useRedis();
afterEach(stopTelemetry);

const MEMORY = { store: 'memory' };
const VIEW = { meterName: 'nestjs-delay-queue', aggregationCardinalityLimit: 50000 };
const OVERFLOW = 'otel_metric_overflow="true"';
const [DEAD, DUE, DELAYED] = ['dead', 'due', 'delayed'].map((state) => `state="${state}"`);
const of = (topic) => `destination_name="${topic}"`;

const makeTopics = (queue, count) =>
  Promise.all(range(count).map((n) => queue.schedule(`t${n}`, 0, { id: 'later', ...LATER })));
const makeLate = (queue, topic) =>
  queue.schedule(topic, 0, { id: 'late', at: Date.now() - HOUR_MS });

const seriesOf = ({ text }, name) => text.split('\n').filter((line) => line.startsWith(`${name}{`));
const warningsOf = ({ logs }) => logs.filter(({ level }) => level === 'warn');
const totalsOf = ({ value }) => ({
  dead: value('delay_queue_total_backlog', DEAD),
  due: value('delay_queue_total_backlog', DUE),
  isLate: value('delay_queue_total_oldest_due_age') >= 3599,
  complete: value('delay_queue_total_complete'),
});

/** On a busy machine, a collection can run out of time before it has read every topic. */
const inFull = (scrape) =>
  until(async () => {
    const scraped = await scrape();
    return totalsOf(scraped).complete === 1 && scraped;
  });

test('with 499 topics, every topic has every series', async () => {
  const scrape = await startMetrics();
  const app = await startObserved(MEMORY);
  await makeTopics(app.queue, 499);
  const scraped = await scrape();
  const counts = ['backlog', 'oldest_due_age', 'paused'].map(
    (name) => seriesOf(scraped, `delay_queue_${name}`).length,
  );
  expect(counts).toEqual([499 * 4, 499, 499]);
  expect(scraped.value('delay_queue_backlog', of('t498'), DEAD)).toBe(0);
  expect(scraped.text).not.toContain(OVERFLOW);
  expect(warningsOf(app)).toEqual([]);
});

describe.each([
  ['Redis', () => redis.options()],
  ['memory', () => MEMORY],
])('on %s', (_name, options) => {
  test('with 600 topics, trouble in the last shows under its name, and then goes back to 0', async () => {
    const scrape = await startMetrics();
    const app = await startObserved(options());
    const { queue, admin } = app;
    await makeTopics(queue, 600);
    const last = (await admin.topics()).at(-1);
    await inFull(scrape);
    await bury(queue, last, 'dead');
    await makeLate(queue, last);
    const troubleIn = ({ value }) => [
      value('delay_queue_backlog', of(last), DEAD),
      value('delay_queue_backlog', of(last), DUE),
      Math.round(value('delay_queue_oldest_due_age', of(last)) / 3600),
    ];

    const scraped = await inFull(scrape);
    expect(troubleIn(scraped)).toEqual([1, 1, 1]);
    expect(scraped.text).not.toContain(OVERFLOW);
    // These have one series for each topic, so their zeros still fit.
    expect(seriesOf(scraped, 'delay_queue_paused')).toHaveLength(600);
    expect(seriesOf(scraped, 'delay_queue_oldest_due_age')).toHaveLength(600);

    await admin.purge(last, { state: 'dead' });
    await queue.cancel(last, 'late');
    expect(troubleIn(await inFull(scrape))).toEqual([0, 0, 0]);
    expect(warningsOf(app)).toEqual([]);
  });

  test('the series of a removed topic go back to 0', async () => {
    const scrape = await startMetrics();
    const { queue, admin } = await startObserved(options());
    await makeLate(queue, 't');
    await admin.pause('t');
    const signs = ({ value }) =>
      ['backlog', 'oldest_due_age', 'paused'].map((name) =>
        Math.sign(value(`delay_queue_${name}`)),
      );
    expect(signs(await inFull(scrape))).toEqual([1, 1, 1]);
    await queue.cancel('t', 'late');
    expect(await admin.removeTopic('t')).toBe('removed');
    expect(signs(await inFull(scrape))).toEqual([0, 0, 0]);
  });
});

test('past the limit, it warns once, and the totals are still right', async () => {
  const scrape = await startMetrics();
  const app = await startObserved(MEMORY);
  await makeTopics(app.queue, 1999);
  expect((await scrape()).text).not.toContain(OVERFLOW);
  expect(warningsOf(app)).toEqual([]);

  await bury(app.queue, 't7', 'dead');
  await makeLate(app.queue, 't7');
  await scrape();
  const scraped = await scrape();
  expect(scraped.value('delay_queue_backlog', of('t7'), DEAD)).toBeUndefined();
  expect(scraped.value('delay_queue_backlog', OVERFLOW)).toBeDefined();
  expect(totalsOf(scraped)).toEqual({ dead: 1, due: 1, isLate: true, complete: 1 });
  expect(scraped.value('delay_queue_total_backlog', DELAYED)).toBe(1999);
  const { meterName, aggregationCardinalityLimit: limit } = VIEW;
  expect(warningsOf(app).map(({ text }) => text)).toEqual([
    expect.stringContaining(`{ meterName: '${meterName}', aggregationCardinalityLimit: ${limit} }`),
  ]);
});

test('it warns too when the zeros of 499 topics have left no room for later ones', async () => {
  const scrape = await startMetrics();
  const app = await startObserved(MEMORY);
  await makeTopics(app.queue, 499);
  await scrape();
  await makeTopics(app.queue, 503);
  expect((await scrape()).value('delay_queue_backlog', OVERFLOW)).toBeDefined();
  expect(warningsOf(app)).toHaveLength(1);
});

test('the view that the warning names lifts the limit, and keeps the buckets', async () => {
  const scrape = await startMetrics({ views: [VIEW] });
  const { queue } = await startObserved(MEMORY);
  await makeTopics(queue, 2010);
  await bury(queue, 't7', 'dead');
  const scraped = await scrape();
  expect(scraped.text).not.toContain(OVERFLOW);
  expect(seriesOf(scraped, 'delay_queue_backlog')).toHaveLength(2011);
  expect(seriesOf(scraped, 'messaging_client_sent_messages_total')).toHaveLength(2010);
  expect(scraped.value('delay_queue_lateness_bucket', 'le="3600"')).toBe(1);
});

test('counters and histograms overflow only between two collections, and keep their sums', async () => {
  const scrape = await startMetrics();
  const { queue } = await startObserved(MEMORY);
  await makeTopics(queue, 2010);
  await scrape();
  await queue.schedule('new', 0, LATER);
  const { value } = await scrape();
  for (const name of ['sent_messages_total', 'operation_duration_count']) {
    const sum = (...parts) => value(`messaging_client_${name}`, ...parts);
    expect([sum(), sum(OVERFLOW), sum(of('new'))]).toEqual([2011, 11, 1]);
  }
});

test('while a topic cannot be read, the totals say so, and rise but never fall', async () => {
  const scrape = await startMetrics();
  const { queue, admin } = await startObserved(redis.options());
  await Promise.all([makeLate(queue, 'unread'), queue.schedule('read', 0, NOW)]);
  expect(totalsOf(await inFull(scrape))).toEqual({ dead: 0, due: 2, isLate: true, complete: 1 });

  const [meta] = await redis.client.keys('*unread*meta');
  const format = await redis.client.hget(meta, 'format');
  await redis.client.hset(meta, 'format', 99);
  await expect(admin.counts('unread')).rejects.toThrow(/format/);
  await (await queue.take('read')).fail(new NonRetryableError());
  const totals = await until(async () => {
    const totals = totalsOf(await scrape());
    return totals.dead === 1 && totals;
  });
  expect(totals).toEqual({ dead: 1, due: 2, isLate: true, complete: 0 });

  await redis.client.hset(meta, 'format', format);
  await queue.cancel('unread', 'late');
  expect(totalsOf(await inFull(scrape))).toEqual({ dead: 1, due: 0, isLate: false, complete: 1 });
});

test('in an outage, the totals say that they are not complete, and invent no zero', async () => {
  const own = await startRedis();
  try {
    const scrape = await startMetrics();
    const { queue, close } = await startObserved({ redis: own.url, commandTimeout: '1s' });
    await makeLate(queue, 't');
    await own.kill();
    const { value } = await scrape();
    const totals = ['complete', 'backlog', 'oldest_due_age'];
    expect(totals.map((name) => value(`delay_queue_total_${name}`))).toEqual([
      0,
      undefined,
      undefined,
    ]);
    await close();
  } finally {
    await own.stop();
  }
});
