import { ModulesContainer } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import {
  DelayQueueAdmin,
  DelayQueueModule,
  DelayQueueService,
  DuplicateCheckerService,
  OnDead,
  OnDelayed,
  OnDelayedBatch,
} from 'nestjs-delay-queue';
import { decorate } from './decorate.mjs';

function provider(decorator, handle) {
  class Handler {
    handle(...args) {
      return handle(...args);
    }
  }
  return decorate(Handler, 'handle', decorator);
}

/** A provider whose one method is `@OnDelayed(topic, options)`. */
export const handler = (topic, handle, options?) => provider(OnDelayed(topic, options), handle);
export const batchHandler = (topic, handle, options) =>
  provider(OnDelayedBatch(topic, options), handle);
export const deadHandler = (topic, handle) => provider(OnDead(topic), handle);

/** Nest 10 warns of its own slowness on a busy machine, and most servers here keep nothing on disk. */
const ROUTINE = /is taking .* to serialize|has no append-only file/;

/** A Nest logger that keeps its lines as `{ level, text }`. Nest has one logger for all apps. */
export function recordingLogger(ignored = ROUTINE) {
  const lines = [];
  const record = (level) => (text) => {
    if (!ignored.test(text)) lines.push({ level, text: String(text) });
  };
  return { lines, log: record('log'), warn: record('warn'), error: record('error') };
}

const running = new Set();

/**
 * Boots an app from any module metadata. `closeApps` closes it. `override` may change the testing
 * module's builder, and `start` turns the compiled module into a running app.
 */
export async function bootApp(metadata, { logger = recordingLogger(), override, start } = {}) {
  const builder = Test.createTestingModule(metadata).setLogger(logger);
  const module = await (override?.(builder) ?? builder).compile();
  const app = await Promise.resolve(start?.(module, logger) ?? module.init()).catch(
    async (error) => {
      // Nest cannot close an app whose own hook failed the boot, and by then the queue has connected.
      const providers = [...module.get(ModulesContainer).values()].flatMap((one) => [
        ...one.providers.values(),
      ]);
      await providers.find(({ name }) => name === 'Lifecycle')?.instance.onApplicationShutdown();
      throw error;
    },
  );
  running.add(app);
  return { app, logs: logger.lines, close: () => (running.delete(app), app.close()) };
}

/** Boots an app with the module and these providers. `more` is for `bootApp`, or is metadata. */
export async function startApp(options, providers = [], more = {}) {
  const { imports = [], controllers = [], ...bootOptions } = more;
  const booted = await bootApp(
    { imports: [DelayQueueModule.forRoot(options), ...imports], providers, controllers },
    bootOptions,
  );
  const { app } = booted;
  return {
    ...booted,
    queue: app.get(DelayQueueService),
    admin: app.get(DelayQueueAdmin),
    duplicates: app.get(DuplicateCheckerService),
  };
}

/** A `start` for `bootApp`: an HTTP app on a free loopback port. */
export async function listen(module, logger) {
  const app = module.createNestApplication({ logger, forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
  return app;
}

export async function closeApps() {
  const apps = [...running];
  running.clear();
  await Promise.all(apps.map((app) => app.close()));
}
