import { startApp } from '../support/app.js';
import { startProxy } from '../support/proxy.mjs';
import { until } from '../support/waiting.js';
import {
  afterTest,
  cleanUp,
  SLACK_MS,
  startRig,
  timed,
  TIMEOUT_MS,
  UNKNOWN,
} from './support/rig.js';

const ID = 'target';
const pending = ({ queue }) => queue.schedule('jobs', 'old', { id: ID, delay: '1h' });
const taken = async ({ queue }) => {
  await queue.schedule('jobs', 'old', { id: ID, delay: 0 });
  return queue.take('jobs');
};
const exists = async ({ queue }) => !!(await queue.get('jobs', ID));
const isGone = async (app) => !(await exists(app));
const hasKey = (kind) => async (_, keysOf) => (await keysOf(kind)).length > 0;

/** `answer` is what the call gives when it is the first to apply. */
const WRITES = {
  schedule: {
    call: ({ queue }) => queue.schedule('jobs', 'new', { id: ID, delay: '1h' }),
    answer: expect.objectContaining({ status: 'created' }),
    isApplied: exists,
  },
  scheduleMany: {
    call: ({ queue }) => queue.scheduleMany('jobs', [{ id: ID, payload: 'new', delay: '1h' }]),
    answer: [expect.objectContaining({ status: 'created' })],
    isApplied: exists,
  },
  repeat: {
    call: ({ queue }) => queue.repeat('jobs', 'new', { id: ID, every: '1h' }),
    answer: expect.objectContaining({ status: 'created' }),
    isApplied: exists,
  },
  cancel: {
    prepare: pending,
    call: ({ queue }) => queue.cancel('jobs', ID),
    answer: 'cancelled',
    isApplied: isGone,
  },
  reschedule: {
    prepare: pending,
    call: ({ queue }) => queue.reschedule('jobs', ID, { at: '2100-01-01T00:00:00Z' }),
    answer: 'rescheduled',
    isApplied: async ({ queue }) => (await queue.get('jobs', ID)).dueAt.getUTCFullYear() === 2100,
  },
  ack: { prepare: taken, call: (_, message) => message.ack(), answer: true, isApplied: isGone },
  fail: {
    prepare: taken,
    call: (_, message) => message.fail(new Error('no')),
    answer: true,
    isApplied: async ({ queue }) => (await queue.get('jobs', ID)).state === 'pending',
  },
  forget: {
    prepare: ({ duplicates }) => duplicates.isDuplicate(ID),
    call: ({ duplicates }) => duplicates.forget(ID),
    answer: true,
    isApplied: async (_, keysOf) => (await keysOf('seen')).length === 0,
  },
  isDuplicate: {
    call: ({ duplicates }) => duplicates.isDuplicate(ID),
    answer: false,
    isApplied: hasKey('seen'),
    findsItsAnswer: true,
  },
  once: {
    call: ({ duplicates }) => duplicates.once(ID, () => 'value'),
    answer: { value: 'value', duplicate: false },
    isApplied: hasKey('once'),
    findsItsAnswer: true,
  },
};

const FAULTS = {
  async 'cannot land once it has rejected, however soon its stalled request arrives'(scene) {
    const stall = scene.proxy.stallRequests(ID, { once: true });

    const { error, tookMs } = await timed(scene.call);
    stall.release();

    expect(error).toMatchObject(UNKNOWN);
    expect(tookMs).toBeGreaterThanOrEqual(TIMEOUT_MS);
    expect(tookMs).toBeLessThan(TIMEOUT_MS + SLACK_MS);
    // The stalled request reaches Redis ahead of the end of its connection.
    const connection = await stall.hit;
    await connection.closed;
    expect(await scene.isApplied()).toBe(false);
  },

  async 'gives no wrong answer when its reply is lost'({ proxy, call, isApplied }, write) {
    proxy.cutAtReply(ID, { once: true });

    const { value, error } = await timed(call);

    if (write.findsItsAnswer) expect({ value, error }).toEqual({ value: write.answer });
    else expect(error).toMatchObject(UNKNOWN);
    expect(await isApplied()).toBe(true);
  },

  async 'replaces a silently dead connection, and can then be repeated'(scene, write) {
    const silence = scene.proxy.goSilent(ID, { once: true });

    await expect(scene.call()).rejects.toMatchObject(UNKNOWN);

    const connection = await silence.hit;
    await until(() => !connection.isOpen);
    expect(await scene.call()).toEqual(write.answer);
    expect(await scene.isApplied()).toBe(true);
  },
};

/** Gives a write an app, a proxy and a prefix of its own. */
async function setScene({ redis, client, direct }, prefix) {
  const write = WRITES[prefix];
  const proxy = await startProxy(redis.port);
  afterTest(proxy.stop);
  const app = await startApp({ ...direct, prefix, redis: proxy.url });
  const observer = await startApp({ ...direct, prefix });
  const prepared = await write.prepare?.(app);
  // So that the call under test is alone on the connection.
  await app.queue.schedule('jobs', 'other', { delay: '1h' });
  await app.admin.topics();
  return {
    proxy,
    call: () => write.call(app, prepared),
    isApplied: () => write.isApplied(observer, (kind) => client.keys(`${prefix}:${kind}:*`)),
  };
}

// Each waits for `commandTimeout` to pass, so they all wait together.
describe.each(Object.entries(FAULTS))('a write %s', (_, play) => {
  const names = Object.keys(WRITES);
  let outcomes;

  beforeAll(async () => {
    const rig = await startRig();
    const scenes = [];
    for (const name of names) scenes.push(await setScene(rig, name));
    outcomes = await Promise.allSettled(scenes.map((scene, at) => play(scene, WRITES[names[at]])));
  });
  afterAll(cleanUp);

  it.each(names)('%s', (name) => {
    expect(outcomes[names.indexOf(name)]).toEqual({ status: 'fulfilled' });
  });
});
