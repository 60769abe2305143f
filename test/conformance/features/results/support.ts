import { startScripted, TOPIC } from '../../../support/scripted.js';

export const KEEP_ALL = { history: { for: '1h', result: true, payload: true } };
export const A_DATE = expect.any(Date);
/** More than an ending may take to come along with its news. */
export const LARGE = 'x'.repeat(20_000);

export const invalid = (text) => ({
  code: 'INVALID_ARGUMENT',
  message: expect.stringContaining(text),
});

export const warnings = ({ logs }) =>
  logs.filter(({ level }) => level === 'warn').map(({ text }) => text);

/** Starts a `wait`, and resolves once the store has seen it. `ended` gives its entry or its error. */
export async function startWaiting({ queue }, id, options?) {
  const ended = queue.wait(TOPIC, id, options).catch((error) => error);
  // Calls on an id keep their order.
  await queue.get(TOPIC, id);
  return { ended };
}

/** As `startScripted`, with one attempt, and a history that keeps results and payloads. */
export async function startKeeping(options, settings?) {
  const app = await startScripted(options, { retry: false, ...KEEP_ALL, ...settings });
  return {
    ...app,
    /** Schedules an id, and resolves to its call. */
    async begin(id, more?) {
      await app.queue.schedule(TOPIC, 'given', { id, ...more });
      return app.calls.next();
    },
    /** Runs an id, whose call returns the value or throws the error. Resolves to its entry. */
    async end(id, value?, more?) {
      await app.queue.schedule(TOPIC, 'given', { id, ...more });
      (await app.calls.next())[value instanceof Error ? 'reject' : 'resolve'](value);
      await app.settled();
      return app.admin.history(TOPIC, id);
    },
  };
}
