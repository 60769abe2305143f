// On its default concurrency of 1, each job waits for the commits of the one before.
import * as graphile from './graphile-worker.mjs';

export const startWorker = (servers, handle) =>
  graphile.startWorker(servers, handle, { concurrency: 10 });
export const { startProducer } = graphile;
