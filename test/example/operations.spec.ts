import { LoopbackOnlyGuard } from '../../src/operations/loopback-only.guard.js';
import { useExample } from './support.js';

const example = useExample();
const place = (payWithin) =>
  example.http.post('/orders').send({ item: 'tea', payWithin }).expect(201);

test('Prometheus can scrape outcomes, lateness, backlog and duplicates', async () => {
  await place('1m');
  await place('1h');
  await example.http.post('/devices/sensor/alarms/7').expect(200);
  await example.tester.advance('1m');

  const { text } = await example.http.get('/metrics').expect(200);
  const valueOf = (...parts) =>
    text
      .split('\n')
      .find((line) => !line.startsWith('#') && parts.every((part) => line.includes(part)))
      ?.split(' ')
      .at(-1);
  expect(valueOf('delay_queue_outcomes_total', '"order.expire"', '"completed"')).toBe('1');
  expect(valueOf('delay_queue_lateness_count', '"order.expire"')).toBe('1');
  expect(valueOf('delay_queue_backlog', '"order.expire"', '"delayed"')).toBe('1');
  expect(valueOf('delay_queue_duplicate_checks_total')).toBe('1');
});

test('the health check reports the queue', async () => {
  const { body } = await example.http.get('/health').expect(200);
  expect(body.details.delayQueue.status).toBe('up');
});

test("the dashboard finds an order's timer", async () => {
  const { body: order } = await place('1h');
  const { text } = await example.http.get(`/queues?q=${order.id}`).expect(200);
  expect(text).toContain('order.expire');
  expect(text).toContain('in 1 h');
});

test('the dashboard is refused under another name', async () => {
  await example.http.get('/queues').set('host', 'shop.example').expect(403);
});

test('the dashboard refuses a caller from another machine', () => {
  const request = { socket: { remoteAddress: '192.0.2.1' }, hostname: 'localhost' };
  const context = { switchToHttp: () => ({ getRequest: () => request }) };
  expect(() => new LoopbackOnlyGuard().canActivate(context)).toThrow('loopback only');
});
