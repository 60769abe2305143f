import { Queue, Worker } from 'groupmq';
import { Redis } from 'ioredis';
import { tenantOf } from '../tools.mjs';

/** groupmq always runs one job of a group at a time, and by default keeps no finished job. */
export async function open(port, topic) {
  const redis = new Redis(port, '127.0.0.1');
  // It has no bulk call, and batches single ones instead.
  const queue = new Queue({ redis, namespace: topic, autoBatch: { size: 1000 } });
  return {
    scheduleMany: (ids, data, delay) =>
      Promise.all(ids.map((jobId) => queue.add({ jobId, groupId: tenantOf(jobId), data, delay }))),
    async count() {
      // The waiting jobs include the delayed ones.
      const { waiting, active, failed } = await queue.getJobCounts();
      return waiting + active + failed;
    },
    groupCount: () => queue.getUniqueGroupsCount(),
    consume: async (concurrency, handle) =>
      new Worker({ queue, concurrency, handler: async (job) => handle(job.id, job.data) }),
    close: () => queue.close(),
  };
}
