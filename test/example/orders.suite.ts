import { DelayQueueService } from 'nestjs-delay-queue';
import { ORDER_EXPIRE } from '../../src/orders/orders.service.js';

/** What the routes do, wherever the orders are kept. */
export function ordersSuite(example) {
  const post = (path, body?) => example.http.post(path).send(body);
  const place = async (body?) =>
    (await post('/orders', { item: 'tea', ...body }).expect(201)).body.id;
  const statusOf = async (id) => (await example.http.get(`/orders/${id}`).expect(200)).body.status;

  test('an unpaid order expires after 30 minutes, and not before', async () => {
    const id = await place();
    await example.tester.advance(30 * 60_000 - 1);
    expect(await statusOf(id)).toBe('unpaid');
    await example.tester.advance(1);
    expect(await statusOf(id)).toBe('expired');
  });

  test('paying cancels the timer, and paying twice changes nothing', async () => {
    const id = await place();
    await post(`/orders/${id}/pay`).expect(200, { id, item: 'tea', status: 'paid' });
    await post(`/orders/${id}/pay`).expect(200);
    expect(await example.tester.pending(ORDER_EXPIRE)).toEqual([]);
    await post(`/orders/${id}/extend`, { payWithin: '1h' }).expect(409);
  });

  test('a timer that fires for a paid order leaves it paid', async () => {
    const id = await place();
    await post(`/orders/${id}/pay`).expect(200);
    await example.app.get(DelayQueueService).schedule(ORDER_EXPIRE, { id }, { id, delay: '1s' });
    await example.tester.advance('1s');
    expect(await statusOf(id)).toBe('paid');
  });

  test('extending moves the deadline', async () => {
    const id = await place({ payWithin: '10m' });
    await post(`/orders/${id}/extend`, { payWithin: '1h' }).expect(200);
    await example.tester.advance('59m');
    expect(await statusOf(id)).toBe('unpaid');
    await example.tester.advance('1m');
    expect(await statusOf(id)).toBe('expired');
  });

  test('an expired order can be neither paid nor extended', async () => {
    const id = await place();
    await example.tester.advance('30m');
    await post(`/orders/${id}/pay`).expect(409);
    await post(`/orders/${id}/extend`, { payWithin: '1h' }).expect(409);
    expect(await statusOf(id)).toBe('expired');
  });

  test('an unknown order is not found', async () => {
    await example.http.get('/orders/nothing').expect(404);
    await post('/orders/nothing/pay').expect(404);
    await post('/orders/nothing/extend', { payWithin: '1h' }).expect(404);
  });

  test.each([
    [undefined, /object/],
    [{}, /item/],
    [{ item: 'tea', payWithin: 'soon' }, /delay/],
  ])('the order %j is refused with the reason, and sets no timer', async (body, reason) => {
    await post('/orders', body).expect(400, reason);
    expect(await example.tester.pending(ORDER_EXPIRE)).toEqual([]);
  });

  test('each answer has the fields of its status', async () => {
    const after = (minutes) => new Date(example.tester.now().getTime() + minutes * 60_000).toJSON();
    const { body } = await post('/orders', { item: 'tea' }).expect(201);
    const unpaid = { id: body.id, item: 'tea', status: 'unpaid', dueAt: after(30) };
    expect(body).toEqual(unpaid);
    await example.http.get(`/orders/${body.id}`).expect(200, unpaid);
    const moved = { ...unpaid, dueAt: after(5) };
    await post(`/orders/${body.id}/extend`, { payWithin: '5m' }).expect(200, moved);
    await example.tester.advance('5m');
    const found = await example.http.get(`/orders/${body.id}`).expect(200);
    expect(found.body).toEqual({ ...moved, status: 'expired', expiredAt: expect.any(String) });
  });

  test.each(['', 'soon', '101y'])(
    'an extension by %j is refused, and changes nothing',
    async (payWithin) => {
      const id = await place();
      await post(`/orders/${id}/extend`, { payWithin }).expect(400);
      await example.tester.advance('30m');
      expect(await statusOf(id)).toBe('expired');
    },
  );
}
