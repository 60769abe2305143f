import { PgBoss } from 'pg-boss';

const QUEUE = 'orders';
/** On its default of 1, a worker takes one job every 2 s, and the rest would pile up. */
const BATCH_SIZE = 1000;

async function start(postgres, options) {
  return new PgBoss({ connectionString: postgres, ...options }).start();
}

/** `notify` turns on its LISTEN and NOTIFY, which are off by default. */
export async function startWorker({ postgres }, handle, notify = false) {
  const boss = await start(postgres, { useListenNotify: notify });
  await boss.createQueue(QUEUE, { notify });
  await boss.work(QUEUE, { batchSize: BATCH_SIZE }, async (jobs) => {
    for (const { data } of jobs) handle(data.id, data.payload);
  });
}

export async function startProducer({ postgres }) {
  const boss = await start(postgres);
  return {
    enqueue(tx, id, payload) {
      const db = { executeSql: (text, values) => tx.query(text, values) };
      return boss.send(QUEUE, { id, payload }, { db });
    },
  };
}
