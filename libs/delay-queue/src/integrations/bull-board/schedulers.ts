import type { AppJobScheduler } from '@bull-board/api/typings/app';
import type { DelayQueueAdmin } from '../../admin/delay-queue-admin.service.js';
import { errorText } from '../../values/log.js';

type Scheduler = Omit<AppJobScheduler, 'queueName'>;

/** A topic's series, which Bull Board calls job schedulers. Finding them means walking the topic. */
export class Schedulers {
  private lastWalk = new Set<string>();
  private thisWalk = new Set<string>();
  private cursor?: string;
  private counting?: Promise<number>;

  constructor(
    private readonly admin: DelayQueueAdmin,
    private readonly topic: string,
  ) {}

  /**
   * The board asks every few seconds, so each call takes one step of a walk. That is all of a small
   * topic. If it fails, the rest of the board must still load.
   */
  count(): Promise<number> {
    return (this.counting ??= this.step()
      .catch(() => {})
      .then(() => {
        this.counting = undefined;
        return new Set([...this.lastWalk, ...this.thisWalk]).size;
      }));
  }

  async list(): Promise<Scheduler[]> {
    const { admin, topic } = this;
    const found = new Map<string, Scheduler>();
    let cursor: string | undefined;
    do {
      const step = await this.find(cursor);
      const reading = step.ids.map((id) => admin.inspect(topic, id, { maxPayloadBytes: 0 }));
      for (const { id, message } of await Promise.all(reading)) {
        if (!message?.repeat) continue;
        const { cron, timeZone, every, startAt, endAt } = message.repeat;
        found.set(id, {
          // The board prints the name under the id.
          name: message.state === 'running' ? 'running now' : '',
          ...{ id, pattern: cron, tz: timeZone, every },
          ...{ startDate: startAt?.getTime(), endDate: endAt?.getTime() },
          ...(message.state === 'pending' && { next: message.dueAt.getTime(), nextRunJobId: id }),
        });
      }
      cursor = step.cursor;
    } while (cursor);
    this.lastWalk = new Set(found.keys());
    return [...found.values()];
  }

  private async step(): Promise<void> {
    const { ids, cursor } = await this.find(this.cursor);
    for (const id of ids) this.thisWalk.add(id);
    this.cursor = cursor;
    if (!cursor) [this.lastWalk, this.thisWalk] = [this.thisWalk, new Set()];
  }

  /** An ACL without HSCAN hides the series. The page must still load: BullMQ's queues can share it. */
  private async find(cursor?: string): Promise<{ ids: string[]; cursor?: string }> {
    try {
      return await this.admin.findIds(this.topic, { onlySeries: true, cursor });
    } catch (error) {
      if (errorText(error).includes('REFUSED HSCAN')) return { ids: [] };
      throw error;
    }
  }
}
