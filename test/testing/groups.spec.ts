import { batchHandler, closeApps, handler } from '../support/app.js';
import { startVirtualApp } from '../support/virtual-app.js';

const MINUTE_MS = 60_000;

afterEach(closeApps);

/** `calls` lists each call as `<payloads>@<minute>`. The payloads in `failOnce` fail once. */
async function start(makeHandler, settings, failOnce = []) {
  const [calls, failing] = [[], new Set(failOnce)];
  const handle = (given) => {
    const payloads = Array.isArray(given) ? given.map(({ payload }) => payload) : [given];
    calls.push(`${payloads.join('+')}@${app.elapsedMs() / MINUTE_MS}`);
    if (failing.delete(payloads[0])) throw new Error('again');
  };
  const app = await startVirtualApp([makeHandler('t', handle, settings)]);
  /** A payload's first letter is its group. */
  const add = (payloads, delay, priority?) =>
    app.queue.scheduleMany(
      't',
      payloads.map((payload) => ({ payload, group: payload[0], delay, priority })),
    );
  return { ...app, calls, add };
}

describe('under the test clock', () => {
  it('groups take turns, and `pending` shows them in due order', async () => {
    const { add, calls, tester } = await start(handler, {});
    await add(['a1', 'a2'], '1m');
    await add(['a0'], '1m', 1);
    await add(['b1'], '1m');
    await add(['c1'], '30s', 5);
    expect((await tester.pending('t'))[0]).toMatchObject({ group: 'c', priority: 5 });
    await tester.advance('1m');
    expect(calls).toEqual(['c1@0.5', 'a0@1', 'b1@1', 'a1@1', 'a2@1']);
  });

  it("each group's rate window slides by itself", async () => {
    const perGroup = { rateLimit: { max: 2, per: '10m' } };
    const { add, calls, tester } = await start(handler, { perGroup });
    await add(['a1'], 0);
    await add(['b1', 'b2', 'b3'], '1m');
    await add(['a2', 'a3', 'a4'], '6m');
    await tester.advance('1d');
    expect(calls).toEqual(['a1@0', 'b1@1', 'b2@1', 'a2@6', 'a3@10', 'b3@11', 'a4@16']);
  });

  it("groups share the topic's rate limit by turns, and the consumer sleeps between", async () => {
    const { add, calls, tester } = await start(handler, { rateLimit: { max: 1, per: '1m' } });
    await add(['a1', 'a2', 'a3', 'b1'], 0);
    await tester.advance('1h');
    expect(calls).toEqual(['a1@0', 'b1@1', 'a2@2', 'a3@3']);
  });

  it('an ordered group waits out its retry, and others do not', async () => {
    const settings = { perGroup: { ordered: true }, retry: ['30m'] };
    const { add, calls, tester } = await start(handler, settings, ['a1']);
    await add(['a1', 'a2'], 0);
    await add(['b1'], '5m');
    await tester.advance('1h');
    expect(calls).toEqual(['a1@0', 'b1@5', 'a1@30', 'a2@30']);
  });

  it('a held group does not stop the clock, and runs once it is let go', async () => {
    const { admin, add, calls, tester } = await start(handler, {});
    await admin.limitGroup('t', 'a', { concurrency: 0 });
    await add(['a1', 'b1'], '1m');
    await tester.advance('1h');
    await admin.limitGroup('t', 'a', null);
    await tester.advance(0);
    expect(calls).toEqual(['b1@1', 'a1@60']);
  });

  it("a digest comes ten minutes after its group's first event, and is retried whole", async () => {
    const settings = { maxSize: 10, digest: true, retry: ['3m'] };
    const { add, calls, tester } = await start(batchHandler, settings, ['b1']);
    for (const payload of ['a1', 'b1', 'a2', 'b2', 'a3']) {
      await add([payload], '10m');
      await tester.advance('3m');
    }
    await tester.advance('1h');
    expect(calls).toEqual(['a1+a2@10', 'b1+b2@13', 'b1+b2@16', 'a3@22']);
  });
});
