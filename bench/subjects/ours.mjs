import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { decorate } from '../../test/support/decorate.mjs';
import { importBuild } from '../builds.mjs';

// In the environment, so that the processes which a trial starts run the same build.
const { DelayQueueAdmin, DelayQueueModule, DelayQueueService, DuplicateCheckerService, OnDelayed } =
  await importBuild(process.env.BENCH_BUILD);

/**
 * Boots a Nest app with default options. A handler is `{ topic, handle }` and its options.
 * `others` are further providers, and `modules` further imports.
 */
export async function boot(options, handlers = [], others = [], modules = []) {
  const providers = handlers.map(({ topic, handle, ...handlerOptions }) => {
    class Handler {
      handle(payload, message) {
        return handle(message.id, payload, message);
      }
    }
    return decorate(Handler, 'handle', OnDelayed(topic, handlerOptions));
  });
  class AppModule {}
  Module({
    imports: [DelayQueueModule.forRoot(options), ...modules],
    providers: [...providers, ...others],
  })(AppModule);
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error', 'warn'] });
  return {
    queue: app.get(DelayQueueService),
    admin: app.get(DelayQueueAdmin),
    duplicates: app.get(DuplicateCheckerService),
    get: (token) => app.get(token),
    close: () => app.close(),
  };
}

/** Without a port, the memory store. `modules` are further imports. */
export async function open(port, topic, modules = []) {
  const options = port ? { redis: { host: '127.0.0.1', port } } : { store: 'memory' };
  const { queue, admin, close } = await boot(options, [], [], modules);
  return {
    schedule: (id, payload, delay) => queue.schedule(topic, payload, { id, delay }),
    scheduleMany: (ids, payload, delay) =>
      queue.scheduleMany(
        topic,
        ids.map((id) => ({ id, payload, delay })),
      ),
    reschedule: (id, delay) => queue.reschedule(topic, id, { delay }),
    cancel: (id) => queue.cancel(topic, id),
    dueAtMs: async (id) => (await queue.get(topic, id)).dueAt.getTime(),
    async count() {
      const { pending, running, dead } = await admin.counts(topic);
      return pending + running + dead;
    },
    consume: (concurrency, handle) => boot(options, [{ topic, concurrency, handle }], [], modules),
    consumeWithProgress(concurrency, work) {
      const handle = (id, payload, message) => work(id, payload, message.progress);
      return boot(options, [{ topic, concurrency, handle }], [], modules);
    },
    progressOf: async (id) => (await queue.get(topic, id)).progress,
    endingOf: (id) => admin.history(topic, id),
    /** Handles the topic. `call` schedules a message, and resolves to its handler's result. */
    async serve(concurrency, handle) {
      const history = { for: '1h', result: true };
      const consumer = await boot(options, [{ topic, concurrency, history, handle }], [], modules);
      async function call(id, payload) {
        await queue.schedule(topic, payload, { id });
        return (await queue.wait(topic, id)).result;
      }
      return { call, close: consumer.close };
    },
    close,
  };
}
