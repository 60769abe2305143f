import { batchHandler, handler, startApp } from '../../../support/app.js';
import { deferred, inbox, until } from '../../../support/waiting.js';
import { dueItems } from '../support.js';

let apps = 0;

export const idle = () => {};
export const hourly = (max) => ({ rateLimit: { max, per: '1h' } });

/** A handler's body whose `calls` each stay open until their `end`, or until `open()`. */
export function gate() {
  const [calls, opened] = [inbox(), deferred()];
  const load = { now: 0, peak: 0 };
  async function hold(first, message) {
    const messages = message ? [message] : first;
    const [{ topic, id }] = messages;
    load.peak = Math.max(load.peak, ++load.now);
    const ended = new Promise((end) => calls.push({ topic, id, messages, end, atMs: Date.now() }));
    await Promise.race([opened.promise, ended]);
    load.now--;
  }
  return { hold, calls, load, open: opened.resolve };
}

/**
 * Boots an app whose pool `p` has these limits. `topics` has the options of each topic's handler,
 * which is in that pool unless they say otherwise. All the handlers share one gate.
 */
export async function startPool(options, limits, topics, more = {}) {
  const { hold, ...gated } = gate();
  const names = Object.keys(topics);
  const providers = Object.entries(topics).map(([topic, own]) =>
    (own.maxSize ? batchHandler : handler)(topic, hold, { pool: 'p', ...own }),
  );
  const [probe, probes] = [`probe-${++apps}`, inbox()];
  const app = await startApp(
    { ...(await options()), shutdownTimeout: 10, ...more, pools: { p: limits, ...more.pools } },
    [...providers, handler(probe, probes.push)],
  );
  const { queue, admin } = app;
  const started = (count) => until(() => gated.calls.items.length >= count);
  return {
    ...app,
    ...gated,
    hold,
    started,
    /** Gives each of these topics `count` due messages. */
    fill: (count, some = names) =>
      Promise.all(some.map((topic) => queue.scheduleMany(topic, dueItems(count)))),
    /** Expects that many calls so far, and no more once a message outside the pool has come and gone. */
    async stopsAt(count) {
      await started(count);
      await queue.schedule(probe, null, { delay: 20 });
      await probes.next();
      expect(gated.calls.items).toHaveLength(count);
    },
    /** How many messages the store has in a state, over all the topics. */
    async total(state) {
      const counts = await Promise.all(names.map((topic) => admin.counts(topic)));
      return counts.reduce((sum, one) => sum + one[state], 0);
    },
    /** How many calls a topic has had. */
    callsOf: (name) => gated.calls.items.filter(({ topic }) => topic === name).length,
  };
}

/** Holds however late any call was: the calls after the first `n * max` are `n` windows past `fromMs`. */
export function expectWindows(calls, fromMs, { max, per }) {
  const times = calls.map(({ atMs }) => atMs - fromMs).sort((a, b) => a - b);
  // The store's clock and the test's may differ by a rounding.
  expect(times.filter((ms, n) => ms + 2 < Math.floor(n / max) * per)).toEqual([]);
}
