import { setTimeout as sleep } from 'node:timers/promises';
import { createApp, obey, useSkewedClock } from './app.mjs';
import { outcomeOf, recordedCalls } from './calls.mjs';
import { openHistory, trueNow } from './history.mjs';
import { hasPoolsAndWaits } from './library.mjs';
import { EXPIRING, GROUPED_TOPICS, LASTING_GROUPS, POOL, SERIES, seededRandom } from './plan.mjs';
import { watchStalls } from './stalls.mjs';
import { waitingStories } from './waiting.mjs';

const TICK_MS = 20;
const MAX_OPEN_STORIES = 3000;
const MANY = 20;
const DEVICES = 500;
/** In a surge, many of them find the one before on their id still unanswered. */
const HEARTBEATS_PER_TICK = { usual: 2, surge: 30 };
const BUSY_ID_TICKS = 5;
const PASSING_GROUPS = { count: 6, lifeMs: 2000 };
const ODD_BEHAVIOURS = ['fail-once', 'fail-once', 'snooze', 'snooze', 'fatal', 'slow'];

const { url, dir, name, seed } = JSON.parse(process.argv[2]);
const random = seededRandom(seed);
const { between, chance, pick } = random;
const record = openHistory(dir, name);
useSkewedClock();
const unwatch = watchStalls(record);
const { app, queue, duplicates } = await createApp(url);

let confirmed = 0;
let ids = 0;
const calls = recordedCalls(queue, record, () => confirmed++);

const newId = () => `${name}-${(ids++).toString(36)}`;
const newTopic = () => (chance(0.25) ? 'batch' : 'plain');
const newDelayMs = () => (chance(0.3) ? 0 : between(1, 800));

/**
 * Every producer draws from the same few groups, most of which change with the time. Nothing touches
 * those again, so one that is stuck or has leaked a count is still so at the end.
 */
function newGroup() {
  if (chance(0.1)) return pick(LASTING_GROUPS);
  return `${Math.floor(trueNow() / PASSING_GROUPS.lifeMs)}-${between(1, PASSING_GROUPS.count)}`;
}

const newGroupedSchedule = (group = newGroup()) => ({
  op: 'schedule',
  delayMs: chance(0.6) ? 0 : between(1, 400),
  behaviour: chance(0.2) ? pick([...ODD_BEHAVIOURS, 'fail-once', 'fail-always']) : undefined,
  placement: { group, priority: chance(0.5) ? between(1, 5) : undefined },
});

function newSchedule(topic) {
  if (GROUPED_TOPICS.includes(topic)) return newGroupedSchedule();
  if (topic === EXPIRING.topic) {
    const behaviour = pick(['fatal', 'fatal', 'fail-always', undefined]);
    return { op: 'schedule', delayMs: between(0, 50), behaviour };
  }
  const behaviour = chance(0.03) && topic !== 'limited' ? pick(ODD_BEHAVIOURS) : undefined;
  return { op: 'schedule', delayMs: newDelayMs(), behaviour };
}

/** The life of one id. No other process calls on it, so its calls have one order. */
async function story(topic) {
  const id = newId();
  let n = 0;
  const call = (fields) => calls.one({ topic, id, n: n++, ...fields });
  const pending = [call(newSchedule(topic))];
  // In a group, a `schedule` among these usually moves the id to another. Where many messages die,
  // they often find a dead letter.
  while (chance([...GROUPED_TOPICS, EXPIRING.topic].includes(topic) ? 0.4 : 0.15)) {
    if (chance(0.6)) await Promise.all([...pending, sleep(between(0, 400))]);
    const next = pick([
      { op: 'cancel' },
      { op: 'reschedule', delayMs: newDelayMs() },
      { ...newSchedule(topic), keep: chance(0.3) },
    ]);
    pending.push(call(next));
  }
  // A stalled write must not land behind this.
  const results = await Promise.all(pending);
  if (results.includes('unknown') && chance(0.5)) await call({ op: 'cancel' });
}

/** A message dies, and its id is used again at once, often while its notice is still there. */
async function overwriteDeadLetter(topic) {
  const id = newId();
  await calls.one({ topic, id, n: 0, ...newSchedule(topic), delayMs: 0, behaviour: 'fatal' });
  for (let looks = 0; looks < 20; looks++) {
    await sleep(25);
    const { state, lastError: error } = (await queue.get(topic, id).catch(outcomeOf)) ?? {};
    if (state !== 'dead') continue;
    await record({ is: 'died', topic, id, error });
    break;
  }
  await calls.one({ topic, id, n: 1, ...pick([{ op: 'cancel' }, newSchedule(topic)]) });
}

