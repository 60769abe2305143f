import { Runtime } from '../../libs/delay-queue/src/module/runtime.js';
import { deadHandler } from '../support/app.js';
import { TOPIC } from '../support/scripted.js';
import { inbox } from '../support/waiting.js';

export const HISTORY = { history: { for: '1h' } };

export const keyOf = (part, topic = TOPIC) => `dq:{${topic}}:${part}`;

/** A topic's keys, without what they all start with. */
export const partsOf = async (client, topic = TOPIC) =>
  (await client.keys(keyOf('*', topic))).map((key) => key.slice(keyOf('', topic).length)).sort();

/** An `@OnDead` provider. `notices` collects what it gets, as `{ payload, ...notice }`. */
export function mourner(topic = TOPIC, handle = () => {}) {
  const notices = inbox();
  const provider = deadHandler(topic, (payload, notice) => {
    notices.push({ payload, ...notice });
    return handle(payload, notice);
  });
  return { notices, provider };
}

const AGE_QUESTIONS = `
for _, field in ipairs({ 'settingsAsked', 'onDeadAsked' }) do
  if redis.call('HEXISTS', KEYS[1], field) == 1 then redis.call('HINCRBY', KEYS[1], field, -2000000) end
end`;

/** Ends the grace period of the questions about a topic's settings. The asker needs a short `recheck`. */
export const ageQuestions = (client) => client.eval(AGE_QUESTIONS, 1, keyOf('meta'));

/** The store itself, for steps at which no app can be made to stop. */
export const storeOf = ({ app }) => app.get(Runtime).backend.queue;

/** Stores settings as a boot would, and leaves no consumer behind. */
export const configure = (app, settings, onDead = false, topic = TOPIC) =>
  storeOf(app).configure(topic, { settings, onDead, mode: 'boot', graceMs: 2000 });

/** Schedules ids, each as its own payload, and ends them in turn with one outcome. */
export async function endAll(app, ids, outcome, more = {}) {
  const store = storeOf(app);
  await app.queue.scheduleMany(
    TOPIC,
    ids.map((id) => ({ id, payload: id, ...more })),
  );
  for (let left = ids.length; left > 0;) {
    const { token, messages } = await store.claim(TOPIC, { max: 500, leaseMs: 60_000 });
    await Promise.all(messages.map(({ id }) => store.settle(TOPIC, id, token, outcome)));
    left -= messages.length;
  }
}

export const DONE = { kind: 'done' };
export const DEAD = { kind: 'dead', error: 'broken' };
