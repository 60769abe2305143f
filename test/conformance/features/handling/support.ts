import { handler, startApp } from '../../../support/app.js';
import { freeze } from '../../../support/scripted.js';
import { deferred, inbox } from '../../../support/waiting.js';
import { boom, listen } from '../support.js';

export const HOUR_MS = 3_600_000;
/** What makes a message go through each stored format's scripts. */
export const PLACEMENTS = [
  ['with no groups', {}],
  ['in a group', { group: 'g' }],
];

export const startWith = async (options, more, ...providers) =>
  startApp({ ...(await options()), ...more }, providers);

/**
 * Boots an app whose handler of `t` has one attempt, and does as each payload says: `'die'`, `'hold'`
 * until `release()`, or else succeed. `die` and `succeed` resolve once the store has the ending.
 */
export async function startEndings(options, settings, ...providers) {
  const [held, released] = [inbox(), deferred()];
  const handle = async (payload, message) => {
    if (payload === 'die') boom();
    if (payload !== 'hold') return;
    held.push(message);
    await released.promise;
  };
  const app = await startApp(await options(), [
    handler('t', handle, { retry: false, ...settings }),
    ...providers,
  ]);
  const [deaths, successes] = [listen(app.queue, 'dead'), listen(app.queue, 'completed')];
  const ending = (payload, events) => async (id, more?) => {
    const result = await app.queue.schedule('t', payload, { id, ...more });
    await events.next();
    return result;
  };
  return {
    ...app,
    held,
    release: released.resolve,
    deaths,
    successes,
    die: ending('die', deaths),
    succeed: ending('succeed', successes),
  };
}

/** A handler's body that blocks its process past a lease of 100 ms, and then heeds its signal. */
export async function loseLease(_, { signal }) {
  freeze(120);
  if (!signal.aborted) await new Promise((end) => signal.addEventListener('abort', end));
}
