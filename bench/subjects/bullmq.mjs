import { Queue, QueueEvents, Worker } from 'bullmq';

/** The default of this library's `wait`. */
const WAIT_TIMEOUT_MS = 30_000;

export async function open(port, topic) {
  const connection = { host: '127.0.0.1', port };
  const queue = new Queue(topic, { connection, defaultJobOptions: { removeOnComplete: true } });
  await queue.waitUntilReady();
  // `changeDelay` needs the job. An app would fetch it first; here it is at hand.
  const jobs = new Map();
  async function work(concurrency, processor) {
    const worker = new Worker(topic, processor, { connection, concurrency });
    await worker.waitUntilReady();
    return worker;
  }
  return {
    schedule: (jobId, payload, delay) => queue.add('job', payload, { jobId, delay }),
    async scheduleMany(ids, data, delay, { keepHandles = false } = {}) {
      const added = await queue.addBulk(
        ids.map((jobId) => ({ name: 'job', data, opts: { jobId, delay } })),
      );
      if (keepHandles) for (const job of added) jobs.set(job.id, job);
    },
    reschedule: (id, delay) => jobs.get(id).changeDelay(delay),
    cancel: (id) => queue.remove(id),
    async dueAtMs(id) {
      const { timestamp, delay } = await queue.getJob(id);
      return timestamp + delay;
    },
    count: () => queue.getJobCountByTypes('delayed', 'waiting', 'active', 'failed'),
    consume: (concurrency, handle) => work(concurrency, async (job) => handle(job.id, job.data)),
    consumeWithProgress: (concurrency, handle) =>
      work(concurrency, (job) => handle(job.id, job.data, (value) => job.updateProgress(value))),
    progressOf: async (id) => (await queue.getJob(id)).progress,
    async serve(concurrency, handle) {
      const worker = await work(concurrency, async (job) => handle(job.id, job.data));
      // From the start of the stream, since it is ready before its first read has reached Redis.
      const events = new QueueEvents(topic, { connection, lastEventId: '0' });
      await events.waitUntilReady();
      // Each waiter adds a listener.
      queue.setMaxListeners(0);
      async function call(jobId, payload) {
        // A job that is removed before `waitUntilFinished` has looked at it makes that reject.
        const job = await queue.add('job', payload, { jobId, removeOnComplete: false });
        return job.waitUntilFinished(events, WAIT_TIMEOUT_MS);
      }
      return { call, close: () => Promise.all([worker.close(), events.close()]) };
    },
    close: () => queue.close(),
  };
}
