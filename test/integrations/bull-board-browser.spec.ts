import { jest } from '@jest/globals';
import { NonRetryableError } from 'nestjs-delay-queue';
import { closeApps, handler } from '../support/app.js';
import { startRedis } from '../support/redis-server.js';
import { inbox, until } from '../support/waiting.js';
import { startBoard } from './support/board.js';
import { launchBrowser, openPage } from './support/browser.js';

jest.setTimeout(90_000);

const HTML = '<img src=x onerror="window.injected = true">';
const PAYLOAD = { note: HTML, cents: 2n ** 64n, placedAt: new Date('2030-01-02T03:04:05Z') };
const ID = 'shop/123';

let redis, browser, stopBrowser;
let prefixes = 0;
const onRedis = () => ({ redis: redis.url, prefix: `browser${prefixes++}` });

beforeAll(async () => {
  redis = await startRedis();
  ({ browser, stop: stopBrowser } = await launchBrowser());
});
afterEach(async () => {
  await Promise.all(browser?.contexts().map((context) => context.close()) ?? []);
  await closeApps();
});
afterAll(() => Promise.all([stopBrowser?.(), redis?.stop()]));

const see = (page, text) => page.getByText(text).first().waitFor();
const click = (page, role, name) => page.getByRole(role, { name }).first().click();

// Bull Board's icon buttons have no names, so they are told apart by their places.
const jobButtons = (page) => page.locator('[class^=jobActions] button');
async function confirm(page, button, question) {
  await button.click();
  await see(page, question);
  await click(page, 'button', 'Confirm');
}

test('shows a message as text, opens it by its id, and runs it now', async () => {
  const seen = inbox();
  const providers = [handler('order.expire', seen.push)];
  const { queue, url } = await startBoard(onRedis(), { providers });
  await queue.schedule('order.expire', PAYLOAD, { id: ID, at: '2099-05-06T07:08:09Z' });

  const { page, errors } = await openPage(browser, url);
  await click(page, 'link', 'order.expire');
  await click(page, 'link', 'DELAYED 1');
  await click(page, 'link', ID);
  await page.waitForURL(/shop%2F123/);
  await page.goto(`${url}/queue/order.expire/${encodeURIComponent(ID)}`);
  await see(page, 'due 2099-05-06T07:08:09.000Z, 0 attempts');
  const text = await page.getByRole('main').innerText();
  expect(text).toMatch(/Will run at\s.*2099/);
  for (const part of [HTML, '18446744073709551616n', '2030-01-02T03:04:05.000Z']) {
    expect(text).toContain(part);
  }
  expect(await page.locator('main img').count()).toBe(0);
  expect(await page.evaluate('window.injected')).toBeUndefined();
  expect(errors).toEqual([]);

  await confirm(page, jobButtons(page).first(), 'promote this job');
  const payload = await seen.next();
  expect([payload.note, payload.cents, +payload.placedAt]).toEqual([
    HTML,
    PAYLOAD.cents,
    +PAYLOAD.placedAt,
  ]);
});

test("shows a dead letter's error as text, replays it, and removes it", async () => {
  const { queue, url } = await startBoard(onRedis());
  await queue.schedule('t', PAYLOAD, { id: ID, delay: 0 });
  await (await queue.take('t')).fail(new NonRetryableError(`Declined ${HTML}`));

  const { page, errors } = await openPage(browser, `${url}/queue/t?status=failed`);
  await see(page, `Declined ${HTML}`);
  await see(page, '1 attempt');
  await confirm(page, jobButtons(page).first(), 'retry this job');
  await click(page, 'link', 'WAITING 1');
  await see(page, '0 attempts');
  await confirm(page, jobButtons(page).last(), 'clean this job');
  await see(page, 'No waiting jobs');
  expect(await queue.get('t', ID)).toBeUndefined();
  expect(errors).toEqual([]);
});

test('picks up a new topic while open, pauses it, and explains a refusal', async () => {
  const { queue, admin, url } = await startBoard(onRedis());
  const { page, errors } = await openPage(browser, url);
  await see(page, 'No queues to display');
  await queue.schedule('late', 1, { delay: '1h' });
  await click(page, 'link', 'late');
  await click(page, 'link', 'DELAYED 1');

  await confirm(page, page.getByRole('button', { name: 'Promote all' }), 'promote all');
  await see(page, 'Messages can only be run early one at a time.');

  await page.locator('main [aria-haspopup=menu]').click();
  await confirm(page, page.getByRole('menuitem', { name: 'Pause' }), 'pause queue');
  await until(async () => (await admin.counts('late')).paused);
  expect(await admin.counts('late')).toMatchObject({ pending: 1, due: 0 });
  expect(errors).toEqual([]);
});

test('offers no action when read-only', async () => {
  const { queue, url } = await startBoard(onRedis(), { readOnly: true });
  await queue.schedule('t', PAYLOAD, { id: ID, delay: '1h' });
  const { page } = await openPage(browser, `${url}/queue/t?status=delayed`);
  await see(page, '18446744073709551616n');
  expect(await jobButtons(page).count()).toBe(0);
  expect(await page.locator('main [aria-haspopup=menu]').count()).toBe(0);
  expect(await page.getByRole('button', { name: /all$/ }).count()).toBe(0);
});

test('marks a topic that nothing consumes, shows its series, and removes it', async () => {
  const { queue, url } = await startBoard(onRedis());
  await queue.repeat('t', 1, { id: ID, cron: '0 9 1 1 *', timeZone: 'Asia/Tokyo' });
  const { page, errors } = await openPage(browser, url);
  await see(page, 'No workers');
  await click(page, 'link', 'Schedulers');
  await see(page, 'Asia/Tokyo');
  expect(await page.getByText(ID).count()).toBe(1);
  await confirm(page, page.getByRole('button', { name: 'Remove scheduler' }), 'future runs stop');
  await see(page, 'No schedulers registered');
  expect(await queue.get('t', ID)).toBeUndefined();
  expect(errors).toEqual([]);
});
