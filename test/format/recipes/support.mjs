import 'reflect-metadata';
import { pathToFileURL } from 'node:url';
import { NestFactory } from '@nestjs/core';
import { decorate, moduleOf } from '../../support/decorate.mjs';
import { buildRelease, importRelease } from '../../support/released.mjs';
import { until } from '../../support/waiting.mjs';

export const CONTEXT = { capture: () => ({ tenant: '店/"1' }), run: (_, next) => next() };

export function boom() {
  throw new Error('broken');
}

/** What a recipe is given for each commit: its exports, and ways to start its apps on one Redis. */
export async function openBuild(commit, url, client) {
  const library = await importRelease(commit);
  const open = new Set();

  async function start(options = {}, { imports: more = [], ...metadata } = {}) {
    const imports = [library.DelayQueueModule.forRoot({ redis: url, ...options }), ...more];
    const create = metadata.controllers ? 'create' : 'createApplicationContext';
    const root = moduleOf({ imports, ...metadata });
    const app = await NestFactory[create](root, { logger: false, abortOnError: false });
    open.add(app);
    const queue = app.get(library.DelayQueueService);
    return {
      app,
      queue,
      admin: app.get(library.DelayQueueAdmin),
      duplicates: app.get(library.DuplicateCheckerService),
      close: () => (open.delete(app), app.close()),
      /** Resolves once what `get` shows of the id passes the check. */
      shows: (topic, id, check) => until(async () => check((await queue.get(topic, id)) ?? {})),
    };
  }

  function startWith(decorator, handle = () => {}) {
    class Handler {
      handle(...args) {
        return handle(...args);
      }
    }
    return start({}, { providers: [decorate(Handler, 'handle', decorator)] });
  }

  async function startWithOutbox(options, outboxOptions) {
    const entry = new URL('integrations/outbox/index.js', pathToFileURL(buildRelease(commit)));
    const { DelayQueueOutbox, DelayQueueOutboxModule } = await import(entry.href);
    const started = await start(options, {
      imports: [DelayQueueOutboxModule.forRoot(outboxOptions)],
    });
    return { ...started, outbox: started.app.get(DelayQueueOutbox) };
  }

  return {
    library,
    client,
    start,
    startWithOutbox,
    startHandler: (topic, options, handle) => startWith(library.OnDelayed(topic, options), handle),
    startDeadHandler: (topic) => startWith(library.OnDead(topic)),
    metaOf: (topic) => client.hgetall(`dq:{${topic}}:meta`),
    close: () => Promise.all([...open].map((app) => app.close())),
  };
}
