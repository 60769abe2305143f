import { KEEP_ALL, startWaiting } from '../conformance/features/results/support.js';
import { boom } from '../conformance/features/support.js';
import { closeApps, handler } from '../support/app.js';
import { TOPIC } from '../support/scripted.js';
import { START, startVirtualApp } from '../support/virtual-app.js';

const minute = (n) => new Date(Date.parse(START) + n * 60_000);
const start = (body, ...others) =>
  startVirtualApp([handler(TOPIC, body, { retry: ['5m'], ...KEEP_ALL }), ...others]);

afterEach(closeApps);

describe('under the test clock, `wait`', () => {
  it('ends as `advance` passes the last attempt, with virtual times', async () => {
    const app = await start((payload, { attempt }) => (attempt === 1 ? boom() : payload * 2));
    await app.queue.schedule(TOPIC, 21, { id: 'a', delay: '10m' });
    const { ended } = await startWaiting(app, 'a', { timeout: '1h' });
    await app.tester.advance('1d');
    const times = { dueAt: minute(15), startedAt: minute(15), endedAt: minute(15) };
    expect(await ended).toEqual({
      outcome: 'completed',
      ...times,
      attempt: 2,
      payload: 21,
      result: 42,
    });
  });

  it('times out after 30 virtual seconds', async () => {
    const { queue, tester } = await start(() => {});
    await queue.schedule(TOPIC, 1, { id: 'a', delay: '1h' });
    const codes = [];
    queue.wait(TOPIC, 'a').catch(({ code }) => codes.push(code));
    await tester.advance(29_999);
    expect(codes).toEqual([]);
    await tester.advance(1);
    expect(codes).toEqual(['WAIT_TIMED_OUT']);
  });

  it("works in a handler, for another topic's message", async () => {
    async function parent() {
      const { id } = await queue.schedule(TOPIC, 21);
      return (await queue.wait(TOPIC, id)).result;
    }
    const { queue, admin, tester } = await start((n) => n * 2, handler('parent', parent, KEEP_ALL));
    await queue.schedule('parent', 1, { id: 'p' });
    await tester.advance(0);
    expect(await admin.history('parent', 'p')).toMatchObject({ result: 42 });
  });

  it('is rejected by a close, although the clock stands still', async () => {
    const app = await start(() => {});
    await app.queue.schedule(TOPIC, 1, { id: 'a', delay: '1h' });
    const { ended } = await startWaiting(app, 'a');
    await app.close();
    expect(await ended).toMatchObject({ name: 'QueueClosedError' });
  });
});

it('under the test clock, `progress` is stored with no time passing', async () => {
  const { queue, admin, tester } = await start(async (_, { id, progress }) => {
    await progress({ done: 1 });
    return (await queue.get(TOPIC, id)).progress;
  });
  await queue.schedule(TOPIC, 1, { id: 'a' });
  await tester.advance(0);
  expect(await admin.history(TOPIC, 'a')).toMatchObject({
    result: { done: 1 },
    endedAt: minute(0),
  });
});
