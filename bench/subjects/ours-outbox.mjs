import { importIntegration } from '../../test/support/integration-builds.mjs';
import { boot } from './ours.mjs';

const { DelayQueueOutbox, DelayQueueOutboxModule } = await importIntegration(
  process.env.BENCH_BUILD,
  'outbox',
);

const TOPIC = 'orders';

export async function bootOutbox({ port, postgres, mysql }, relay, handlers = []) {
  const modules = [
    DelayQueueOutboxModule.forRoot({ ...(mysql ? { mysql } : { postgres }), relay }),
  ];
  const app = await boot({ redis: { host: '127.0.0.1', port } }, handlers, [], modules);
  const outbox = app.get(DelayQueueOutbox);
  return {
    outbox,
    enqueue: (tx, id, payload, delay = 0) => outbox.schedule(tx, TOPIC, payload, { id, delay }),
    pending: async () => (await app.admin.counts(TOPIC)).pending,
  };
}

export const startWorker = (servers, handle) =>
  bootOutbox(servers, true, [{ topic: TOPIC, handle }]);

export const startProducer = (servers) => bootOutbox(servers, false);
