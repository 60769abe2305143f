import { AsyncLocalStorage } from 'node:async_hooks';
import { RetryAfterError } from 'nestjs-delay-queue';
import { closeApps, deadHandler, handler } from '../support/app.js';
import { START, startVirtualApp } from '../support/virtual-app.js';

const MINUTE_MS = 60_000;
const minute = (n) => new Date(Date.parse(START) + n * MINUTE_MS);
const fail = () => Promise.reject(new Error('boom'));

afterEach(closeApps);

/** `calls` lists each call of the handler of `t` as `<payload>@<minute>`. */
async function start(settings?, body?, others = [], options = undefined) {
  const calls = [];
  const handle = (payload, message) => {
    calls.push(`${payload}@${app.elapsedMs() / MINUTE_MS}`);
    return body?.(message);
  };
  const app = await startVirtualApp([handler('t', handle, settings), ...others], { options });
  return { ...app, calls };
}

describe('under the test clock', () => {
  it('a message with no delay runs without the clock moving', async () => {
    const { queue, tester, calls } = await start();
    expect((await queue.schedule('t', 'a')).dueAt).toEqual(minute(0));
    await tester.advance(0);
    expect(calls).toEqual(['a@0']);
  });

  it('a debounce runs at its cap, then begins anew, and runs early once the calls stop', async () => {
    const { queue, tester, calls } = await start();
    for (let n = 0; n < 12; n++) {
      await queue.schedule('t', n, { id: 'a', delay: '2m', maxWait: '5m' });
      await tester.advance('1m');
    }
    await tester.advance('1h');
    expect(calls).toEqual(['4@5', '9@10', '11@13']);
  });

  it('pauses follow RetryAfterError and a function', async () => {
    const errors = [
      new RetryAfterError('5m'),
      new RetryAfterError(minute(20)),
      new Error('x'),
      new Error('y'),
    ];
    const retry = (attempt) => attempt < 4 && attempt * MINUTE_MS;
    const { queue, tester, calls } = await start({ retry }, () => Promise.reject(errors.shift()));
    await queue.schedule('t', 'a', { id: 'a' });
    await tester.advance('1d');
    expect(calls).toEqual(['a@0', 'a@5', 'a@20', 'a@23']);
    expect(await queue.get('t', 'a')).toMatchObject({ state: 'dead', lastError: 'y' });
  });

  it('`advance` awaits a notice, which gets twenty attempts where messages get one', async () => {
    const { queue, tester } = await start({}, fail, [deadHandler('t', fail)], {
      handlerDefaults: { retry: false },
    });
    await queue.schedule('t', 1, { id: 'a' });
    await tester.advance(0);
    expect(tester.failures).toMatchObject(Array(2).fill({ topic: 't', id: 'a', attempt: 1 }));
    await tester.advance('1y');
    expect(tester.failures).toHaveLength(1 + 20);
  });

  it('dead letters and endings expire to the millisecond', async () => {
    const settings = { retry: false, keepDead: { for: '1h' }, history: { for: '2h' } };
    const { queue, admin, tester } = await start(settings, fail);
    await queue.schedule('t', 1, { id: 'a', delay: '1m' });
    await tester.advanceTo(+minute(61) - 1);
    expect(await queue.get('t', 'a')).toMatchObject({ state: 'dead' });
    await tester.advance(1);
    expect(await queue.get('t', 'a')).toBeUndefined();
    await tester.advanceTo(+minute(121) - 1);
    const times = { dueAt: minute(1), startedAt: minute(1), endedAt: minute(1) };
    expect(await admin.history('t', 'a')).toEqual({
      outcome: 'dead',
      ...times,
      attempt: 1,
      error: 'boom',
    });
    await tester.advance(1);
    expect(await admin.history('t', 'a')).toBeUndefined();
  });

  it('`handlers`, `setConcurrency` and `context` apply', async () => {
    const storage = new AsyncLocalStorage();
    const context = {
      capture: () => storage.getStore(),
      run: (fields, next) => storage.run(fields, next),
    };
    const options = { context, handlers: { t: { rateLimit: { max: 1, per: '1m' } } } };
    const tenants = [];
    const { queue, tester, calls } = await start(
      {},
      () => tenants.push(storage.getStore()),
      [],
      options,
    );
    queue.setConcurrency('t', 1);
    await storage.run({ tenant: 'a' }, () => queue.schedule('t', 'a'));
    await queue.schedule('t', 'b');
    await storage.run({ tenant: 'test' }, () => tester.advance('1h'));
    expect([calls, tenants]).toEqual([
      ['a@0', 'b@1'],
      [{ tenant: 'a' }, undefined],
    ]);
  });

  it.each([
    [{ every: '10m', startAt: minute(5), endAt: minute(25) }, [5, 15, 25]],
    [{ every: '10m', startAt: minute(0), endAt: +minute(20) - 1 }, [0, 10]],
    [{ every: '10m', startAt: minute(-25), endAt: minute(20) }, [5, 15]],
    [{ every: '10m', endAt: minute(20) }, [10, 20]],
    [{ cron: '*/10 * * * *', startAt: minute(0), endAt: minute(20) }, [0, 10, 20]],
    [{ cron: '*/10 * * * *', startAt: minute(11), endAt: minute(39) }, [20, 30]],
  ])('the series %j fires at %j', async (rule, minutes) => {
    const { queue, tester, calls } = await start({ repeat: { ...rule, payload: 'declared' } });
    await queue.repeat('t', 'called', { id: 's', ...rule });
    await tester.advance('1d');
    expect(calls.sort()).toEqual(minutes.flatMap((n) => [`called@${n}`, `declared@${n}`]).sort());
    expect(await tester.pending('t')).toEqual([]);
  });

  it('a handler that extends its own series at its start runs once', async () => {
    let days = 1;
    const declare = () =>
      app.queue.repeat('t', 's', {
        id: 's',
        every: '1h',
        startAt: minute(0),
        endAt: minute(1440 * days++),
      });
    const app = await start({}, declare);
    await declare();
    await app.tester.advance('1h');
    expect(app.calls).toEqual(['s@0', 's@60']);
  });

  it('a `startAt` of a moment ago still fires first', async () => {
    const { queue } = await start();
    const firstOf = async (agoMs) =>
      (await queue.repeat('t', 1, { id: agoMs, every: '1h', startAt: minute(0) - agoMs })).dueAt -
      minute(0);
    expect([await firstOf(999), await firstOf(1000)]).toEqual([-999, 3_600_000 - 1000]);
  });

  it('occurrences that were missed become one, with the earliest time on every retry, even after `endAt`', async () => {
    const times = [];
    const note = ({ occurrenceAt, attempt }) => (times.push(occurrenceAt), attempt === 1 && fail());
    const repeat = { every: '10m', endAt: minute(60), payload: 's' };
    const { admin, tester, calls } = await start({ repeat, retry: ['1m'] }, note);
    for (const resumeAt of [30, 90]) {
      await admin.pause('t');
      await tester.advanceTo(minute(resumeAt));
      await admin.resume('t');
      await tester.advance('5m');
    }
    await tester.advance('1d');
    expect(calls).toEqual(['s@30', 's@31', 's@90', 's@91']);
    expect(times).toEqual([10, 10, 40, 40].map(minute));
  });
});
