// The package's own `baseAdapter` entry point has types only.
import { BaseAdapter } from '@bull-board/api/dist/queueAdapters/base.js';
import type {
  JobCleanStatus,
  JobCounts,
  JobStatus,
  QueueWorker,
  Status,
} from '@bull-board/api/typings/app';
import type { TopicDetails } from '../../admin/admin-types.js';
import type { MessageState } from '../../store/queue-store.js';
import { InvalidArgumentError } from '../../values/errors.js';
import type { BoardSource } from './board-source.js';
import { type BoardStatus, MessageJob, type Purpose, statusOf } from './message-job.js';
import { refusal, UNSUPPORTED } from './refusals.js';
import { Schedulers } from './schedulers.js';

const STATUSES: BoardStatus[] = ['active', 'waiting', 'delayed', 'failed'];
const MAX_READS_OF_PAGE = 3;

const unsupported = () => Promise.reject(refusal(405, UNSUPPORTED));

/** One topic, in the shape of a Bull Board queue. */
export class TopicAdapter extends BaseAdapter {
  private readonly schedulers: Schedulers;
  private counting?: Promise<TopicDetails>;

  constructor(
    private readonly source: BoardSource,
    private readonly topic: string,
    private readonly name: string,
    readOnlyMode: boolean,
    private readonly purpose: Purpose = {},
  ) {
    // The other type, 'bullmq', would have the board look for flows.
    super('bull', { readOnlyMode, description: '"Added at" shows the due time.' });
    this.schedulers = new Schedulers(source.admin, topic);
  }

  /** The same topic, for one request. */
  with(purpose: Purpose): TopicAdapter {
    return new TopicAdapter(this.source, this.topic, this.name, this.readOnlyMode, purpose);
  }

  getName(): string {
    return this.name;
  }

  getStatuses(): Status[] {
    return ['latest', ...STATUSES];
  }

  getJobStatuses(): JobStatus[] {
    return STATUSES;
  }

  async getJobCounts(): Promise<JobCounts> {
    const { pending, due, running, dead } = await this.counts();
    return { active: running, waiting: due, delayed: pending - due, failed: dead };
  }

  async isPaused(): Promise<boolean> {
    return (await this.counts()).paused;
  }

  async getJobs(statuses: JobStatus[], start = 0, end = start): Promise<MessageJob[]> {
    const pages = statuses.map((status) => this.page(status, start, end - start + 1));
    return (await Promise.all(pages)).flat();
  }

  async getJob(id: string): Promise<MessageJob | undefined> {
    const details = await this.inspect(id);
    const status = details && statusOf(details);
    return status && new MessageJob(this.source, details, status, this.purpose);
  }

  /** Redis tells how many processes consume the topic, and nothing more of them. */
  override async getWorkers(): Promise<QueueWorker[] | null> {
    const { consumers } = await this.counts();
    if (consumers === undefined) return null;
    return Array.from({ length: consumers }, (_, at) => ({
      id: String(at + 1),
      name: `Process ${at + 1}`,
      addr: 'address and age unknown',
      age: 0,
    }));
  }

  getJobSchedulers() {
    return this.schedulers.list();
  }

  getJobSchedulersCount(): Promise<number> {
    return this.schedulers.count();
  }

  async removeJobScheduler(id: string): Promise<boolean> {
    if (!(await this.inspect(id))?.message?.repeat) return false;
    return (await this.source.queue.cancel(this.topic, id)) !== 'missing';
  }

  pause(): Promise<void> {
    return this.source.admin.pause(this.topic);
  }

  resume(): Promise<void> {
    return this.source.admin.resume(this.topic);
  }

  async empty(): Promise<void> {
    await this.source.admin.purge(this.topic, { state: 'pending' });
  }

  async clean(status: JobCleanStatus): Promise<void> {
    if (status !== 'failed') return unsupported();
    await this.source.admin.purge(this.topic, { state: 'dead' });
  }

  // Empty answers make the board hide these features.
  getJobLogs = () => Promise.resolve([]);
  getGlobalConcurrency = () => Promise.resolve(null);
  getRedisInfo = () => Promise.resolve(null);

  addJob = unsupported;
  getMetrics = unsupported;
  obliterate = unsupported;
  promoteAll = unsupported;
  runJobSchedulerNow = unsupported;
  setGlobalConcurrency = unsupported;
  updateJobScheduler = unsupported;

  /** The board asks for the counts, the pause and the workers together, and one read answers all. */
  private counts(): Promise<TopicDetails> {
    if (!this.counting) {
      this.counting = this.source.admin.describe(this.topic);
      queueMicrotask(() => (this.counting = undefined));
    }
    return this.counting;
  }

  /** What cannot be an id names no message. */
  private inspect(id: string) {
    return this.source.admin.inspect(this.topic, id).catch((error: unknown) => {
      if (error instanceof InvalidArgumentError) return undefined;
      throw error;
    });
  }

  private async page(status: JobStatus, offset: number, limit: number): Promise<MessageJob[]> {
    if (status === 'active') return this.list('running', offset, limit);
    if (status === 'failed') return this.list('dead', offset, limit);
    if (status !== 'waiting' && status !== 'delayed') return [];
    // Pending messages are in due order, so the due ones come first.
    const { due } = await this.counts();
    if (status === 'delayed') return this.list('pending', due + offset, limit);
    return offset < due ? this.list('pending', offset, Math.min(limit, due - offset)) : [];
  }

  /**
   * Those that have moved on since their ids were read are left out. If all have, it reads again:
   * "Retry all" takes an empty page for the end.
   */
  private async list(state: MessageState, offset: number, limit: number) {
    const { source, topic, purpose } = this;
    for (let tries = 1; ; tries++) {
      const ids = await source.admin.listIds(topic, { state, offset, limit });
      const found = await Promise.all(ids.map((id) => source.admin.inspect(topic, id)));
      const jobs = found
        .filter(({ running, message }) => (running ? 'running' : message?.state) === state)
        .map((details) => new MessageJob(source, details, statusOf(details)!, purpose));
      if (jobs.length > 0 || ids.length === 0 || tries === MAX_READS_OF_PAGE) return jobs;
    }
  }
}
