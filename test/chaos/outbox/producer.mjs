import { setTimeout as sleep } from 'node:timers/promises';
import { obey, useSkewedClock } from '../app.mjs';
import { openHistory } from '../history.mjs';
import { seededRandom } from '../plan.mjs';
import { createOutboxApp } from './app.mjs';
import { FAR_MS, TOPICS } from './plan.mjs';
import { recordedTransactions } from './transactions.mjs';

const TICK_MS = 20;
const MAX_OPEN_STORIES = 500;
const MANY = 20;
/** Each place keeps one transaction open at a time. The longest outlast a relay's term. */
const holds = [{ mostMs: 100 }, { mostMs: 500 }, { mostMs: 3000 }, { mostMs: 20_000 }];

const { url, database, dir, name, seed } = JSON.parse(process.argv[2]);
const { between, chance, pick } = seededRandom(seed);
const record = openHistory(dir, name);
useSkewedClock();
const { app, outbox } = await createOutboxApp({ url, database, record });
const transactions = recordedTransactions(outbox, database, record);
const stopping = new AbortController();

let confirmed = 0;
let owed = 0;
let ids = 0;

const newId = () => `${name}-${(ids++).toString(36)}`;
const newEnd = () => (chance(0.15) ? 'ROLLBACK' : 'COMMIT');
const soon = () => ({ delayMs: chance(0.3) ? 0 : between(1, 2500), isFixed: chance(0.1) });

function newSchedule(farChance) {
  const priority = chance(0.1) ? between(1, 5) : undefined;
  return { op: 'schedule', ...soon(), ...(chance(farChance) && { delayMs: FAR_MS }), priority };
}

const newChange = () =>
  pick([{ op: 'cancel' }, { op: 'cancel' }, { op: 'reschedule', ...soon() }, newSchedule(0.1)]);

/** Later sequence numbers commit meanwhile. */
async function hold() {
  const place = holds.find(({ isTaken }) => !isTaken);
  if (!place) return;
  place.isTaken = true;
  await sleep(between(0, place.mostMs), undefined, stopping).catch(() => {});
  place.isTaken = false;
}

async function transact(topic, ids, writes) {
  const end = newEnd();
  if (end === 'COMMIT') owed--;
  const plan = { topic, ids, writes, end, hold: chance(0.05) ? hold : undefined };
  if (await transactions.transact(plan)) confirmed++;
}

/** The life of one id, or of a list and then its first id. No other process writes on them. */
async function story() {
  const topic = pick(TOPICS);
  const ids = Array.from({ length: chance(0.02) ? MANY : 1 }, newId);
  let n = 0;
  const numbered = (...writes) => writes.map((write) => ({ ...write, n: n++ }));
  const changes = (probability) =>
    chance(probability) ? [newChange(), ...changes(probability)] : [];

  const later = changes(0.35);
  const first = [newSchedule(later.length > 0 ? 0.4 : 0), ...changes(ids.length > 1 ? 0 : 0.05)];
  await transact(topic, ids, numbered(...first));
  for (const change of later) {
    if (chance(0.6)) await sleep(between(0, 600));
    await transact(topic, [ids[0]], numbered(change, ...changes(0.15)));
  }
}

/** Holding the transaction open lets faults, and repeats, arrive before its outcome. */
async function receive(id) {
  const end = newEnd();
  const hold = () => sleep(between(0, 50));
  if (await transactions.credit({ id, end, hold })) process.send({ answered: id });
}

const open = new Set();
function start(promise) {
  const work = promise.then(() => open.delete(work));
  open.add(work);
}

let perSecond = 0;
let lastTickMs = performance.now();
const ticker = setInterval(() => {
  const nowMs = performance.now();
  owed += (perSecond * Math.min(nowMs - lastTickMs, 500)) / 1000;
  lastTickMs = nowMs;
  while (owed > 0 && open.size < MAX_OPEN_STORIES) start(story());
  owed = Math.min(owed, 0);
  process.send({ confirmed });
  confirmed = 0;
}, TICK_MS);

obey({
  pace: (value) => (perSecond = value),
  event: (id) => start(receive(id)),
  async stop() {
    clearInterval(ticker);
    stopping.abort();
    await Promise.all(open);
    await transactions.close();
    await app.close();
    process.exit(0);
  },
});
