import { Logger, run } from 'graphile-worker';

/** It would print a line for each job. */
const logger = new Logger(() => (level, message) => level === 'error' && console.error(message));

export const startWorker = ({ postgres }, handle, options) =>
  run({
    connectionString: postgres,
    logger,
    ...options,
    taskList: { orders: ({ id, payload }) => handle(id, payload) },
  });

export const startProducer = () => ({
  enqueue: (tx, id, payload) =>
    tx.query("SELECT FROM graphile_worker.add_job('orders', $1)", [{ id, payload }]),
});
