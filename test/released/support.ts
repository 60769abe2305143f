import * as today from 'nestjs-delay-queue';
import { bootApp } from '../support/app.js';
import { decorate } from '../support/decorate.mjs';
import { importRelease, RELEASES } from '../support/released.mjs';
import { TOPIC } from '../support/scripted.js';
import { useRedis } from '../support/use-redis.js';
import { deferred, inbox, until } from '../support/waiting.js';

const releases = await Promise.all(RELEASES.map(importRelease));

/** Each release with today's code, both ways round: a title, then the two libraries. */
export const PAIRS = releases.flatMap((release, at) => {
  const name = RELEASES[at].slice(0, 7);
  return [
    [`${name} first, today's code second`, release, today],
    [`today's code first, ${name} second`, today, release],
  ];
});

/** Each release: its name, then its library. */
export const RELEASED = releases.map((release, at) => [RELEASES[at].slice(0, 7), release]);

/** With `maxSize`, the handler is one of batches. */
export function handlerProvider({ OnDelayed, OnDelayedBatch }, handle, options) {
  class Handler {
    handle(payload, message) {
      return handle(payload, message);
    }
  }
  const decorator = options?.maxSize ? OnDelayedBatch : OnDelayed;
  return decorate(Handler, 'handle', decorator(TOPIC, options));
}

/** Gives a test file one Redis, and ways to start apps of either library on it. */
export function useApps() {
  const redis = useRedis();

  async function start(library, options = {}, providers = []) {
    // With no `recheck`, a wake-up that one side misreads fails the test.
    const settings = redis.options({ recheck: false, shutdownTimeout: 200, ...options });
    const imports = [library.DelayQueueModule.forRoot(settings)];
    const { app, logs, close } = await bootApp({ imports, providers });
    const queue = app.get(library.DelayQueueService);
    return {
      queue,
      logs,
      close,
      admin: app.get(library.DelayQueueAdmin),
      duplicates: app.get(library.DuplicateCheckerService),
      /** Resolves once `get` shows the id in that state; `undefined` is gone. */
      reaches: (id, state) => until(async () => (await queue.get(TOPIC, id))?.state === state),
    };
  }

  /** An app whose handler's calls stay open until the test ends each with `resolve` or `reject`. */
  async function startConsumer(library, handlerOptions = {}, options = {}) {
    const calls = inbox();
    const handle = (payload, message) => {
      const { promise, resolve, reject } = deferred();
      calls.push({ payload, message, resolve, reject });
      return promise;
    };
    const provider = handlerProvider(library, handle, handlerOptions);
    return { ...(await start(library, options, [provider])), calls };
  }

  const formatOf = (topic = TOPIC) => redis.client.hget(`dq:{${topic}}:meta`, 'format');

  return { redis, start, startConsumer, formatOf };
}
