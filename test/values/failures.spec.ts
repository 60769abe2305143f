import { NonRetryableError } from 'nestjs-delay-queue';
import { closeApps, handler, startApp } from '../support/app.js';
import { freePort } from '../support/ports.mjs';
import { until } from '../support/waiting.js';

afterEach(closeApps);

/** Runs a message to its death, and resolves to its `lastError` and the lines about it. */
async function fail(handle, retry = false, options = {}) {
  const provider = handler('t', (payload) => handle(app.queue, payload), { retry });
  const app = await startApp({ store: 'memory', ...options }, [provider]);
  await app.queue.schedule('t', 'payload', { id: 'a', delay: 0 });
  await until(() => app.logs.some(({ level }) => level === 'error'));
  const lines = app.logs.map(({ text }) => text).filter((text) => text.includes('failed on'));
  return { lines, lastError: (await app.queue.get('t', 'a')).lastError };
}

const lastErrorOf = async (error) => (await fail(() => Promise.reject(error))).lastError;
const wrap = (message, cause) => new Error(message, { cause });

it('gives the cause of a refused fetch', async () => {
  const port = await freePort();
  const { lastError, lines } = await fail(() => fetch(`http://127.0.0.1:${port}/`), [0, 0]);

  expect(lastError).toBe(`fetch failed: connect ECONNREFUSED 127.0.0.1:${port}`);
  expect(lines).toHaveLength(3);
  for (const line of lines) expect(line).toContain(lastError);
});

// Not with `fetch`, whose error has no stack on Node 24.
it('gives a stack at the first failure only', async () => {
  function callPartner() {
    throw wrap('no answer', new Error('refused'));
  }
  const { lines } = await fail(callPartner, [0, 0]);

  expect(lines[0]).toMatch(/Retrying in 0 ms\.\n {4}at /);
  expect(lines[0]).toContain('callPartner');
  expect(lines[1]).not.toContain('\n');
});

it.each([
  ['a chain', wrap('a', wrap('b', 'c')), 'a: b: c'],
  ['a wrapper that quotes its cause', wrap('sync: down', wrap('down', 'why')), 'sync: down: why'],
  [
    'several causes',
    wrap('failed', new AggregateError([new Error('v6'), new Error('v4')])),
    'failed: AggregateError: v6: v4',
  ],
  ['a NonRetryableError', new NonRetryableError('gone', { cause: new Error('410') }), 'gone: 410'],
  ['a cause that is data', wrap('refused', { name: 'Ann', message: 'hunter2' }), 'refused'],
  ['a cause that is its own', ((error) => (error.cause = error))(new Error('loop')), 'loop'],
  [
    'a cause that cannot be read',
    Object.defineProperty(new Error('odd'), 'cause', { get: () => JSON.parse('{') }),
    'odd',
  ],
])('records %s', async (_, error, expected) => {
  expect(await lastErrorOf(error)).toBe(expected);
});

it('keeps the cause of a long message within the limit', async () => {
  const lastError = await lastErrorOf(wrap('x'.repeat(5000), new Error('the real cause')));
  expect(lastError).toMatch(/^x+: the real cause$/);
  expect(lastError.length).toBeLessThanOrEqual(1000);
});

it("leaves out the cause of the library's own error, which may quote a payload", async () => {
  const serializer = {
    serialize(value) {
      if (value !== 'payload') throw new Error(`Cannot write ${value}`);
      return value;
    },
    deserialize: String,
  };
  const scheduleAnother = (queue) => queue.schedule('other', 'hunter2', { delay: 0 });
  const { lastError, lines } = await fail(scheduleAnother, [0], { serializer });
  expect(lastError).toContain('`serializer.serialize` threw');
  expect([lastError, ...lines].join()).not.toContain('hunter2');
});

it('lets no message forge a frame of the stack', async () => {
  const error = new Error('bad\n    at forged \u001b[2J');
  const { lines } = await fail(() => Promise.reject(error), [0]);
  expect(lines[0]).not.toMatch(/^ {4}at forged/m);
  error.message = 'changed';
  expect((await fail(() => Promise.reject(error), [0])).lines[0]).not.toContain('\u001b');
});