function many(topic, length = MANY) {
  const make = () => ({ topic, id: newId(), n: 0, ...newSchedule(topic) });
  return calls.many(topic, Array.from({ length }, make));
}

/** More at once than a group's concurrency and its rate limit let through. */
function floodGroup(topic) {
  const group = newGroup();
  const make = () => ({ topic, id: newId(), n: 0, ...newGroupedSchedule(group) });
  return calls.many(topic, Array.from({ length: MANY / 2 }, make));
}

// Most of these messages are replaced or cancelled, so they do not count towards the run's goal.
const repeatedCalls = recordedCalls(queue, record);
let repeats = 0;
const callAgain = (topic, id, fields) =>
  repeatedCalls.one({ topic, id: `${name}-${id}`, n: repeats++, ...fields });

/** A device pushes its timer forward. It fires if the device is then silent. */
const heartbeat = () =>
  callAgain('heartbeat', `device${between(1, DEVICES)}`, { op: 'schedule', delayMs: 2000 });

/** On a slow link, calls on this id come faster than answers. They must not hold up its neighbour. */
const resetBusyId = () =>
  Promise.all([
    callAgain('busy', 'the-busy-one', { op: 'cancel' }),
    callAgain('busy', 'the-busy-one', { op: 'schedule', delayMs: between(0, 300) }),
    story('busy'),
  ]);

/** Every producer draws from the same few ids, which change with the time. */
async function checkForDuplicate() {
  const id = `${Math.floor(trueNow() / 100)}-${between(0, 3)}`;
  await record({ is: 'check', id });
  const result = await duplicates.isDuplicate(id, { ttl: '7d' }).catch(outcomeOf);
  void record({ is: 'checked', id, result });
}

/** As every replica of an app does, at each boot. */
const declare = (id) => queue.repeat('series', {}, { id, every: SERIES.everyMs }).catch(outcomeOf);

const waiting = waitingStories(repeatedCalls, random, () => perSecond > 0);

/** Bursts that pass the pool's rate limit, and an average that does not. */
function usePool() {
  if (chance(0.008)) for (const topic of POOL.topics) begin(many(topic, POOL.limits.rateLimit.max));
  if (chance(0.1)) begin(story(pick(POOL.topics)));
}

const open = new Set();
function begin(work) {
  open.add(work);
  void work.then(() => open.delete(work));
}

let perSecond = 0;
let lastTickMs = performance.now();
let owed = 0;
let ticks = 0;
let heartbeats = HEARTBEATS_PER_TICK.usual;
const ticker = setInterval(() => {
  const nowMs = performance.now();
  owed += (perSecond * Math.min(nowMs - lastTickMs, 500)) / 1000;
  lastTickMs = nowMs;
  if (open.size >= MAX_OPEN_STORIES) return void (owed = 0);
  while (owed > 0) {
    const isMany = chance(0.02);
    begin(isMany ? many(newTopic()) : story(newTopic()));
    owed -= isMany ? MANY : 1;
  }
  // Bursts that pass the rate limit, and an average that does not.
  if (chance(0.02)) begin(many('limited'));
  if (chance(0.1)) begin(story('limited'));
  for (const topic of GROUPED_TOPICS) {
    if (chance(0.01)) begin(floodGroup(topic));
    if (chance(0.5)) begin(story(topic));
  }
  if (hasPoolsAndWaits && perSecond > 0) {
    usePool();
    if (chance(0.2)) begin(waiting.reuseId(newId()));
    if (chance(0.1)) begin(waiting.giveUp(repeats++));
  }
  if (chance(0.15)) begin(story(EXPIRING.topic));
  if (chance(0.1)) begin(overwriteDeadLetter(pick(['plain', 'grouped', EXPIRING.topic])));
  if (chance(0.02)) begin(declare(pick(SERIES.ids)));
  for (let count = 0; count < heartbeats; count++) begin(heartbeat());
  if (++ticks % BUSY_ID_TICKS === 0) begin(resetBusyId());
  begin(checkForDuplicate());
  begin(checkForDuplicate());
  process.send({ confirmed });
  confirmed = 0;
}, TICK_MS);

// The name under which Redis has its marks.
process.send({ waiterName: queue.context.backend.waits?.processId });
obey({
  pace: (value) => (perSecond = value),
  surge: (isOn) => (heartbeats = HEARTBEATS_PER_TICK[isOn ? 'surge' : 'usual']),
  async stop() {
    clearInterval(ticker);
    await Promise.all(open);
    await app.close();
    await unwatch();
    process.exit(0);
  },
});
