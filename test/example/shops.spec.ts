import { SHOP_MAIL } from '../../src/shops/shops.service.js';
import { useExample } from './support.js';

/** The provider takes one mail in this time. */
const MAIL_MS = 10;

const example = useExample();
const post = (path, body?) => example.http.post(`/shops/${path}`).send(body);
const find = async (shop) => (await example.http.get(`/shops/${shop}`).expect(200)).body;

async function flood() {
  await post('megastore/newsletter', { readers: 1000 }).expect(202, { queued: 1000 });
  await example.tester.advance(0);
}

test("a quiet shop waits for one mail of another shop's flood, and the flood ends too", async () => {
  await flood();
  await post('corner/newsletter', { readers: 1 }).expect(202);
  expect(await find('corner')).toEqual({ shop: 'corner', status: 'sending', unsent: 1 });
  await example.tester.advance(2 * MAIL_MS);
  expect(await find('corner')).toMatchObject({ status: 'idle', lastMail: { kind: 'newsletter' } });
  expect(await find('megastore')).toMatchObject({ status: 'sending', unsent: 998 });
  await example.tester.advance(998 * MAIL_MS);
  expect(await find('megastore')).toMatchObject({ status: 'idle', unsent: 0 });
});

test("a receipt goes ahead of its own shop's newsletter", async () => {
  await flood();
  await post('megastore/receipt').expect(202);
  await example.tester.advance(MAIL_MS);
  expect(await find('megastore')).toMatchObject({ unsent: 999, lastMail: { kind: 'receipt' } });
});

test("stopping cancels one shop's mail, and no other's", async () => {
  await flood();
  await post('corner/receipt').expect(202);
  await post('megastore/stop').expect(200, { cancelled: 999, running: 0 });
  expect(await example.tester.pending(SHOP_MAIL)).toMatchObject([{ group: 'corner' }]);
});

test.each([
  ['no readers', 'corner', { readers: 0 }, /readers/],
  ['too long a name', 'x'.repeat(513), { readers: 1 }, /group/],
])('a newsletter with %s is refused, and queues nothing', async (_, shop, body, reason) => {
  await post(`${shop}/newsletter`, body).expect(400, reason);
  expect(await example.tester.pending(SHOP_MAIL)).toEqual([]);
});
