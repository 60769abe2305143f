import { setTimeout as sleep } from 'node:timers/promises';
import { importIntegration } from '../../support/integration-builds.mjs';
import { createApp } from '../app.mjs';
import { DelayQueueService } from '../library.mjs';

const { DelayQueueOutbox, DelayQueueOutboxModule } = await importIntegration(
  process.env.CHAOS_BUILD,
  'outbox',
);

/** Notes Redis's answer to each step of the relay, and tells the runner of each term. It changes nothing. */
function watchRelay(queue, record) {
  const store = queue.context.backend.queue;
  const relay = store.relay.bind(store);
  let lastEpoch;
  store.relay = async (topic, step) => {
    const { epoch } = step;
    const result = await relay(topic, step);
    if (result.kind === 'applied' && epoch !== lastEpoch)
      process.send({ epoch: (lastEpoch = epoch) });
    const rows = (result.kind === 'applied' ? step.rows : []).map(({ key, write, calledAtUs }) => ({
      // A row that goes ahead of its turn has no mark, and applies again.
      key: step.mark && key,
      id: write.id,
      op: write.kind,
      calledAt: Math.floor(calledAtUs / 1000),
    }));
    void record({ is: 'step', epoch, result: result.kind, rows });
    return result;
  };
}

/** A boot fails while the database is out of reach, so it is tried again, as a supervisor would. */
export async function createOutboxApp({ url, database, record }, providers = []) {
  const witness = {
    provide: watchRelay,
    inject: [DelayQueueService],
    useFactory: (queue) => watchRelay(queue, record),
  };
  for (; ; await sleep(200)) {
    try {
      const imports = [DelayQueueOutboxModule.forRoot({ [database.kind]: database.url })];
      const { app } = await createApp(url, [witness, ...providers], imports);
      return { app, outbox: app.get(DelayQueueOutbox) };
    } catch (error) {
      if (error.code !== 'DATABASE_UNAVAILABLE') throw error;
    }
  }
}
