// Drives the example app over HTTP with short delays, and prints what happens.
//   npm run demo -- --postgres    keeps the orders in the database at DATABASE_URL
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { fail } from './support/commands.mjs';
import { startExample } from './support/example-process.mjs';
import { prepareExample } from './support/setup.mjs';
import { signedQuery, textMessage } from './support/wechat-sender.mjs';

const { postgres } = parseArgs({ options: { postgres: { type: 'boolean' } } }).values;
if (postgres && !process.env.DATABASE_URL) fail('--postgres needs DATABASE_URL.');

/** The real WeChat waits 5 s for an answer. */
const WECHAT_PATIENCE_MS = 600;
const ENV = {
  DATABASE_URL: postgres ? process.env.DATABASE_URL : '',
  KEY_PREFIX: 'dq-demo',
  DEVICE_TIMEOUT: '1s',
  EXPORT_MONTH_MS: '200',
  WECHAT_TOKEN: 'demo-token',
  WECHAT_WORK_MS: String(WECHAT_PATIENCE_MS * 2.5),
};

let app, startMs;
const elapsed = () => ((performance.now() - startMs) / 1000).toFixed(2).padStart(6);
const say = (text) => console.log(`${elapsed()} s  ${text}`);
const lateness = (dueAt, at) => `${Date.parse(at) - Date.parse(dueAt)} ms after it was due`;

function scene(title) {
  console.log(`\n${title}`);
  startMs = performance.now();
}

async function reaches(status, path) {
  const deadlineMs = performance.now() + 30_000;
  while (performance.now() < deadlineMs) {
    const found = await app.get(path);
    if (found.status === status) return found;
    await sleep(20);
  }
  throw new Error(`${path} never became ${status}`);
}

async function place(item, payWithin) {
  const order = await app.post('/orders', { item, payWithin });
  say(`${item}: placed, to be paid within ${payWithin}`);
  return order;
}

async function pay({ id, item }) {
  await app.post(`/orders/${id}/pay`);
  say(`${item}: paid, so its timer is cancelled`);
}

async function expires({ id, item }) {
  const { dueAt, expiredAt } = await reaches('expired', `/orders/${id}`);
  say(`${item}: expired, ${lateness(dueAt, expiredAt)}`);
}

async function staysPaid({ id, item }) {
  assert.equal((await app.get(`/orders/${id}`)).status, 'paid');
  say(`${item}: still paid`);
}

async function orders() {
  scene('Orders expire unless they are paid');
  const tea = await place('tea', '1s');
  const book = await place('book', '1s');
  await pay(book);
  const lamp = await place('lamp', '1s');
  await app.post(`/orders/${lamp.id}/extend`, { payWithin: '2s' });
  say('lamp: extended to 2s');
  await expires(tea);
  await expires(lamp);
  await staysPaid(book);
}

async function devices() {
  scene(`A device is offline after ${ENV.DEVICE_TIMEOUT} of silence`);
  for (let beat = 1; beat <= 3; beat++) {
    await app.post('/devices/sensor/heartbeat');
    say(`heartbeat ${beat} pushes the timer forward`);
    await sleep(400);
  }
  const { dueAt, offlineAt } = await reaches('offline', '/devices/sensor');
  say(`offline, ${lateness(dueAt, offlineAt)}`);
}

async function shops() {
  scene('Two shops share a topic and 100 mails a second, and take turns');
  const { queued } = await app.post('/shops/megastore/newsletter', { readers: 5000 });
  say(`megastore: queues a newsletter for ${queued} readers, which is ${queued / 100} s of work`);
  for (let receipt = 1; receipt <= 3; receipt++) {
    await sleep(200);
    await app.post('/shops/corner/receipt');
    const { dueAt, sentAt } = (await reaches('idle', '/shops/corner')).lastMail;
    const { unsent } = await app.get('/shops/megastore');
    assert.ok(unsent > 0);
    say(`corner: receipt sent ${lateness(dueAt, sentAt)}, while megastore has ${unsent} to go`);
  }
  const { cancelled } = await app.post('/shops/megastore/stop');
  say(`megastore: stops, and one call cancels its other ${cancelled} mails`);
}

async function watchExport(id) {
  let shown = 0;
  for (;;) {
    const { status, progress } = await app.get(`/exports/${id}`);
    if (status !== 'pending' && status !== 'running') return;
    if (progress?.done > shown) {
      shown = progress.done;
      say(`a second request shows its progress: ${progress.done} of ${progress.of} months`);
    }
    await sleep(20);
  }
}

async function salesExport() {
  scene('An export reports its progress, and a request waits for its result');
  const { id } = await app.post('/exports', { months: 4 });
  say('one request starts an export of 4 months');
  const [{ status, csv }] = await Promise.all([app.get(`/exports/${id}/result`), watchExport(id)]);
  assert.equal(status, 'completed');
  say(`a third has waited all along, and gets ${JSON.stringify(csv)}`);
}

async function askWechat(body, patienceMs = 10_000) {
  const response = await fetch(`${app.url}/wechat?${signedQuery(ENV.WECHAT_TOKEN)}`, {
    method: 'POST',
    headers: { 'content-type': 'text/xml' },
    body,
    signal: AbortSignal.timeout(patienceMs),
  });
  assert.equal(response.status, 200);
  const reply = await response.text();
  return /<Content>(.*)<\/Content>/.exec(reply)?.[1] ?? reply;
}

async function wechat() {
  scene(`WeChat retries while the handler works for ${ENV.WECHAT_WORK_MS} ms, and it runs once`);
  const id = Date.now();
  const message = textMessage({ id, content: 'Where is my tea?' });
  for (const attempt of [1, 2]) {
    const outcome = await askWechat(message, WECHAT_PATIENCE_MS).catch((error) => {
      if (error.name !== 'TimeoutError') throw error;
      return `no answer in ${WECHAT_PATIENCE_MS} ms, so WeChat hangs up`;
    });
    say(`try ${attempt}: ${outcome}`);
  }
  say(`try 3: gets the reply of try 1, "${await askWechat(message)}"`);
  const next = await askWechat(textMessage({ id: id + 1, content: 'And my lamp?' }));
  assert.match(next, /^Ticket 2:/);
  say(`the next message gets "${next}", so the three tries opened one ticket`);
}

async function crash() {
  scene('The app is killed, and loses nothing');
  const kettle = await place('kettle', '300ms');
  const chair = await place('chair', app.pastRestart);
  const desk = await place('desk', '2s');
  await pay(desk);
  await app.stop('SIGKILL');
  say('killed with SIGKILL; the kettle falls due while the app is down');
  await sleep(300);
  app = await startExample(ENV);
  say('started again');
  await expires(kettle);
  await expires(chair);
  await staysPaid(desk);
}

prepareExample();
app = await startExample(ENV);
try {
  const { REDIS_URL } = process.env;
  console.log(`\nThe example runs at ${app.url}, on ${REDIS_URL ? 'Redis' : 'the memory store'}.`);
  if (postgres) console.log('Its orders are in PostgreSQL, and their timers use the outbox.');
  await orders();
  await devices();
  await shops();
  await salesExport();
  await wechat();
  if (REDIS_URL) await crash();
  else console.log('\nSet REDIS_URL to see the app killed with SIGKILL, and recover.');
} finally {
  await app.stop();
}
